import zipfile
from dataclasses import replace

import pytest
from album_fixtures import build_gedcom

from kinlens.errors import SettingError
from kinlens.io.dates import DateRange, parse_date
from kinlens.io.gedcom import Gedcom, Individual, read_gedcom
from kinlens.io.gedcom_links import ChildLink
from kinlens.io.gedcom_media import Crop, Media, Portrait, read_media
from kinlens.io.gedzip import write_gedzip

FACE = Crop(10, 20, 30, 40)
ORIGINAL = build_gedcom(
    "0 @i 1@ INDI|1 NAME Åse /Lee/|2 _MARNM Cole|2 TYPE birth|2 ROMN Ase /Lee/|3 TYPE plain",
    "1 SEX female|1 BIRT 1950|2 SOUR Her letter|3 TEXT Born at home|1 RIN 7|1 NOTE @N1@",
    "1 DEAT|2 DATE (aged 102)|2 AGE infant|1 _CUSTOM a@@b|2 _DETAIL c|1 FAMC @F@|2 PEDI step",
    r"1 OBJE|2 FORM jpg|2 FILE C:\My photos\a.jpg|2 TITL Åse|1 ASSO @I2@|2 RELA Godfather",
    "0 @I2@ INDI|1 NAME Bo|1 CHR|2 DATE @#DJULIAN@ 1 MAY 1900|1 FAMS @F@",
    "1 CHAN|2 DATE 1 Jan 2001",
    "0 @F@ FAM|1 HUSB @I2@|1 CHIL @i 1@|1 MARR|2 DATE vor 1930",
    "0 @N1@ NOTE One |1 CONC line|1 CONT @@second|raw third|0 @X@ _PLACE Oslo",
    head="1 SOUR Other|1 GEDC|2 VERS 5.5.1|2 FORM LINEAGE-LINKED|1 CHAR ANSI|1 LANG English",
).encode("cp1252")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "out.gdz"


@pytest.fixture
def picture(tmp_path):
    (path := tmp_path / "Å #1 100%.jpg").write_bytes(b"picture")
    return str(path)


def create_person(key, name="Ann", born=None):
    return Individual(key, name, None, born or DateRange(), DateRange())


def read_lines(path):
    with zipfile.ZipFile(path) as archive:
        return archive.read("gedcom.ged").decode("utf-8-sig").replace("\n", "|")


def test_tree_and_pictures_round_trip(path, picture, tmp_path):
    (tmp_path / "other").mkdir()
    (namesake := tmp_path / "other/Å #1 100%.jpg").write_bytes(b"other picture")
    people = [
        Individual(
            "@A@", "王小明", "M", parse_date("189?"), parse_date("ABT 1950"), ("Xiao Wang",)
        ),
        create_person("@B@", "@Oma/Grandma@", DateRange(1880, 1901, "baptised 1900")),
        create_person("@C@", "Unnamed @C@"),
    ]
    portraits = Portrait("@A@", FACE), Portrait("@B@", Crop(50, 0))
    media = [
        Media(picture, portraits, parse_date("1900s"), "@A@\n0 TRLR"),
        Media(str(namesake), (Portrait("@C@"),)),
    ]
    descents = [ChildLink("@C@", "@F@", 0, "birth"), ChildLink("@C@", "@F@", 1, "step")]
    tree = Gedcom(people, {"@F@": ("@A@", "@B@"), "@G@": (None, None)}, descents, [], media)
    assert write_gedzip(path, tree).warnings == []
    actual = read_gedcom(path)
    assert [read_media(path, item.file) for item in actual.media] == [b"picture", b"other picture"]
    restored = [replace(new, file=old.file) for new, old in zip(actual.media, media, strict=True)]
    assert replace(actual, media=restored) == tree


@pytest.mark.parametrize("kind", ["birth", "adopted", "step", "disproven", "perhaps adopted"])
def test_link_kind_round_trips(path, kind):
    descents = [ChildLink("@C@", "@F@", side, kind) for side in (0, 1)]
    tree = Gedcom([create_person("@C@"), create_person("@P@")], {"@F@": ("@P@", None)}, descents)
    write_gedzip(path, tree)
    assert read_gedcom(path) == tree


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("17 May 1923", "17 MAY 1923"),
        ("1920’s", "BET 1920 AND 1929"),
        ("nach 1910", "AFT 1910"),
        ("EST BEF 1900", "BEF 1905"),
        ("um Feb 1900", "BET FEB 1895 AND FEB 1905"),
        ("1 TSH 5660", "5 SEP 1899"),
        ("@#DFRENCH R@ 18 BRUM 8", "FRENCH_R 18 BRUM 8"),
    ],
)
def test_date_is_written_in_standard_form_with_its_spelling(path, text, value):
    person = create_person("@A@", born=parse_date(text))
    write_gedzip(path, Gedcom([person], {}, []))
    assert f"|2 DATE {value}|3 PHRASE " in read_lines(path)
    assert read_gedcom(path).people == [person]


def test_version_5_original_is_upgraded_without_loss(path, picture, tmp_path):
    (original := tmp_path / "tree.ged").write_bytes(ORIGINAL)
    tree = read_gedcom(original)
    media = [Media(picture, (Portrait("@i 1@", FACE), Portrait("@NEW@")))]
    result = write_gedzip(
        path, replace(tree, people=[*tree.people, create_person("@NEW@")], media=media), ORIGINAL
    )
    assert result.renamed_ids == {"@i 1@": "@K1@"}
    assert result.warnings[0].endswith("1 (such as C:/My photos/a.jpg).")
    lines = read_lines(path)
    for expected in (
        "0 HEAD|1 GEDC|2 VERS 7.0|1 SOUR Other|1 _LANG English|",
        "|2 _MARNM Cole|2 TYPE BIRTH|2 TRAN Ase /Lee/|3 _TYPE plain|3 LANG und|1 SEX F|",
        "|1 BIRT Y|2 SOUR @K3@|2 DATE 1950|1 _RIN 7|1 SNOTE @N1@|",
        "|0 @K3@ SOUR|1 TITL Her letter|1 TEXT Born at home|",
        "|2 DATE|3 PHRASE (aged 102)|2 AGE|3 PHRASE infant|1 _CUSTOM a@b|2 _DETAIL c|",
        "|1 FILE file:///C:/My%20photos/a.jpg|2 FORM image/jpeg|2 TITL Åse|",
        "|1 CHAN|2 DATE 1 JAN 2001|0 ",
        "|2 ROLE OTHER|3 PHRASE Godfather|",
        "|1 CHIL @K1@|1 MARR|2 DATE BEF 1930|3 PHRASE vor 1930|",
        "|0 @N1@ SNOTE One line|1 CONT @@second|1 CONT raw third|0 @X@ _PLACE Oslo|",
    ):
        assert expected in lines
    actual = read_gedcom(path)
    assert actual.people == [
        replace(tree.people[0], id="@K1@"),
        tree.people[1],
        create_person("@NEW@"),
    ]
    assert [link.kind for link in actual.descents] == ["step", "step"]
    assert [item.portraits for item in actual.media] == [
        (Portrait("@K1@"),),
        (Portrait("@K1@", FACE), Portrait("@NEW@")),
    ]


def test_version_7_original_is_kept_line_for_line(path):
    head = "1 GEDC|2 VERS 7.0|1 SCHMA|2 TAG _DATE https://a.invalid/date"
    text = build_gedcom("0 @A@ INDI|1 NOTE  a@@b |2 CONT|2 CONT @@c|1 _X|2 _Y @VOID@", head=head)
    write_gedzip(path, Gedcom([], {}, []), text.encode())
    assert read_lines(path) == text.replace("\n", "|")


def test_second_export_updates_the_picture_of_the_first(path, picture, tmp_path):
    people = [create_person(key) for key in ("@A@", "@B@", "@C@", "@D@")]
    kept = Portrait("@D@", Crop(200, 0, 9, 9))
    portraits = Portrait("@A@", FACE), Portrait("@C@", Crop(90, 0, 9, 9)), kept
    write_gedzip(path, Gedcom(people, {}, [], [], [Media(picture, portraits, parse_date("1920"))]))
    corrected = Portrait("@B@", FACE), Portrait("@C@", Crop(91, 0, 9, 9))
    tree = Gedcom(people, {}, [], [], [Media(picture, corrected, parse_date("1930"))])
    write_gedzip(second_path := tmp_path / "second.gdz", tree, path)
    (media,) = read_gedcom(second_path).media
    assert (media.portraits, media.date.text) == ((*corrected, kept), "1930")
    assert read_media(second_path, media.file) == b"picture"


def test_unreadable_picture_is_omitted_with_a_warning(path, picture):
    media = [Media(f"{picture}.missing", (Portrait("@A@"),)), Media(picture)]
    (warning,) = write_gedzip(path, Gedcom([create_person("@A@")], {}, [], [], media)).warnings
    assert ".missing cannot be read" in warning
    assert len(read_gedcom(path).media) == 1


def test_invalid_arguments_are_rejected(path, picture):
    tree = Gedcom([create_person("@A@")], {}, [], [], [Media(picture, (Portrait("@B@"),))])
    with pytest.raises(SettingError, match="would be overwritten"):
        write_gedzip(picture, tree)
    with pytest.raises(SettingError, match="the id @B@"):
        write_gedzip(path, tree)
    assert not path.exists()
