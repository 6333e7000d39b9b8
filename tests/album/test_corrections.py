"""Rotating photos, drawing missed faces and removing false ones."""

import io
import sqlite3
from contextlib import closing
from unittest.mock import patch

import numpy as np
import pytest
from album_fixtures import LEFT_AREA, build_xmp, get_confirmed_names
from PIL import Image

import kinlens

pytestmark = pytest.mark.usefixtures("fake_networks")
LEFT_BOX, EMPTY_BOX = (24, 24, 136, 136), (100, 165, 150, 215)


@pytest.fixture
def pair(album, write_photo):
    album.add(path := write_photo("pair.png", 1, 2))
    return path


def change_photo(album, path, event):
    if event == "rescan":
        with closing(sqlite3.connect(album.path, autocommit=True)) as db:
            db.execute("UPDATE photos SET finder = 'an earlier detector'")
    else:
        Image.open(path).resize((480, 330)).save(path)
    assert album.add().added == 1


def test_rotation_turns_the_picture_and_its_boxes(album, pair):
    before, content = album.photo(pair), pair.read_bytes()
    album.rotate([pair, before.id])
    photo = album.photo(pair)
    assert (photo.rotation, photo.width, photo.height) == (90, 220, 320)
    assert album.face(before.faces[0].id).box == pytest.approx((84, 24, 196, 136), abs=1)
    assert album.face(before.faces[0].id).file_box == before.faces[0].box
    assert np.array_equal(album.read_pixels(pair), np.rot90(kinlens.read_photo(pair), -1))
    assert Image.open(io.BytesIO(album.picture(photo.id, side=160))).size == (110, 160)
    album.rotate([pair], 180)
    assert album.photo(pair).rotation == 270
    album.undo(), album.undo()
    assert (album.photo(pair), pair.read_bytes()) == (before, content)


def test_rotation_is_not_applied_twice_after_the_file_is_turned(album, pair):
    album.rotate([pair])
    Image.open(pair).transpose(Image.Transpose.ROTATE_270).save(pair)
    album.add()
    assert (album.photo(pair).rotation, album.photo(pair).width) == (0, 220)


def test_sidecar_orientation_applies_until_the_user_rotates(album, pair):
    tag = '<t:Orientation xmlns:t="http://ns.adobe.com/tiff/1.0/">{}</t:Orientation>'
    pair.with_suffix(".xmp").write_bytes(build_xmp(extra=tag.format(6)))
    album.add()
    assert album.photo(pair).rotation == 90
    album.rotate([pair], -90)
    pair.with_suffix(".xmp").write_bytes(build_xmp(extra=tag.format(3)) + b" ")
    assert album.add().updated == 1
    assert album.photo(pair).rotation == 0
    album.undo()
    assert album.photo(pair).rotation == 180


@pytest.mark.parametrize("event", ["rescan", "edit"])
def test_removed_face_stays_removed_until_undone(album, pair, event):
    pair.with_suffix(".xmp").write_bytes(build_xmp(("Ann", *LEFT_AREA)))
    album.add()
    album.remove_faces([f"{pair}#1"])
    change_photo(album, pair, event)
    assert get_confirmed_names(album, pair) == [None]
    assert (album.summary().faces, album.summary().groups) == (1, 1)
    album.undo()
    assert get_confirmed_names(album, pair) == ["Ann", None]


def test_removed_face_loses_its_exported_name(album, pair, tmp_path):
    album.name("Ann", faces=[f"{pair}#1"])
    album.export(xmp=True)
    album.remove_faces([f"{pair}#1"])
    album.export(xmp=True)
    assert b"Ann" not in pair.with_suffix(".png.xmp").read_bytes()


def test_forget_erases_the_crops_of_removed_faces(album, pair):
    album.name("Ann", faces=[f"{pair}#1", f"{pair}#2"], override=True)
    album.remove_faces([f"{pair}#2"])
    album.forget("Ann")
    change_photo(album, pair, "rescan")
    with closing(sqlite3.connect(album.path)) as db:
        assert db.execute("SELECT count(*) FROM crops").fetchone() == (0,)


def test_drawn_face_is_embedded_and_grouped(album, pair, write_photo):
    with (
        patch("kinlens.detection.extraction.find_faces", return_value=[]),
        patch("kinlens.album.extraction.find_prints", return_value=[]),
    ):
        album.add(missed := write_photo("missed.png", 1))
    album.rotate([missed])
    album.rotate([missed], -90)
    change = album.draw_face(missed, LEFT_BOX)
    face = album.face(change.face)
    assert (face.box, face.drawn, face.quality, change.warnings) == (LEFT_BOX, True, 1, ())
    assert change.group.id == album.photo(pair).faces[0].group
    album.undo()
    assert (album.photo(missed).faces, album.group(change.group.id).faces) == ((), 1)


@pytest.mark.parametrize("event", ["rescan", "edit"])
def test_drawn_face_without_an_embedding_survives(album, pair, event):
    change = album.draw_face(pair, EMPTY_BOX)
    assert "No face could be aligned" in change.warnings[0]
    change_photo(album, pair, event)
    assert [face.drawn for face in album.photo(pair).faces] == [False, True, False]
    assert Image.open(io.BytesIO(album.thumbnail(change.face))).size == (112, 112)
    album.undo()
    assert len(album.photo(pair).faces) == 2


def test_face_can_be_redrawn_and_its_name_is_exported(album, pair, tmp_path):
    album.remove_faces([f"{pair}#1"])
    album.name("Ann", faces=[album.draw_face(pair, (20, 20, 140, 140)).face])
    change_photo(album, pair, "rescan")
    assert get_confirmed_names(album, pair) == ["Ann", None]
    album.export(xmp=True)
    (fresh := kinlens.open_album(tmp_path / "fresh.kinlens")).add(pair)
    assert get_confirmed_names(fresh, pair) == ["Ann", None]


@pytest.mark.parametrize(
    ("box", "message"),
    [
        ((1, 2, 3), "left, top"),
        ("abcd", "left, top"),
        ((50, 50, 10, 10), "4 pixels"),
        ((400, 0, 500, 100), "320 by 220"),
        (LEFT_BOX, "already has face 1"),
    ],
)
def test_bad_box_is_refused(album, pair, box, message):
    with pytest.raises(kinlens.KinlensError, match=message) as error:
        album.draw_face(pair, box)
    assert (error.value.parameter, album.summary().undo) == ("box", None)


@pytest.mark.parametrize("degrees", [0, 45, 360, "90"])
def test_bad_rotation_is_refused(album, pair, degrees):
    with pytest.raises(kinlens.SettingError, match="degrees must be"):
        album.rotate([pair], degrees)


def test_year_and_month_in_a_tag_is_a_month(album, pair):
    extra = "<photoshop:DateCreated>2003-05</photoshop:DateCreated>"
    pair.with_suffix(".xmp").write_bytes(build_xmp(extra=extra))
    album.add()
    assert [kinlens.list_photos(album, text=year).total for year in ("2003", "2004")] == [1, 0]
