import pytest
from PIL import Image

import kinlens
from kinlens.album.photo_listing import list_photos

pytestmark = pytest.mark.slow

DATES = {"scan 10.png": "1923-05-17", "scan 2.png": None, "Tromsø/Été.png": "1910s"}


@pytest.fixture(scope="module")
def album(tmp_path_factory, face_crops):
    (directory := tmp_path_factory.mktemp("home") / "box" / "Tromsø").mkdir(parents=True)
    album = kinlens.open_album(tmp_path_factory.mktemp("album") / "family.kinlens")
    for index, (name, date) in enumerate(DATES.items()):
        image = Image.new("RGB", (40, 30 + index)) if index else Image.fromarray(face_crops[0])
        image.save(path := directory.parent / name)
        album.add(path)
        album.date([path], date)
    album.name("José Núñez", faces=[directory.parent / "scan 10.png"])
    return album


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, ["Été", "scan 10", "scan 2"]),
        ({"order": "path"}, ["scan 2", "scan 10", "Été"]),
        ({"order": "added"}, ["Été", "scan 2", "scan 10"]),
        ({"dated": False}, ["scan 2"]),
        ({"has_people": True}, ["scan 10"]),
        ({"text": "NUNEZ jose"}, ["scan 10"]),
        ({"text": "ete.png tromso"}, ["Été"]),
        ({"text": "1915"}, ["Été"]),
        ({"text": "1920s scan"}, ["scan 10"]),
        ({"text": "home"}, []),
    ],
)
def test_photos_are_filtered_and_sorted(album, options, expected):
    page = list_photos(album, **options)
    assert [photo.path.rpartition("/")[2][:-4] for photo in page.photos] == expected


def test_page_has_years_and_the_total(album):
    page = list_photos(album, offset=1, limit=2)
    assert (page.years, page.total) == ((1923, None), 3)
    with pytest.raises(kinlens.SettingError, match="order"):
        list_photos(album, order="size")
