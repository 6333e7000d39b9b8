"""Splitting scans into prints, and correcting a split."""

import csv
import io
import json
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from album_fixtures import ORIENTATION_TRANSPOSES, build_xmp, get_confirmed_names
from click.testing import CliRunner
from PIL import Image
from scan_fixtures import FACE_BOXES, PRINT_BOXES, draw_scan, get_corners

import kinlens
from kinlens.album.frames import create_frame
from kinlens.cli.album import COMMANDS

OUTLINES = list(map(get_corners, PRINT_BOXES))
TOP_HALF = get_corners((20, 20, 640, 280))


@pytest.fixture
def scan(album, photos, fake_networks):
    draw_scan().save(path := photos / "scan.png", compress_level=1)
    added = album.add(photos)
    assert (added.added, added.prints, added.faces) == (1, 3, 3)
    return path


def list_prints(album, path):
    return [album.photo(key) for key in album.photo(path).prints]


def rescan(album):
    with closing(sqlite3.connect(album.path, autocommit=True)) as db:
        db.execute("UPDATE photos SET finder = 'an earlier detector'")
    assert album.add().added


def test_each_print_is_a_photo(album, scan):
    rows = list_prints(album, scan)
    assert [len(row.faces) for row in rows] == [2, 1, 0]
    assert np.allclose([row.corners for row in rows], OUTLINES, atol=3)
    assert np.allclose(rows[1].faces[0].box, (40, 50, 152, 162), atol=3)
    assert np.allclose([face.box for face in album.photo(scan).faces], FACE_BOXES, atol=2)
    assert {(row.scan, row.path) for row in rows} == {(album.photo(scan).id, str(scan))}
    assert Image.open(io.BytesIO(album.picture(rows[1].id))).size == (rows[1].width, rows[1].height)
    assert album.summary().photos == 3
    assert [photo.id for photo in kinlens.list_photos(album).photos] == [row.id for row in rows]
    assert {hit.photo for hit in album.search(has_people=True).hits} >= {rows[0].id, rows[1].id}


def test_print_is_the_unit_of_one_person_at_most_once(album, scan):
    first, second, third = album.photo(scan).faces
    assert first.group == third.group != second.group
    album.name("Ann", faces=[first.id, f"{scan}#3"])
    with pytest.raises(kinlens.TwiceInPhotoError):
        album.name("Ann", faces=[second.id])


def test_faces_before_a_plain_background_are_not_prints(album, write_photo, fake_networks):
    album.add(path := write_photo("group.png", 1, 2, 3, 4))
    assert album.photo(path).prints == ()


def test_prints_have_their_own_dates_and_take_the_scans(album, scan):
    album.date([scan], "1920s")
    album.date([album.photo(scan).prints[1]], "1931")
    assert [row.date for row in list_prints(album, scan)] == ["1920s", "1931", "1920s"]
    change = album.set_prints(scan, [])
    assert "1920s, 1931" in change.warnings[0]
    album.set_prints(scan, None)
    assert [row.date for row in list_prints(album, scan)] == ["1920s", "1931", "1920s"]


def test_unsplit_keeps_names_and_the_date_and_can_be_undone(album, scan):
    print_id = album.photo(scan).prints[0]
    album.name("Ann", faces=[f"{scan}#1", f"{scan}#3"])
    album.date([print_id], "1923")
    expected = album.photo(scan), list_prints(album, scan)
    album.set_prints(print_id, [])
    photo = album.photo(scan)
    assert (photo.prints, photo.date, album.summary().photos) == ((), "1923", 1)
    assert get_confirmed_names(album, scan) == ["Ann", None, "Ann"]
    assert {face.photo for face in photo.faces} == {photo.id}
    with pytest.raises(kinlens.DataError, match="no photo"):
        album.photo(print_id)
    album.undo()
    assert album.photo(scan).date is None
    assert [(r.id, r.date, r.corners) for r in list_prints(album, scan)] == [
        (r.id, r.date, r.corners) for r in expected[1]
    ]


def test_face_outside_every_print_stays_with_the_scan(album, scan):
    album.name("Ann", faces=[f"{scan}#3"])
    first_id = album.photo(scan).prints[0]
    album.set_prints(scan, [OUTLINES[0][::-1]])
    assert album.photo(scan).prints == (first_id,)
    assert album.search(person="Ann").hits[0].photo == album.photo(scan).id


def test_first_split_of_an_indexed_scan_keeps_its_decisions(
    album, photos, fake_networks, monkeypatch
):
    draw_scan().save(path := photos / "scan.png", compress_level=1)
    path.with_suffix(".xmp").write_bytes(build_xmp(("Cy", 0.3, 0.75, 0.1, 0.15)))
    with monkeypatch.context() as context:
        context.setattr("kinlens.album.extraction.find_prints", lambda _: [])
        album.add(photos)
    album.name("Ann", faces=[f"{path}#1"])
    album.date([path], "1923")
    rescan(album)
    rows = list_prints(album, path)
    assert [get_confirmed_names(album, row.id) for row in rows] == [["Ann", None], [None], ["Cy"]]
    assert {row.date for row in rows} == {"1923"}
    album.undo()
    assert {row.date for row in list_prints(album, path)} == {None}


@pytest.mark.parametrize("event", ["rescan", "move", "tag", "resize", "crop", "turn", "mirror"])
def test_corrected_split_survives(album, scan, event):
    album.set_prints(scan, [TOP_HALF, OUTLINES[2]])
    top_id, bottom_id = album.photo(scan).prints
    album.date([bottom_id], "1931")
    album.rotate([top_id], 270)
    expected = album.read_pixels(top_id)
    image = draw_scan()
    edited = {
        "tag": image,
        "resize": image.resize((990, 750)),
        "crop": image.crop((14, 10, 660, 475)),
        "turn": image.transpose(Image.Transpose.ROTATE_90),
        "mirror": image.transpose(Image.Transpose.FLIP_LEFT_RIGHT),
    }
    if event in edited:
        edited[event].save(scan, compress_level=2)
    scan = scan.rename(scan.with_stem("moved")) if event in ("move", "crop") else scan
    rescan(album) if event == "rescan" else album.add()
    top, bottom = sorted(list_prints(album, scan), key=lambda row: -len(row.faces))
    assert (len(top.faces), top.date, bottom.date) == (3, None, "1931")
    pixels = Image.fromarray(album.read_pixels(top.id)).resize(expected.shape[1::-1])
    assert np.abs(np.asarray(pixels, int) - expected).mean() < 5
    for _ in range(3):
        album.undo()
    assert [(row.date, row.rotation) for row in list_prints(album, scan)] == [(None, 0)] * 3


def test_deleted_scan_leaves_no_print(album, scan, write_photo):
    write_photo("other.png", 3)
    scan.unlink()
    assert album.add().missing == 1
    assert (album.summary().photos, album.summary().faces) == (1, 1)


def test_exports_are_in_the_frame_of_the_file(album, scan, tmp_path):
    album.rotate([album.photo(scan).prints[1], scan])
    first, _, third = sorted(album.photo(scan).faces, key=lambda face: face.file_box)
    album.name("Ann", faces=[first.id, third.id])
    album.date([scan], "1920s")
    album.date([third.photo], "about 1931")
    album.export(xmp=True, csv=tmp_path / "faces.csv")
    with (tmp_path / "faces.csv").open(encoding="utf-8-sig") as file:
        rows = [[r[k] for k in ("left", "top", "right", "bottom")] for r in csv.DictReader(file)]
    assert np.allclose(np.array(rows, float), FACE_BOXES, atol=2)
    fresh = kinlens.open_album(tmp_path / "fresh.kinlens")
    fresh.add(scan.parent)
    rows = list_prints(fresh, scan)
    assert [get_confirmed_names(fresh, row.id) for row in rows] == [["Ann", None], ["Ann"], []]
    assert [row.date for row in rows] == ["1920s", "about 1931", "1920s"]


def test_exported_date_waits_for_its_print(album, scan, tmp_path):
    outlines = [*OUTLINES, get_corners((400, 320, 600, 460))]
    album.set_prints(scan, outlines)
    album.date([album.photo(scan).prints[3]], "1931")
    album.export(xmp=True)
    fresh = kinlens.open_album(tmp_path / "fresh.kinlens")
    assert "has dates (1931) for prints" in fresh.add(scan).warnings[0]
    fresh.set_prints(scan, outlines)
    assert fresh.add().warnings == ()
    assert [row.date for row in list_prints(fresh, scan)] == [None, None, None, "1931"]


def test_corrections_apply_to_every_version(album, scan):
    draw_scan().save(resaved := scan.with_stem("resaved"), compress_level=2)
    album.add()
    album.set_prints(scan, [TOP_HALF])
    (print_id,), (other_id,) = (album.photo(path).prints for path in (scan, resaved))
    album.rotate([print_id, other_id], 180)
    album.date([other_id], "1931")
    album.name("Cy", faces=[album.draw_face(print_id, (10, 10, 50, 40)).face])
    first, second = album.photo(print_id), album.photo(other_id)
    assert (first.date, first.width) == (second.date, second.width) == ("1931", 620)
    assert [[face.box for face in p.faces if face.name] for p in (first, second)] == [
        [(10, 10, 50, 40)]
    ] * 2


@pytest.mark.parametrize(
    ("prints", "message"),
    [
        ([[(0, 0), (1, 1)]], "4 corners"),
        ([get_corners((0, 0, 100, float("nan")))], "4 corners"),
        ([(0, 0, 100, 100)], "4 corners"),
        ([get_corners((700, 0, 900, 100))], "outside the scan of 660 by 500"),
        ([get_corners((0, 0, 100, 3))], "16 pixels"),
        ([[(0, 0), (200, 0), (50, 50), (0, 200)]], "convex"),
        ([TOP_HALF, TOP_HALF], "Print 2 of prints repeats"),
        ([TOP_HALF] * 101, "at most 100"),
    ],
)
def test_bad_prints_are_refused(album, scan, prints, message):
    with pytest.raises(kinlens.SettingError, match=message) as error:
        album.set_prints(scan, prints)
    assert (error.value.parameter, album.summary().undo) == ("prints", None)


def test_changed_file_is_not_split(album, scan):
    draw_scan().resize((330, 250)).save(scan)
    with pytest.raises(kinlens.PhotoError, match=r"scan\.png is missing or has changed"):
        album.set_prints(scan, [])


@pytest.mark.parametrize("orientation", range(2, 9))
def test_frame_applies_each_exif_orientation(orientation):
    upright = np.random.default_rng(0).integers(0, 256, (30, 40, 3), np.uint8)
    stored = Image.fromarray(upright).transpose(ORIENTATION_TRANSPOSES[orientation])
    frame = create_frame(stored.size, orientation=orientation)
    assert np.array_equal(frame.cut_pixels(np.asarray(stored)), upright)


def test_skewed_box_keeps_its_size():
    frame = create_frame((400, 400), np.array([[0.5, 0], [1, 0.4], [0.6, 0.9], [0.1, 0.5]]))
    box = 50, 60, 90, 120
    assert frame.convert_box_from_file(frame.convert_box_to_file(box)) == pytest.approx(box, 0.01)


def test_commands(album, scan):
    def run(*arguments):
        return CliRunner().invoke(COMMANDS[0], [*map(str, arguments), "--album", str(album.path)])

    assert "split into p2, p3, p4" in run("photo", scan).stdout
    assert (
        "into 2 prints"
        in run("prints", scan, "20,20,640,280", "60,300,300,300,300,460,60,460").stdout
    )
    assert "print of p1 at 60,300,300,300,300,460,60,460" in run("photo", "p4").stdout
    assert "to the left" in run("rotate", "p4", "--degrees", "-90").stdout
    face_id = json.loads(run("draw", "p4", "[10, 10, 60, 70]", "--json").stdout)["face"]
    assert run("remove", f"f{face_id}").stdout == "Removed 1 face.\n"
    assert run("prints", scan, "--none").stdout == "Made one photo of scan.png.\n"
    assert [run("prints", scan, *rest).exit_code for rest in ([], ["1,2,3"], ["a"])] == [2, 2, 2]
    assert "p1 is a photo's id" in run("remove", "p1").stderr


@pytest.mark.slow
def test_real_prints_are_turned_upright(album, photos, hopper, collins):
    page = Image.new("RGB", (1400, 900), "white")
    for index, (path, angle) in enumerate([(hopper, 96), (collins, 173)]):
        picture = Image.open(path).convert("RGBA").resize((480, 520)).rotate(angle, expand=True)
        page.paste(picture, (60 + 680 * index, 150), picture)
    page.save(photos / "page.jpg", quality=92)
    album.add(photos)
    rows = list_prints(album, photos / "page.jpg")
    assert [(row.rotation, len(row.faces)) for row in rows] == [(90, 1), (180, 1)]
    (face,) = kinlens.faces(album.read_pixels(rows[0].id))
    assert np.allclose(face.box, rows[0].faces[0].box, atol=12)


def test_prints_take_the_scans_date_after_a_split_was_undone(album, write_photo, fake_networks):
    album.add(path := write_photo("page.png", 1, 2))
    album.date([path], "1895")
    photo = album.photo(path)
    outlines = [get_corners((0, 0, photo.width // 2, photo.height))]
    album.undo(album.set_prints(path, outlines).id)
    album.set_prints(path, outlines)
    assert [row.date for row in list_prints(album, path)] == ["1895"]


def test_joint_naming_of_a_split_scan_asks_for_a_print(album, scan):
    with pytest.raises(kinlens.DataError, match="scan of prints"):
        album.identify_faces(scan)
