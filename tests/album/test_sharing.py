import re
import zipfile
from pathlib import Path
from urllib.parse import unquote

import av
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
from fakes import draw_fake_face
from scan_fixtures import draw_scan

import kinlens
from kinlens.io.gedcom import read_gedcom
from kinlens.io.xmp import read_xmp

pytestmark = pytest.mark.usefixtures("fake_networks")

MARKUP = '<img src="x" onerror="alert(1)"> & Åse'
TREE = build_gedcom(
    "0 @I1@ INDI|1 NAME John /Smith/|1 SEX M|1 BIRT|2 DATE ABT 1880|2 PLAC Leeds",
    "0 @I2@ INDI|1 NAME John /Smith/|1 SEX M|1 BIRT|2 DATE 3 MAY 1910",
    "0 @I3@ INDI|1 NAME Mary /Jones/|1 SEX F",
    "0 @F1@ FAM|1 HUSB @I1@|1 WIFE @I3@|1 CHIL @I2@",
)
DATES = "between 1920 and 1925", "about 1900", "before 1930", "17 May 1923", "1900s"
OUTPUTS = {"csv": "faces.csv", "gedzip": "family.gdz", "unnamed_sheet": "sheet.html"}


@pytest.fixture
def family(album, write_photo, photos, tmp_path):
    """Father and son of one name, a person outside the tree, and an unnamed face."""
    write_photo("both.jpg", 0, 1), write_photo("son.jpg", 1, 2, 3, orientation=6)
    (tmp_path / "tree.ged").write_text(TREE)
    album.add(photos)
    album.import_tree(tmp_path / "tree.ged")
    album.name("@I1@", faces=[photos / "both.jpg#1"])
    album.name("@I2@", faces=[photos / "both.jpg#2", photos / "son.jpg#1"])
    album.name(MARKUP, faces=[photos / "son.jpg#2"])
    album.date([photos / "both.jpg"], "1920s")
    return album


def read_pages(directory):
    return {path.name: path.read_text() for path in directory.glob("*.html")}


def test_site_shows_people_relatives_and_photos_with_local_links_only(family, tmp_path):
    site = tmp_path / "site"
    exported = family.export(html=site)
    pages = read_pages(site)
    assert (exported.pages, exported.errors) == (len(pages), ()) == (7, ())
    son = pages[f"person-{family.group('@I2@').id}.html"]
    assert all(
        text in son for text in ("Parents", "Mary Jones", "born 3 May 1910", "1920s", "2 photos")
    )
    assert f'href="person-{family.group("@I1@").id}.html"' in son
    text = "".join(pages.values())
    assert "&lt;img src=&#34;x&#34;" in text
    assert not re.search("<script|<img src=.x|url\\(", text)
    targets = set(re.findall(r'(?:href|src)="([^"]*)"', text)) - {"data:,"}
    assert all((site / unquote(target)).is_file() for target in targets)


def test_site_inside_an_indexed_directory_is_not_indexed(family, photos):
    family.export(html=photos / "site")
    assert family.add().added == 0


def test_site_does_not_overwrite_or_delete_other_files(family, tmp_path):
    (site := tmp_path / "site").mkdir()
    (site / "index.html").write_text("mine")
    with pytest.raises(kinlens.DataError, match=r"index\.html exists"):
        family.export(html=site)
    (site / "index.html").rename(site / "notes.html")
    assert family.export(html=site).pages == family.export(html=site).pages
    assert (site / "notes.html").read_text() == "mine"


@pytest.mark.parametrize("parameter", OUTPUTS)
def test_export_overwrites_only_its_own_file(family, tmp_path, parameter):
    path = tmp_path / OUTPUTS[parameter]
    assert family.export(**{parameter: path}) == family.export(**{parameter: path})
    path.write_text("mine")
    with pytest.raises(kinlens.DataError, match="not an earlier export"):
        family.export(**{parameter: path})
    assert path.read_text() == "mine"


def test_sheet_numbers_each_unnamed_face_by_its_id(family, photos, tmp_path, invoke_cli):
    path = tmp_path / "sheet.html"
    result = invoke_cli("album", "export", "--unnamed-sheet", path, "--album", family.path)
    assert result.stdout == "Wrote a sheet of 1 unnamed face.\n"
    page = path.read_text()
    assert re.findall(r"<h2>No\. (\d+)", page) == [str(family.face(photos / "son.jpg#3").id)]
    assert (page.count("data:image/jpeg"), "John Smith" in page, MARKUP in page) == (2, True, False)


def test_missing_photo_does_not_end_an_export(family, photos, tmp_path):
    (photos / "son.jpg").unlink()
    paths = {parameter: tmp_path / name for parameter, name in OUTPUTS.items()}
    exported = family.export(**paths, html=tmp_path / "site")
    assert (exported.pictures, exported.pages, exported.unnamed) == (1, 6, 1)
    assert ["son.jpg" in error for error in exported.errors] == [True]


def test_named_face_of_a_video_is_exported_as_its_frame(album, photos, tmp_path):
    with av.open(photos / "film.mp4", "w") as video:
        stream = video.add_stream("mpeg4", 1, width=160, height=160, bit_rate=10**6)
        for person in (0, 0, 1, 1):
            pixels = draw_fake_face(person).astype(np.uint8)
            video.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        video.mux(stream.encode())
    album.add(photos)
    album.name("Ann", faces=[album.photo(1).faces[1].id])
    exported = album.export(gedzip=tmp_path / "a.gdz", html=tmp_path / "site")
    assert (exported.pictures, exported.pages, exported.errors) == (1, 4, ())
    pixels = kinlens.read_photo(tmp_path / "site/images/photo-1.jpg")
    assert np.abs(pixels.astype(int) - draw_fake_face(1)).mean() < 10


def test_gedzip_has_upright_pictures_and_crops(family, photos, tmp_path):
    assert family.export(gedzip=tmp_path / "a.gdz").pictures == 2
    both, son = read_gedcom(tmp_path / "a.gdz").media
    with zipfile.ZipFile(tmp_path / "a.gdz") as archive:
        assert archive.read(both.file) == (photos / "both.jpg").read_bytes()
        assert kinlens.read_photo(archive.read(son.file)).shape == (220, 480, 3)
    assert (both.date.text, [p.person for p in both.portraits]) == ("1920s", ["@I1@", "@I2@"])
    crop = son.portraits[0].crop
    box = crop.left, crop.top, crop.left + crop.width, crop.top + crop.height
    assert box == pytest.approx(family.face(photos / "son.jpg#1").box, abs=0.6)


def test_cancelled_export_does_not_import_its_own_sidecars(album, write_photo, photos):
    paths = [write_photo("a.jpg", 0), write_photo("b.jpg", 1)]
    album.add(photos)
    album.date(paths, "1920s")

    def cancel_at_second_sidecar(stage, done_count, total):
        if (stage, done_count) == ("sidecars", 2):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        album.export(xmp=True, progress=cancel_at_second_sidecar)
    assert len(list(photos.glob("*.xmp"))) == 1
    album.undo()
    album.add(photos)
    assert [album.photo(path).date for path in paths] == [None, None]


def describe_album(album):
    """Each photo's date, names and links, with a person identified by their first face."""
    listed = sorted((album.photo(hit.photo) for hit in album.search().hits), key=get_file_stem)
    numbers = {}
    return [
        (
            get_file_stem(photo),
            photo.date,
            photo.width,
            photo.height,
            [
                (
                    face.name,
                    album.group(face.group).relative,
                    numbers.setdefault(face.group, len(numbers)),
                )
                for face in photo.faces
                if face.confirmed
            ],
        )
        for photo in listed
    ], [(p.id, p.name, p.sex, p.born, p.died, p.parents, p.partners) for p in album.tree().people]


def get_file_stem(photo):
    return Path(photo.path).stem


def read_tree_text(path):
    with zipfile.ZipFile(path) as archive:
        return archive.read("gedcom.ged").decode()


@pytest.mark.slow
@pytest.mark.parametrize("form", ["gedzip", "xmp", "tagged_copies"])
def test_every_name_link_and_date_returns_in_a_fresh_album(
    family, write_photo, photos, tmp_path, form
):
    namesakes = write_photo("namesakes.png", 3, 4, 5)
    dated = {write_photo(f"dated{n}.jpg", 6): text for n, text in enumerate(DATES)}
    family.add(photos)
    family.name("John Smith", faces=[f"{namesakes}#1"], new=True)
    family.name("John Smith", faces=[f"{namesakes}#2"], new=True)
    family.link(family.name("Granny", faces=[f"{namesakes}#3"]).group.id, "@I3@")
    for path, text in dated.items():
        family.date([path], text)
    outputs = {"gedzip": tmp_path / "a.gdz", "xmp": True, "tagged_copies": tmp_path / "copies"}
    exported = family.export(**{form: outputs[form]})
    fresh = kinlens.open_album(tmp_path / "fresh.kinlens")
    if form != "gedzip":
        fresh.add(photos if form == "xmp" else outputs[form])
    imported = fresh.import_tree(tmp_path / ("a.gdz" if form == "gedzip" else "tree.ged"))
    assert exported.warnings == exported.errors == imported.warnings == ()
    assert describe_album(fresh) == describe_album(family)


def test_gedzip_keeps_the_other_records_through_two_albums(family, tmp_path):
    family.export(gedzip=tmp_path / "a.gdz")
    fresh = kinlens.open_album(tmp_path / "fresh.kinlens")
    imported = fresh.import_tree(tmp_path / "a.gdz")
    assert (imported.people, imported.pictures, imported.faces) == (3, 2, 4)
    assert not fresh.export(gedzip=tmp_path / "b.gdz").warnings
    first, second = (read_tree_text(tmp_path / name) for name in ("a.gdz", "b.gdz"))
    for line in ("2 PLAC Leeds", "2 CROP", "1 FILE", " INDI", "_DATE BET"):
        assert first.count(line) == second.count(line) > 0


def test_own_gedzip_changes_no_person_and_undo_restores_the_source(family, tmp_path):
    family.export(gedzip=tmp_path / "a.gdz")
    groups = {(g.id, g.name, g.relative) for g in family.groups(named=True).groups}
    assert not family.import_tree(tmp_path / "a.gdz").warnings
    assert {(g.id, g.name, g.relative) for g in family.groups(named=True).groups} == groups
    (tmp_path / "other.ged").write_text(build_gedcom("0 @I9@ INDI|1 NAME Zed"))
    family.import_tree(tmp_path / "other.ged")
    family.undo()
    family.export(gedzip=tmp_path / "a.gdz")
    assert "2 PLAC Leeds" in read_tree_text(tmp_path / "a.gdz")


def test_gedcom_portraits_name_link_and_date_and_can_be_undone(
    album, write_photo, photos, tmp_path
):
    pair, single, group = (
        write_photo("a.jpg", 0, 1),
        write_photo("b.jpg", 2),
        write_photo("c.jpg", 2, 3),
    )
    (tree := tmp_path / "tree.ged").write_text(
        build_gedcom(
            "0 @I1@ INDI|1 NAME Ann|1 OBJE @O1@|2 CROP|3 LEFT 160|1 OBJE|2 FILE gone.jpg",
            "0 @I2@ INDI|1 NAME Bea|1 OBJE|2 FILE C:\\Users\\me\\photos\\b.jpg",
            "1 OBJE|2 FILE photos/c.jpg",
            "0 @I3@ INDI|1 NAME Cy|1 OBJE @O1@|2 CROP|3 HEIGHT 200|1 OBJE @O1@|2 CROP|3 LEFT 999",
            "0 @O1@ OBJE|1 FILE photos/a.jpg|1 _DATE BET 1920 AND 1925",
        )
    )
    assert album.import_tree(tree, pictures=False).pictures == album.summary().photos == 0
    imported = album.import_tree(tree)
    assert (imported.pictures, imported.faces, imported.linked) == (3, 2, 2)
    assert [w.partition(": ")[2] for w in imported.warnings] == [
        "1 (gone.jpg).",
        "2 (Cy in a.jpg; Cy in a.jpg).",
    ]
    names = [get_confirmed_names(album, path) for path in (pair, single, group)]
    assert names == [[None, "Ann"], ["Bea"], [None, None]]
    assert (album.face(f"{group}#1").name, album.photo(pair).date) == ("Bea", "BET 1920 AND 1925")
    album.export(gedzip=tmp_path / "a.gdz")
    assert read_tree_text(tmp_path / "a.gdz").count("2 CROP") == 4
    album.undo()
    assert (album.summary().named, album.photo(pair).date) == (0, None)


def test_portraits_never_replace_the_users_decisions(family, photos, tmp_path):
    family.export(gedzip=tmp_path / "a.gdz")
    family.name("Other", faces=[photos / "both.jpg#1"])
    family.reject(photos / "both.jpg#2")
    family.date([photos / "both.jpg"], "1931")
    assert "2 (John Smith in both.jpg" in family.import_tree(tmp_path / "a.gdz").warnings[0]
    assert get_confirmed_names(family, photos / "both.jpg") == ["Other", None]
    assert family.photo(photos / "both.jpg").date == "1931"


def test_named_region_without_a_detected_face_returns_from_a_gedzip(album, blank, tmp_path):
    blank.with_suffix(".xmp").write_bytes(build_xmp(("Joe", 0.5, 0.5, 0.2, 0.3)))
    album.add(blank)
    album.export(gedzip=tmp_path / "a.gdz")
    fresh = kinlens.open_album(tmp_path / "fresh.kinlens")
    fresh.import_tree(tmp_path / "a.gdz")
    assert [face.box for face in fresh.faces("Joe").faces] == [(120, 70, 180, 130)]


@pytest.mark.slow
def test_no_export_keeps_a_forgotten_name_or_face(album, write_photo, photos, tmp_path):
    keywords = (
        '<dc:subject xmlns:dc="http://purl.org/dc/elements/1.1/"><rdf:Bag>'
        "<rdf:li>People/Zelda</rdf:li><rdf:li>Garden</rdf:li></rdf:Bag></dc:subject>"
    )
    write_photo(
        "a.jpg", 0, 1, xmp=build_xmp(("Zelda", *LEFT_AREA), ("Bea", *RIGHT_AREA), extra=keywords)
    )
    write_photo("b.jpg", 0, xmp=build_xmp(("Zelda", *CENTER_AREA))), write_photo("c.jpg", 2)
    album.add(photos)
    (output := tmp_path / "output").mkdir()
    paths = {parameter: output / name for parameter, name in OUTPUTS.items()}
    paths |= {"html": output / "site", "tagged_copies": output / "copies"}
    album.export(xmp=True, **paths)
    (tmp_path / "before.gdz").write_bytes(paths["gedzip"].read_bytes())
    group_id = album.group("Zelda").id
    album.forget("Zelda")
    assert not album.export(xmp=True, **paths).errors
    files = [path for path in (*output.rglob("*"), *photos.glob("*.xmp")) if path.is_file()]
    assert [path.name for path in files if b"Zelda" in path.read_bytes()] == []
    assert "Zelda" not in read_tree_text(paths["gedzip"])
    assert b"Garden" in (output / "copies/a.jpg").read_bytes()
    assert not list(output.rglob(f"person-{group_id}.*"))
    with zipfile.ZipFile(paths["gedzip"]) as archive:
        shared = archive.read(read_gedcom(paths["gedzip"]).media[0].file)
    for picture in (shared, output / "site/images/photo-1.jpg"):
        assert np.ptp(kinlens.read_photo(picture)[60:100, 60:100]) < 8
    assert album.export(xmp=True).sidecars == 0
    album.import_tree(tmp_path / "before.gdz")
    assert [group.name for group in album.groups(named=True).groups] == ["Bea"]


def test_who_report_has_pictures_reasons_tree_and_note(family, photos, tmp_path):
    who = family.who(photos / "son.jpg#3")
    kinlens.write_report(family.build_report(who, note=MARKUP), tmp_path / "who.html")
    page = (tmp_path / "who.html").read_text()
    expected = (
        "The face in question",
        "The whole photo",
        "The family of <bdi>Mary Jones",
        "not a DNA test",
    )
    assert [text for text in expected if text not in page] == []
    assert page.count("&lt;img src=&#34;x&#34;") == 2  # the note, and the person who is ruled out
    assert str(tmp_path) not in page
    assert all(url.startswith("data:") for url in re.findall(r'(?:href|src)="([^"]*)"', page))


@pytest.mark.slow
def test_who_report_of_an_outside_photo_a_whole_photo_and_a_lost_file(family, write_photo, photos):
    outside = f"{write_photo('outside.jpg', 5, 6)}#2"
    page = kinlens.report(family.build_report(family.who(outside), photo=outside))
    assert 50 < float(re.search(r'style="left: ([\d.]+)%', page)[1]) < 70
    joint = family.build_report(family.identify_faces(photos / "son.jpg"))
    assert re.findall(r"<b>(\d)</b>", kinlens.report(joint)) == ["1", "2", "3"]
    assert kinlens.render(joint) == kinlens.render(joint.result)
    who = family.who(photos / "son.jpg#3")
    (photos / "son.jpg").unlink()
    page = kinlens.report(family.build_report(who))
    assert ("The face in question" in page, "could not be read" in page) == (True, True)
    assert kinlens.report(who) == page


@pytest.fixture
def scan(album, photos):
    """Three prints. The first has two faces and is rotated, and the last has only a date."""
    draw_scan().save(path := photos / "scan.png", compress_level=1)
    album.add(photos)
    first, second, third = album.photo(path).prints
    album.name("Ann", faces=[f"{path}#1", f"{path}#3"])
    album.date([path], "1920s")
    album.date([second], "1931"), album.date([third], "before 1940")
    album.rotate([first], 180)
    return path


def test_each_print_returns_from_a_gedzip_as_it_was_displayed(album, scan, tmp_path):
    album.export(gedzip=tmp_path / "a.gdz")
    fresh = kinlens.open_album(tmp_path / "fresh.kinlens")
    assert fresh.import_tree(tmp_path / "a.gdz").faces == 2
    for number, print_id in enumerate(album.photo(scan).prints, 1):
        expected = album.photo(print_id)
        actual = fresh.photo(tmp_path / f"fresh photos/From a/scan print {number}.jpg")
        assert (actual.date, actual.width) == (expected.date, expected.width)
        boxes = [[f.box for f in photo.faces if f.confirmed] for photo in (actual, expected)]
        assert np.allclose(*boxes, atol=8)


def test_site_and_report_locate_faces_in_a_rotated_print(album, scan, tmp_path):
    photo = album.photo(album.photo(scan).prints[0])
    unnamed, named = photo.faces
    report = kinlens.report(album.build_report(album.who(unnamed.id)))
    assert f"left: {unnamed.box[0] / photo.width:.1%}"[:-3] in report
    album.name("Zelda", faces=[unnamed.id])
    album.forget("Zelda")
    album.export(html=tmp_path / "site")
    (left,) = re.findall(r'style="left: ([\d.]+)', (tmp_path / "site/photo-1.html").read_text())
    assert float(left) == pytest.approx(100 * named.box[0] / photo.width, abs=0.1)
    left, top, right, bottom = map(round, unnamed.box)
    pixels = kinlens.read_photo(tmp_path / "site/images/photo-1.jpg")
    assert np.ptp(pixels[top + 16 : bottom - 16, left + 16 : right - 16]) < 8


def test_sidecar_holds_the_dates_of_prints_until_they_are_undone(album, scan):
    def export_print_dates():
        album.export(xmp=True)
        return [date.text for _, date in read_xmp(Path(f"{scan}.xmp").read_bytes(), "").print_dates]

    assert export_print_dates() == ["1931", "before 1940"]
    assert album.export(xmp=True).sidecars == 0
    album.undo(), album.undo()
    assert export_print_dates() == ["1931"]


@pytest.mark.parametrize("is_tree_first", [False, True])
def test_sidecars_keep_a_nickname_linked_and_a_namesake_unlinked(
    album, write_photo, photos, tmp_path, is_tree_first
):
    photo = write_photo("a.jpg", 0, 1)
    (tree := tmp_path / "tree.ged").write_text(
        build_gedcom("0 @I1@ INDI|1 NAME Ann", "0 @I2@ INDI|1 NAME Bea")
    )
    album.add(photos), album.import_tree(tree)
    album.link(album.name("Granny", faces=[f"{photo}#1"]).group.id, "@I1@")
    album.name("Bea", faces=[f"{photo}#2"], new=True)
    album.export(xmp=True)
    fresh = kinlens.open_album(tmp_path / "fresh.kinlens")
    if is_tree_first:
        fresh.import_tree(tree)
    fresh.add(photos)
    fresh.import_tree(tree)
    assert describe_album(fresh) == describe_album(album)
    assert fresh.export(xmp=True).sidecars == 0


def test_dates_of_prints_return_from_a_sidecar(album, scan, photos, tmp_path):
    album.export(xmp=True)
    fresh = kinlens.open_album(tmp_path / "fresh.kinlens")
    fresh.add(photos)
    dates = [fresh.photo(print_id).date for print_id in fresh.photo(scan).prints]
    assert (dates, fresh.export(xmp=True).sidecars) == (["1920s", "1931", "before 1940"], 0)


@pytest.mark.parametrize("arguments", [["son.jpg#3"], ["son.jpg", "--all"]])
def test_who_command_writes_a_report(family, photos, tmp_path, invoke_cli, arguments):
    options = "--report", tmp_path / "who.html", "--note", "Your aunt?", "--album", family.path
    invoke_cli("album", "who", photos / arguments[0], *arguments[1:], *options)
    page = (tmp_path / "who.html").read_text()
    assert ("Your aunt?" in page, "The whole photo" in page) == (True, True)


def test_other_results_give_a_plain_page(family):
    for result in (family.groups(), family.group(MARKUP), family.faces(MARKUP).faces[0]):
        assert "&lt;img src=" in kinlens.report(result)
    for result in (family.summary(), family.tree(), family.search(), kinlens.list_photos(family)):
        assert "<pre" in kinlens.report(result)
