"""Decisions follow a picture through edits, moves and copies, and it is never its own evidence."""

import shutil
from unicodedata import normalize

import pytest
from album_fixtures import LEFT_AREA, build_gedcom, build_xmp, get_confirmed_names
from PIL import Image

import kinlens

EDITS = {
    "tag": lambda image: image,
    "resize": lambda image: image.resize((image.width * 3 // 4, image.height * 3 // 4)),
    "crop": lambda image: image.crop((10, 4, image.width, 170)),
    "turn": lambda image: image.transpose(Image.Transpose.ROTATE_270),
    "mirror": lambda image: image.transpose(Image.Transpose.FLIP_LEFT_RIGHT),
}


def edit_photo(source, edit, target=None):
    tags = Image.Exif()
    tags[0x010E] = "a comment"
    with Image.open(source) as image:
        EDITS[edit](image.copy()).save(target or source, exif=tags, quality=85)
    return target or source


def list_names(album, path):
    return sorted(map(str, get_confirmed_names(album, path)))


@pytest.mark.slow
@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("event", ["move", "backup", "both"])
def test_decisions_follow_an_edited_photo(album, write_photo, photos, edit, event):
    photo = write_photo("a.jpg", 0, 1)
    if event != "move":
        shutil.copy(photo, photos / "backup.jpg")
    album.add(photos)
    album.name("Grace", faces=[f"{photo}#1"])
    album.date([photo], "1980s")
    edit_photo(photo, edit)
    if event != "backup":
        photos = photos.rename(photos.with_name("renamed"))
    assert album.add(photos).missing == 0
    paths = list(photos.iterdir())
    for path in paths:
        assert (list_names(album, path), album.photo(path).date) == (["Grace", "None"], "1980s")
    assert album.group("Grace").confirmed == album.summary().photos == len(paths)
    album.undo()
    album.undo()
    for path in paths:
        assert (list_names(album, path), album.photo(path).date) == (["None", "None"], None)


@pytest.mark.slow
@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("is_moved", [False, True])
def test_forgotten_person_stays_forgotten(album, write_photo, photos, edit, is_moved):
    album.add(photo := write_photo("a.jpg", 0, 1))
    album.name("Grace", faces=[f"{photo}#1"])
    album.name("Eileen", faces=[f"{photo}#2"])
    album.export(xmp=True)
    album.forget("Grace")
    edit_photo(photo, edit)
    if is_moved:
        photos = photos.rename(photos.with_name("renamed"))
    album.add(photos)
    assert get_confirmed_names(album, photos / "a.jpg") == ["Eileen"]
    assert (album.summary().faces, album.groups(text="Grace").total) == (1, 0)


def test_cropped_copy_is_found_after_its_moved_original(album, write_photo, photos):
    copy = write_photo("a.jpg", 0).copy(photos / "z.jpg")
    album.add(photos)
    album.name("Grace", faces=[1])
    edit_photo(copy, "crop")
    album.add(renamed := photos.rename(photos.with_name("renamed")))
    assert get_confirmed_names(album, renamed / "z.jpg") == ["Grace"]


def test_forgotten_face_is_found_in_a_crop_that_shows_nobody_else(album, write_photo, photos):
    album.add(photo := write_photo("a.jpg", 0, 1))
    album.forget(album.face(f"{photo}#1").group)
    with Image.open(photo) as image:
        image.crop((0, 0, 160, 160)).save(photos / "cut.jpg")
    album.add([photos / "cut.jpg", other := write_photo("other.jpg", 1)])
    assert (album.photo(photos / "cut.jpg").faces, len(album.photo(other).faces)) == ((), 1)


@pytest.mark.usefixtures("fake_networks")
def test_forgotten_face_keeps_its_number(album, write_photo):
    album.add(photo := write_photo("a.jpg", 0, 1, 2))
    album.forget(album.face(1).group)
    assert album.face(f"{photo}#2").id == 2
    with pytest.raises(kinlens.NoFaceError, match="was forgotten"):
        album.face(f"{photo}#1")


def test_outdated_region_names_nobody_else(album, write_photo, photos):
    photo = write_photo("a.jpg", 0, 1)
    photo.with_suffix(".xmp").write_bytes(build_xmp(("Grace", *LEFT_AREA)))
    album.add(photos)
    album.add(edit_photo(photo, "mirror"))
    assert get_confirmed_names(album, photo) == [None, "Grace"]


@pytest.mark.parametrize("kind", ["copy", "tag", "resize", "turn", "bytes", "NFC", "indexed"])
def test_face_is_never_its_own_evidence(album, write_photo, tmp_path, kind):
    album.add(photo := write_photo(normalize("NFD", "Zoë.jpg"), 0))
    album.name("Grace", faces=[1])
    probe = tmp_path / "probe.jpg"
    if kind in ("copy", "bytes", "NFC"):
        others = {"bytes": photo.read_bytes(), "NFC": normalize("NFC", str(photo))}
        probe = others.get(kind) or photo.copy(probe)
    else:
        edit_photo(photo, kind.replace("indexed", "resize"), probe)
    if kind == "indexed":
        album.add(probe)
    who = album.who(probe)
    assert who.face.name == "Grace"
    assert [(c.drivers, c.log10_lr) for c in who.candidates] == [((), 0)]
    assert album.who([photo if kind == "NFC" else probe] * 2).candidates[0].drivers == ()
    assert album.search(resembling=probe).total == 0


@pytest.mark.usefixtures("fake_networks")
@pytest.mark.parametrize("tree", ["none", "before", "after"])
def test_namesakes_return_from_sidecars_as_two_people(album, write_photo, photos, tmp_path, tree):
    records = (f"0 @I{n}@ INDI|1 NAME John /Smith/|1 BIRT|2 DATE 18{n}0" for n in (5, 8))
    (gedcom := tmp_path / "tree.ged").write_text(build_gedcom(*records))
    paths = [write_photo(f"{index}.jpg", index % 2) for index in range(4)]
    first = kinlens.open_album(tmp_path / "first.kinlens")
    first.add(photos)
    first.import_tree(gedcom)
    first.name("@I5@", faces=paths[::2])
    first.name("@I8@", faces=paths[1::2])
    first.export(xmp=True)
    if tree == "before":
        album.import_tree(gedcom)
    album.add(photos)
    if tree == "after":
        album.import_tree(gedcom)
    people = [album.group(album.face(path).group) for path in paths[:2]]
    assert [(group.name, group.confirmed) for group in people] == [("John Smith", 2)] * 2
    expected = [None, None] if tree == "none" else ["@I5@", "@I8@"]
    assert [group.relative for group in people] == expected
