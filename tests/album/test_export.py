from pathlib import Path

import numpy as np
import pytest
from album_fixtures import (
    CENTER_AREA,
    LEFT_AREA,
    RIGHT_AREA,
    build_gedcom,
    build_xmp,
    get_confirmed_names,
)
from PIL import Image

import kinlens
from kinlens.album.metadata import read_header
from kinlens.io.xmp import read_xmp
from kinlens.io.xmp_containers import embed_xmp

pytestmark = pytest.mark.usefixtures("fake_networks")

CITY = "<photoshop:City>Jönköping</photoshop:City>"
FORMATS = {
    "a.jpg": {"xmp": build_xmp(extra=CITY)},
    "b.png": {},
    "c.tif": {},
    "d.tif": {"big_tiff": True},
    "e.webp": {"xmp": build_xmp(extra=CITY)},
}


@pytest.fixture
def open_fresh_album(tmp_path_factory):
    def index_directory(directory):
        album = kinlens.open_album(tmp_path_factory.mktemp("fresh") / "fresh.kinlens")
        album.add(directory)
        return album

    return index_directory


def export_copies(album, output_directory):
    exported = album.export(tagged_copies=output_directory)
    return exported.copies, list(exported.errors), list(exported.warnings)


@pytest.mark.parametrize("is_copy", [False, True])
@pytest.mark.parametrize("tree_import", ["never", "before", "after"])
def test_father_and_son_of_one_name_return_as_two_people(
    album, write_photo, photos, tmp_path, tree_import, is_copy
):
    write_photo("both.jpg", 0, 1), write_photo("son.jpg", 1)
    tree = tmp_path / "tree.ged"
    tree.write_text(build_gedcom(*(f"0 @I{n}@ INDI|1 NAME John /Smith/" for n in (1, 2))))
    album.add(photos)
    album.import_tree(tree)
    album.name("@I1@", faces=[photos / "both.jpg#1"])
    album.name("@I2@", faces=[photos / "both.jpg#2", photos / "son.jpg"])
    directory = tmp_path / "out" if is_copy else photos
    export_copies(album, directory) if is_copy else album.export(xmp=True)
    fresh = kinlens.open_album(tmp_path / "fresh.kinlens")
    if tree_import == "before":
        fresh.import_tree(tree)
    fresh.add(directory)
    if tree_import == "after":
        fresh.import_tree(tree)
    faces = [fresh.face(directory / name) for name in ("both.jpg#1", "both.jpg#2", "son.jpg")]
    assert {(face.name, face.confirmed) for face in faces} == {("John Smith", True)}
    assert faces[0].group != faces[1].group == faces[2].group
    expected = [None] * 3 if tree_import == "never" else ["@I1@", "@I2@", "@I2@"]
    assert [fresh.group(face.group).relative for face in faces] == expected


def test_rejected_name_leaves_no_region_and_stays_off(album, write_photo, photos, open_fresh_album):
    photo = write_photo("a.jpg", 0, 1, xmp=build_xmp(("Ann", *LEFT_AREA), ("Bea", *RIGHT_AREA)))
    album.add(photos)
    album.reject(f"{photo}#1", "Ann")
    album.export(xmp=True)
    content = (photos / "a.jpg.xmp").read_bytes()
    assert (content.count(b'Type="Face"'), b"Ann" in content) == (1, False)
    assert album.export(xmp=True).sidecars == 0
    assert get_confirmed_names(open_fresh_album(photos), photo) == [None, "Bea"]


def test_new_sidecar_starts_from_the_embedded_packet(album, write_photo, photos):
    stale = '<t:Orientation xmlns:t="http://ns.adobe.com/tiff/1.0/">8</t:Orientation>'
    photo = write_photo("a.jpg", 0, xmp=build_xmp(extra=CITY + stale))
    album.add(photos)
    album.name("Ann", faces=[photo])
    album.export(xmp=True)
    content = (photos / "a.jpg.xmp").read_bytes()
    assert CITY.encode() in content
    assert (read_xmp(content, "").orientation, read_xmp(content, "").names) == (1, ["Ann"])


def test_shared_stem_sidecar_is_not_written(album, write_photo, photos):
    photo, _ = write_photo("001.jpg", 0), write_photo("001.png", 1)
    (photos / "001.xmp").write_bytes(content := build_xmp(("Ann", *CENTER_AREA)))
    album.add(photo)
    album.name("Bea", faces=[photo])
    album.export(xmp=True)
    assert (photos / "001.xmp").read_bytes() == content
    assert b"Bea" in (photos / "001.jpg.xmp").read_bytes()


@pytest.mark.parametrize("text", ["1920s", "about 1900", "before 1930", "2019-05-05", "1980-01-01"])
def test_user_date_returns_in_a_fresh_album(album, write_photo, photos, open_fresh_album, text):
    photo = write_photo("a.jpg", 0)
    album.add(photos)
    album.date([photo], text)
    assert album.export(xmp=True).sidecars == 1
    fresh = open_fresh_album(photos)
    assert fresh.photo(photo).date == text
    assert fresh.export(xmp=True).sidecars == 0


def test_undone_date_is_removed_from_the_sidecar(album, write_photo, photos, open_fresh_album):
    photo = write_photo("a.jpg", 0)
    album.add(photos)
    album.date([photo], "1920s")
    album.export(xmp=True)
    album.undo()
    album.add(photos)
    assert album.export(xmp=True).sidecars == 1
    assert album.photo(photo).date is open_fresh_album(photos).photo(photo).date is None


@pytest.mark.parametrize("orientation", [1, 6])
@pytest.mark.parametrize("name", FORMATS)
def test_tagged_copy_has_the_names_and_the_same_pixels(
    album, write_photo, photos, tmp_path, open_fresh_album, name, orientation
):
    photo = write_photo(name, 0, 1, orientation=orientation, **FORMATS[name])
    original = photo.read_bytes()
    write_photo("nested/unnamed.jpg", 1)
    album.add(photos)
    for person in ("Wrong", "Åse"):
        album.name(person, faces=[f"{photo}#2"])
        album.date([photo], "1920s")
        assert export_copies(album, tmp_path / "out") == (1, [], [])
    (copy,) = (tmp_path / "out").iterdir()
    assert photo.read_bytes() == original
    assert np.array_equal(kinlens.read_photo(copy), kinlens.read_photo(photo))
    assert read_header(copy).size == ((320, 220) if orientation == 1 else (220, 320))
    fresh = open_fresh_album(copy.parent)
    assert (get_confirmed_names(fresh, copy), fresh.photo(copy).date) == ([None, "Åse"], "1920s")


def test_tagged_copy_overwrites_no_other_file(album, write_photo, photos, tmp_path):
    photo = write_photo("a.jpg", 0, xmp=build_xmp(("Ann", *CENTER_AREA)))
    album.add(photos)
    original = photo.read_bytes()
    (tmp_path / "a.jpg").write_bytes(b"another photo")
    assert "one of the album's photos" in export_copies(album, photos)[1][0]
    assert "not a tagged copy" in export_copies(album, tmp_path)[1][0]
    assert (photo.read_bytes(), (tmp_path / "a.jpg").read_bytes()) == (original, b"another photo")


def test_copy_that_cannot_hold_xmp_gets_a_sidecar(album, write_photo, tmp_path, open_fresh_album):
    album.add(photo := write_photo("a.bmp", 0))
    album.name("Ann", faces=[photo])
    for _ in range(2):
        count, errors, (warning,) = export_copies(album, tmp_path / "out")
        assert (count, errors, "a.bmp.xmp" in warning) == (1, [], True)
    assert get_confirmed_names(open_fresh_album(tmp_path / "out"), tmp_path / "out/a.bmp") == [
        "Ann"
    ]


@pytest.mark.parametrize(
    ("suffix", "mode", "options"),
    [
        ("webp", "RGB", {}),
        ("webp", "RGBA", {"lossless": True}),
        ("mpo", "RGB", {"save_all": True}),
        ("tif", "I;16B", {"save_all": True}),
    ],
)
def test_embedding_keeps_every_frame(tmp_path, suffix, mode, options):
    pixels = np.random.default_rng(0).integers(256, size=(2, 20, 30, 4), dtype=np.uint8)
    first, second = (Image.frombytes(mode, (30, 20), frame.tobytes()) for frame in pixels)
    source, target = tmp_path / f"a.{suffix}", tmp_path / f"b.{suffix}"
    first.save(source, append_images=[second] * ("save_all" in options), **options)
    content = embed_xmp(source.read_bytes(), build_xmp(("Old", *LEFT_AREA)), first.size, source)
    target.write_bytes(embed_xmp(content, build_xmp(("Ann", *LEFT_AREA)), first.size, source))
    assert b'"Old"' not in target.read_bytes()
    assert read_xmp(read_header(Path(f"{target}#page=1")).packet, "").regions[0].name == "Ann"
    with Image.open(source) as expected, Image.open(target) as actual:
        for frame in range(expected.n_frames):
            expected.seek(frame)
            actual.seek(frame)
            assert actual.tobytes() == expected.tobytes()


@pytest.mark.slow
def test_exiftool_reads_sidecars_and_tagged_copies(album, write_photo, photos, tmp_path, exiftool):
    paths = [write_photo(name, 0, **options) for name, options in FORMATS.items()]
    album.add(photos)
    album.name("Åse", faces=paths)
    album.date(paths, "May 1923")
    album.export(xmp=True)
    export_copies(album, tmp_path / "out")
    copies = [tmp_path / "out" / path.name for path in paths]
    exported = [*copies, *photos.glob("*.xmp")]
    records = exiftool("-j", "-XMP:all", *exported)
    for tags in records:
        values = tags["RegionName"], tags["PersonInImage"], tags["DateCreated"]
        assert values == ("Åse", "Åse", "1923:05")
    assert sum(tags.get("City") == "Jönköping" for tags in records) == 4
    original_warnings, exported_warnings = (
        {value for tags in reports for key, value in tags.items() if key.endswith("Warning")}
        for reports in (
            exiftool("-j", "-a", "-G4", "-validate", "-warning", *files)
            for files in (paths, exported)
        )
    )
    assert exported_warnings <= original_warnings
