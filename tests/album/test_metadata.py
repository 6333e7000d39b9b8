import json

import pytest
from album_fixtures import CENTER_AREA, LEFT_AREA, build_xmp, get_confirmed_names
from PIL import Image
from PIL.ExifTags import Base

from kinlens.album.capture_date import select_capture_date
from kinlens.album.metadata import MetadataDirectory, PhotoMetadata, read_metadata
from kinlens.io.regions import Region
from kinlens.io.xmp import read_xmp

pytestmark = pytest.mark.usefixtures("fake_networks")

TAKEN, DIGITISED, MODIFIED = Base.DateTimeOriginal, Base.DateTimeDigitized, Base.DateTime
CAMERA = {Base.ExposureTime: 0.01, Base.Make: "Canon"}
SCAN_TIME = "2019:05:05 10:13:27"
LONG_STEM = "Grandmother and the whole family at the lake in summer"
PICASA_FACES = b"[a.jpg]\r\nfaces=rect64(39002600c6009900),abc\r\n"
LEFT_BOX, RIGHT_BOX = (0.1, 0.1, 0.2, 0.2), (0.7, 0.1, 0.8, 0.2)


def read_photo_metadata(path):
    return read_metadata(path, MetadataDirectory(path.parent))


def write_takeout(path, *names, title="", timestamp=-1_000_000_000):
    record = {"title": title, "photoTakenTime": {"timestamp": str(timestamp)}}
    path.write_text(json.dumps(record | {"people": [{"name": name} for name in names]}))


@pytest.mark.parametrize(
    ("tags", "date_created", "takeout_time", "expected"),
    [
        ({TAKEN: SCAN_TIME}, None, "", None),
        ({TAKEN: SCAN_TIME, MODIFIED: "2021:01:02 10:00:00"}, None, "", None),
        ({}, "2019-05-05T10:13:27+02:00", "", None),
        ({DIGITISED: SCAN_TIME}, "2019-05-05", "", None),
        ({DIGITISED: SCAN_TIME}, None, "", None),
        ({MODIFIED: SCAN_TIME}, "2019-05-06T00:00:00", "", None),
        ({}, "2019-05-05", "", ("2019-05-05", "camera")),  # typed or stamped
        ({}, "2005-06", "", ("2005-06", "note")),
        ({TAKEN: "2005:00:00 00:00:00"}, None, "", ("2005", "note")),
        ({TAKEN: "2005:01:01 00:00:00"}, None, "", ("2005", "note")),
        ({TAKEN: "1998:07:04 10:13:27", DIGITISED: SCAN_TIME}, None, "", ("1998-07-04", "note")),
        ({TAKEN: "1950:07:04 10:13:27"}, "2019-05-05T10:13:27", "", ("1950-07-04", "note")),
        ({TAKEN: "1970:01:01 00:00:00", DIGITISED: SCAN_TIME}, None, "", ("1970", "note")),
        ({TAKEN: "1980:01:01 12:00:00"}, None, "", ("1980", "note")),
        ({}, "1980-01-01T00:00:00", "", ("1980", "note")),
        ({TAKEN: "1970:01:01 00:00:00"}, "1970-01-01T00:00:00", "", None),
        (CAMERA | {TAKEN: "1980:01:01 00:12:41"}, None, "", None),
        (CAMERA | dict.fromkeys((TAKEN, DIGITISED), "2000:01:01 00:00:00"), None, "", None),
        (CAMERA | {TAKEN: "2923:05:05 10:00:00"}, None, "", None),
        (CAMERA | {TAKEN: SCAN_TIME}, None, "", ("2019-05-05", "camera")),
        (
            CAMERA | {TAKEN: "0000:00:00 00:00:00", DIGITISED: SCAN_TIME},
            *(None, "", ("2019-05-05", "camera")),
        ),
        (CAMERA | {TAKEN: SCAN_TIME}, None, "2019-05-04T23:13:27", ("2019-05-05", "camera")),
        (CAMERA | {TAKEN: SCAN_TIME}, None, "1938-04-24T22:13:20", ("1938-04-24", "note")),
        ({}, None, "2019-05-04T23:13:27", None),  # the time of the file or of its upload
    ],
)
def test_capture_date_is_told_from_machine_timestamps(tags, date_created, takeout_time, expected):
    extra = f"<photoshop:DateCreated>{date_created or ''}</photoshop:DateCreated>"
    date, source = select_capture_date(tags, [read_xmp(build_xmp(extra=extra), "")], takeout_time)
    assert (date.text, source) == (expected or (None, None))


@pytest.mark.parametrize(
    ("photo_name", "json_name"),
    [
        ("a.jpg", "a.jpg.json"),
        ("a.jpg", "a.json"),
        ("a.JPG", "a.JPG.supplemental-metadata.json"),
        ("a.jpg", "a.jpg.supplemental-me.json"),
        ("a.jpg", "a.jpg..json"),
        ("a(1).jpg", "a.jpg(1).json"),
        ("a(12).jpg", "a.jpg.supplemental-metadata(12).json"),
        ("a (1).jpg", "a (1).jpg.supplemental-metadata.json"),
        ("a-edited.jpg", "a.jpg.suppl.json"),
        ("a-bearbeitet(1).jpg", "a.jpg.s(1).json"),
        (f"{LONG_STEM[:47]}.jpg", f"{LONG_STEM[:46]}.json"),
        (f"{LONG_STEM[:47]}(2).jpg", f"{LONG_STEM[:46]}(2).json"),
        (f"{LONG_STEM[:43]}.jpg", f"{LONG_STEM[:43]}.jp.json"),
        (f"{LONG_STEM[:45]}.jpg", f"{LONG_STEM[:45]}..json"),
        ("A\u030ase.jpg", "Åse.jpg.json"),
    ],
)
def test_takeout_file_is_found(write_photo, photos, photo_name, json_name):
    write_takeout(photos / json_name, "Ann")
    metadata = read_photo_metadata(write_photo(photo_name, 0))
    assert (metadata.names, metadata.date.text) == (["Ann"], "1938-04-24")


def test_takeout_file_of_another_photo_is_not_read(write_photo, photos):
    names = "a.jpg", "a(1).jpg", f"{LONG_STEM} 1.jpg", f"{LONG_STEM} 2.jpg", "b.jpg", "c.jpg"
    paths = [write_photo(name, 0) for name in names]
    write_takeout(photos / "a.jpg.json", "Ann")
    write_takeout(photos / f"{LONG_STEM[:46]}.json", "Bea", title=names[3])
    (photos / "b.json").write_text("[another program's file")
    (photos / "c.jpg.json").write_text('{"photoTakenTime": ')
    results = list(map(read_photo_metadata, paths))
    assert [metadata.names for metadata in results] == [["Ann"], [], [], ["Bea"], [], []]
    assert [len(metadata.warnings) for metadata in results] == [0, 0, 0, 0, 0, 1]


def test_takeout_file_that_appears_later_is_read(album, write_photo, photos):
    photo = write_photo("a.jpg", 0)
    album.add(photos)
    write_takeout(photos / "a.jpg.json")
    album.add(photos)
    assert album.photo(photo).date == "1938-04-24"


@pytest.mark.parametrize(
    ("names", "boxes", "expected"),
    [
        (["Ann"], [LEFT_BOX], [Region("Ann", LEFT_BOX)]),
        (["Ann"], [LEFT_BOX, RIGHT_BOX], []),
        (["Ann", "Bea"], [LEFT_BOX], []),
        (["Ann"], [], []),
    ],
)
def test_name_without_region_is_located_only_if_unambiguous(names, boxes, expected):
    assert PhotoMetadata(names=names).locate_regions(boxes) == expected


def test_takeout_name_is_confirmed_only_on_a_single_face(album, write_photo, photos):
    paths = write_photo("a.jpg", 0), write_photo("b.jpg", 0, 1)
    for path in paths:
        write_takeout(photos / f"{path.name}.json", "Ann")
    album.add(photos)
    assert [get_confirmed_names(album, path) for path in paths] == [["Ann"], [None, None]]


def test_whole_person_region_names_the_one_face_inside_it():
    regions = [
        Region(name, box, is_whole_person=True)
        for name, box in (("Both", (0, 0, 1, 1)), ("Ann", (0, 0, 0.4, 1)))
    ]
    located = PhotoMetadata(regions=regions).locate_regions([LEFT_BOX, RIGHT_BOX])
    assert [(region.name, region.box) for region in located] == [("Ann", LEFT_BOX)]


def test_shared_stem_sidecar_is_applied_only_if_unambiguous(album, write_photo, photos):
    jpeg, png = write_photo("001.jpg", 0), write_photo("001.png", 1)
    (photos / "001.CR2").touch()
    (photos / "001.xmp").write_bytes(build_xmp(("Ann", *CENTER_AREA)))
    assert any("001.xmp may describe" in warning for warning in album.add(photos).warnings)
    assert get_confirmed_names(album, jpeg) == get_confirmed_names(album, png) == [None]
    png.unlink()
    album.add(photos)
    assert get_confirmed_names(album, jpeg) == ["Ann"]


def test_shared_stem_sidecar_may_state_its_extension(write_photo, photos):
    paths = write_photo("001.jpg", 0), write_photo("001.png", 1), write_photo("001.jpg.png", 1)
    extra = "<photoshop:SidecarForExtension>PNG</photoshop:SidecarForExtension>"
    (photos / "001.xmp").write_bytes(build_xmp(("Ann", *CENTER_AREA), extra=extra))
    (photos / "001.jpg.xmp").write_bytes(build_xmp(("Bea", *LEFT_AREA)))
    names = [[region.name for region in read_photo_metadata(path).regions] for path in paths]
    assert names == [["Bea"], ["Ann"], []]


def test_files_sidecar_describes_only_its_first_page(photos):
    image = Image.new("RGB", (300, 300))
    image.save(photos / "a.tif", save_all=True, append_images=[image])
    (photos / "a.xmp").write_bytes(build_xmp(("Ann", *CENTER_AREA)))
    counts = [len(read_photo_metadata(photos / f"a.tif#page={n}").regions) for n in (1, 2)]
    assert counts == [1, 0]


def test_sidecar_orientation_is_relative_to_the_upright_frame(write_photo, photos):
    extra = '<t:Orientation xmlns:t="http://ns.adobe.com/tiff/1.0/">3</t:Orientation>'
    (photos / "a.xmp").write_bytes(build_xmp(extra=extra))
    metadata = read_photo_metadata(write_photo("a.jpg", 0, orientation=6))
    assert (metadata.orientation, metadata.sidecar_orientation) == (6, 6)


def test_placeholder_names_no_person(album, write_photo, photos):
    photo = write_photo("a.jpg", 0, xmp=build_xmp(("Unknown", *CENTER_AREA)))
    album.add(photos)
    assert get_confirmed_names(album, photo) == [None]


@pytest.mark.parametrize(
    "location", ["photos", ".", "contacts", "home/AppData/Local/Google/Picasa2/contacts"]
)
def test_global_picasa_contacts_are_found(album, write_photo, tmp_path, monkeypatch, location):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path / "home"))
    photo = write_photo("1950/a.jpg", 0)
    (photo.parent / ".picasa.ini").write_bytes(PICASA_FACES)
    assert "contacts.xml" in album.add(photo.parent).warnings[0]
    (tmp_path / location).mkdir(parents=True, exist_ok=True)
    contacts = '<contacts><contact id="0abc" name="Ann"/></contacts>'
    (tmp_path / location / "contacts.xml").write_text(contacts)
    assert not album.add(photo.parent).warnings
    assert get_confirmed_names(album, photo) == ["Ann"]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_picasa_ini_may_mix_encodings(write_photo, photos, encoding):
    contacts = "[Contacts2]\r\nabc=Åse;;\r\n\r\n".encode(encoding)
    (photos / ".picasa.ini").write_bytes(contacts + PICASA_FACES + b"caption=caf\xe9 \x81")
    (photos / "contacts.xml").write_text("<half")
    metadata = read_photo_metadata(write_photo("a.jpg", 0))
    assert ([region.name for region in metadata.regions], metadata.warnings) == (["Åse"], [])
