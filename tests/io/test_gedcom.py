import tracemalloc
import zipfile
from contextlib import suppress

import pytest
from album_fixtures import build_gedcom
from hypothesis import given, settings
from hypothesis import strategies as st

from kinlens.errors import DataError, KinlensError, LimitError, SettingError
from kinlens.io import gedcom_lines
from kinlens.io.dates import format_date_range
from kinlens.io.gedcom import read_gedcom
from kinlens.io.gedcom_media import Crop, Portrait, read_media

RECORD = "0 @I1@ INDI|1 NAME Åse /Sjöström/"
VERSION_7 = "1 GEDC|2 VERS 7.0"
ANSEL_RECORD = "0 @I1@ INDI|1 NAME \xeaAse /Sj\xe8ostr\xe8om/"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "tree.ged"


@pytest.fixture
def read_records(path):
    def read(*records, **options):
        path.write_text(build_gedcom(*records, **options), "utf-8")
        return read_gedcom(path)

    return read


def write_archive(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        (build_gedcom(RECORD).encode(), None),
        (build_gedcom(RECORD, head=VERSION_7).encode("utf-8-sig"), None),
        (build_gedcom(RECORD, head="1 CHAR UNICODE").encode("utf-16"), None),
        (build_gedcom(RECORD, head="1 CHAR UNICODE").encode("utf-16-be"), None),
        (build_gedcom(RECORD, head="1 CHAR UTF-16").encode(), None),
        (build_gedcom(RECORD, head="1 CHAR ANSI").encode("cp1252"), None),
        (build_gedcom(RECORD, head="1 CHAR IBMPC").encode("cp437"), None),
        (
            build_gedcom(RECORD, head="1 CHAR MACINTOSH").replace("\n", "\r").encode("mac-roman"),
            None,
        ),
        (build_gedcom(ANSEL_RECORD, head="1 CHAR ANSEL").encode("latin-1"), None),
        (build_gedcom(RECORD, "1 NOTE a|raw|2 CONT b").replace("\n", "\r\n\r\n  ").encode(), None),
        (build_gedcom(RECORD).encode().replace(b"\xc3\x85", b"\xc3\n2 CONC \x85"), None),
        (build_gedcom(RECORD, "1 NOTE it's").encode().replace(b"'", b"\x92"), None),
        (build_gedcom(RECORD).encode().replace("Å".encode(), b"\xc5"), None),
        (
            build_gedcom(RECORD, "1 NOTE '", head="1 CHAR ANSI")
            .encode("cp1252")
            .replace(b"'", b"\x81"),
            None,
        ),
        (build_gedcom(RECORD).encode() + b"\x1a\0\0", None),
        (build_gedcom(RECORD, head="1 CHAR ANSEL").encode(), "is UTF-8"),
        (build_gedcom(RECORD).encode()[:-7], "cut short"),
    ],
)
def test_encoding_is_detected(path, content, warning):
    path.write_bytes(content)
    tree = read_gedcom(path)
    assert tree.people[0].name == "Åse Sjöström"
    assert warning in tree.warnings[0] if warning else not tree.warnings


def test_stray_byte_in_ascii_tree_is_accepted(path):
    path.write_bytes(build_gedcom("0 @I1@ INDI|1 NAME Ann|1 NOTE café").encode("cp1252"))
    assert read_gedcom(path).people[0].name == "Ann"


def test_names_in_undeclared_code_page_require_encoding(path):
    path.write_bytes(build_gedcom("0 @I1@ INDI|1 NAME Иван /Петров/").encode("cp1251"))
    with pytest.raises(DataError, match="not valid utf-8") as error:
        read_gedcom(path)
    assert error.value.parameter == "encoding"
    assert read_gedcom(path, "cp1251").people[0].name == "Иван Петров"
    with pytest.raises(SettingError, match="encoding must"):
        read_gedcom(path, "hex")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Name,Born", "not a GEDCOM file"),
        (build_gedcom(), "no people"),
        (build_gedcom(RECORD, RECORD), "same id, @I1@"),
        ("PK\x03\x04 truncated", "damaged"),
    ],
)
def test_invalid_file_is_rejected(path, content, message):
    path.write_text(content, "utf-8")
    with pytest.raises(DataError, match=message):
        read_gedcom(path)


@pytest.mark.parametrize("key", ["@_1@", "@I 1@", "@i-1.a@", "@Å1@", "@1@"])
def test_unusual_id_keeps_its_own_data(read_records, key):
    tree = read_records(
        "0 @A@ INDI|1 NAME A", f"0 {key} INDI|1 NAME B|1 SEX F", f"0 @F@ FAM|1 WIFE {key}"
    )
    assert [(p.id, p.name, p.sex) for p in tree.people] == [("@A@", "A", None), (key, "B", "F")]
    assert tree.couples == {"@F@": (None, key)}


def test_record_without_id_is_read(read_records):
    tree = read_records("0 INDI|1 NAME A", "0 INDI|1 NAME B", head=VERSION_7)
    assert len({person.id for person in tree.people}) == 2


@pytest.mark.parametrize(
    "line",
    ["text", "0 children lived", "1 MAY 1900 he left", "1 name changed", "12 sons", "1 sex m"],
)
def test_raw_line_break_stays_in_its_note(read_records, line):
    (person,) = read_records(f"0 @I@ INDI|1 BIRT|2 NOTE a|{line}|2 DATE 1900|1 NAME Ann").people
    assert (person.name, person.other_names, person.sex, person.born.text) == (
        "Ann",
        (),
        None,
        "1900",
    )


@pytest.mark.parametrize(
    ("lines", "names"),
    [
        ("1 NAME John /Smith/, Jr.", "John Smith, Jr.|John Smith"),
        ("1 NAME John/Smith/", "John Smith"),
        ("1 NAME /王/小明", "王小明|王 小明|小明 王"),
        ("1 NAME /Kovács/ János", "Kovács János|János Kovács"),
        ("1 NAME //|2 GIVN Ann|2 SURN Lee", "Ann Lee"),
        ("1 NAME|2 GIVN Jan|2 SPFX van|2 SURN Dijk", "Jan van Dijk"),
        ("1 NAME Dr. Ann /Lee/|2 GIVN Ann", "Dr. Ann Lee|Ann Lee"),
        ("1 NAME Ann /Le|2 CONC e/", "Ann Lee"),
        ("1 NAME Ann /Lee/|2 _MARNM Cole", "Ann Lee|Ann Cole"),
        ("1 NAME Ann /Lee/|2 _MARNM Ann /Cole/|2 _MARNM Ann Day", "Ann Lee|Ann Cole|Ann Day"),
        ("1 NAME Ann /Lee/|1 NAME /Cole/|2 TYPE married", "Ann Lee|Ann Cole"),
        ("1 NAME Ann /Lee/|1 NAME Nan /Cole/|1 ALIA @I2@", "Ann Lee|Nan Cole"),
        ("1 NAME Ann /Lee/|2 NICK Nan|2 _AKA Annie Lee", "Ann Lee|Nan Lee|Annie Lee"),
        ('1 NAME John "Jack" /Lee/', 'John "Jack" Lee|John Lee|Jack Lee'),
        ("1 NAME Иван /Петров/|2 TRAN Ivan /Petrov/|3 LANG en", "Иван Петров|Ivan Petrov"),
        ("1 NAME //|1 NAME @P.N. /Lee/", "Lee"),
        ("1 NAME //", "Unnamed @I@"),
    ],
)
def test_every_name_form_is_read(read_records, lines, names):
    (person,) = read_records(f"0 @I@ INDI|{lines}").people
    assert "|".join([person.name, *person.other_names]) == names


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("1 BIRT 1950", "1950"),
        ("1 BIRT Y|2 DATE 1 JAN 1970", "1 January 1970"),
        ("1 BIRT|2 DATE|3 PHRASE vor 1930", "1930 or earlier"),
        ("1 BIRT|2 DATE 1900s", "1900 to 1999"),
        ("1 BIRT|2 SOUR @S@|3 DATA|4 DATE 1999", "unknown"),
        ("1 CHR|2 DATE 1900", "1880 to 1900"),
        ("1 BIRT|2 DATE 2 MAY 1900|1 DEAT|2 DATE 2 MAY 1900", "2 May 1900"),
    ],
)
def test_birth_date_is_read(read_records, lines, expected):
    tree = read_records(f"0 @I@ INDI|{lines}")
    assert (format_date_range(tree.people[0].born), tree.warnings) == (expected, [])


def test_unusable_dates_are_unknown_and_counted(read_records):
    texts = ["(aged 102)", "5660", "spring", "1900 census"]
    tree = read_records(
        *(f"0 @I{index}@ INDI|1 NAME Ann|1 DEAT|2 DATE {text}" for index, text in enumerate(texts)),
        "0 @X@ INDI|1 NAME Bo|1 BIRT|2 DATE 1950|1 DEAT|2 DATE 1905",
    )
    assert {format_date_range(person.died) for person in tree.people} == {"unknown"}
    assert "unknown: 4 (`(aged 102)` for Ann; " in tree.warnings[0]
    assert "unknown: 1 (Bo)" in tree.warnings[1]


FAMILIES = (
    *(f"0 @H{number}@ INDI|1 SEX M|0 @W{number}@ INDI|1 SEX F" for number in (1, 2)),
    "0 @F@ FAM|1 HUSB @H1@|1 WIFE @W1@|0 @G@ FAM|1 HUSB @H2@|1 WIFE @W2@",
    "0 @REMARRIED@ FAM|1 HUSB @H1@|1 WIFE @W2@|0 @MEN@ FAM|1 HUSB @H1@|1 WIFE @H2@",
    "0 @MOTHER@ FAM|1 WIFE @W1@|0 @FATHER@ FAM|1 HUSB @H1@",
)


@pytest.mark.parametrize(
    ("links", "kinds"),
    [
        ("1 FAMC @F@|1 FAMC @G@|2 PEDI ADOPTED", "birth birth adopted adopted"),
        ("1 FAMC @F@|2 PEDI foster|1 FAMC @G@|2 PEDI BIRTH", "foster foster birth birth"),
        ("1 FAMC @F@|2 PEDI adopted|1 ADOP|2 FAMC @F@|3 ADOP HUSB", "adopted birth"),
        ("1 FAMC @F@|1 ADOP|2 FAMC @F@", "adopted adopted"),
        ("1 FAMC @F@|1 ADOP Y", "perhaps adopted perhaps adopted"),
        ("1 FAMC @F@|2 _FREL Step|2 _MREL Natural", "step birth"),
        ("1 FAMC @F@|2 STAT DISPROVEN|1 FAMC @VOID@", "disproven disproven"),
        ("1 FAMC @F@|2 PEDI foster|2 _FREL Unknown", "foster foster"),
        ("1 FAMC @F@|2 PEDI OTHER|3 PHRASE Guardian", "guardian guardian"),
        (
            "1 FAMC @F@|2 PEDI birth|1 FAMC @G@|1 ADOP|2 FAMC @G@|3 ADOP WIFE",
            "birth birth step adopted",
        ),
        ("1 FAMC @G@|1 FAMC @F@|1 ADOP|2 FAMC @G@|3 ADOP WIFE", "step adopted birth birth"),
        ("1 FAMC @F@|1 FAMC @G@", "birth birth uncertain uncertain"),
        ("1 FAMC @F@|1 FAMC @G@|2 PEDI birth", "uncertain uncertain birth birth"),
        ("1 FAMC @F@|1 FAMC @G@|1 BIRT|2 FAMC @G@", "uncertain uncertain birth birth"),
        ("1 FAMC @F@|1 FAMC @REMARRIED@", "birth birth duplicate uncertain"),
        ("1 FAMC @MOTHER@|1 FAMC @FATHER@", "uncertain birth birth uncertain"),
        ("1 FAMC @MOTHER@|1 FAMC @G@", "birth birth uncertain uncertain"),
        ("1 FAMC @MEN@", "uncertain uncertain"),
        ("1 FAMC @MEN@|2 _FREL Natural", "birth uncertain"),
        ("1 FAMC @F@|0 @X@ FAM|1 HUSB @H2@|1 CHIL @C@|2 _FREL Step", "birth birth step uncertain"),
        ("0 @X@ FAM|1 HUSB @C@|1 CHIL @C@", "uncertain birth"),
    ],
)
def test_child_has_at_most_one_birth_father_and_mother(read_records, links, kinds):
    tree = read_records(f"0 @C@ INDI|{links}", *FAMILIES)
    assert " ".join(link.kind for link in tree.descents) == kinds


def test_competing_parents_are_counted(read_records):
    (warning,) = read_records("0 @C@ INDI|1 NAME Ann|1 FAMC @F@|1 FAMC @G@", *FAMILIES).warnings
    assert warning.endswith("at most one counts: 1 (Ann).")


def test_version_5_pictures_are_read(read_records, path):
    tree = read_records(
        r"0 @A@ INDI|1 OBJE|2 FILE C:\Users\ann\photos\100%25.jpg|3 FORM jpg|2 TITL Ann|1 OBJE @M@",
        "1 OBJE|2 FORM pdf|2 FILE will.pdf|1 OBJE @MISSING@",
        "0 @B@ INDI|1 OBJE @M@|0 @M@ OBJE|1 FILE https://a.invalid/1|2 FORM jpg|1 _DATE 1920s",
    )
    inline, shared = tree.media
    assert (inline.title, inline.portraits) == ("Ann", (Portrait("@A@"),))
    assert (shared.date.text, shared.portraits) == ("1920s", (Portrait("@A@"), Portrait("@B@")))
    with pytest.raises(DataError, match="was not found"):
        read_media(path, inline.file)
    (path.parent / "photos").mkdir()
    (path.parent / "photos/100%25.jpg").write_bytes(b"picture")
    assert read_media(path, inline.file) == b"picture"
    with pytest.raises(DataError, match="downloads no pictures"):
        read_media(path, shared.file)


@pytest.mark.parametrize("name", ["gedcom.ged", "export/Family.GED"])
def test_gedzip_pictures_and_crops_are_read(path, name):
    text = build_gedcom(
        RECORD,
        "1 OBJE @M@|2 CROP|3 TOP 2|3 LEFT 1|3 WIDTH 30|1 OBJE @M@|2 CROP|3 TOP -1",
        "0 @M@ OBJE|1 FILE a.mp3|2 FORM audio/mpeg|1 FILE media/%C3%85%20a.jpg|2 FORM image/jpeg",
        head=VERSION_7,
    )
    directory = "export/" * name.startswith("export")
    write_archive(path, {name: text, f"{directory}media/Å a.jpg": b"picture"})
    tree = read_gedcom(path)
    assert tree.media[0].portraits == (Portrait("@I1@", Crop(1, 2, 30, None)),)
    assert "CROP is malformed: 1" in tree.warnings[0]
    assert read_media(path, tree.media[0].file) == b"picture"


def test_size_limit_applies_to_uncompressed_tree(path, monkeypatch):
    monkeypatch.setattr(gedcom_lines, "MAX_BYTES", 1000)
    write_archive(path, {"gedcom.ged": build_gedcom(RECORD, "1 NOTE " + "a" * 1000)})
    with pytest.raises(LimitError, match="larger than"):
        read_gedcom(path)


def test_memory_does_not_grow_with_discarded_records(path):
    notes = (f"0 @N{index}@ NOTE {'a' * 10_000}" for index in range(1000))
    path.write_text(build_gedcom(RECORD, *notes), "utf-8")
    tracemalloc.start()
    read_gedcom(path)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 0.7 * path.stat().st_size


@settings(derandomize=True, max_examples=100, deadline=None)
@given(
    st.lists(st.tuples(st.integers(0, 999), st.integers(0, 9), st.binary(max_size=3)), max_size=5),
    st.booleans(),
)
def test_mutated_file_raises_only_kinlens_errors(tmp_path_factory, edits, is_archive):
    path = tmp_path_factory.getbasetemp() / "mutated.ged"
    content = build_gedcom(
        RECORD,
        "1 OBJE|2 FILE a.jpg|2 CROP|3 TOP 1",
        "1 BIRT|2 DATE ABT 3 MAY 1850|1 FAMC @F@|2 PEDI birth|0 @F@ FAM|1 WIFE @I1@",
    ).encode()
    if is_archive:
        write_archive(path, {"gedcom.ged": content})
        content = path.read_bytes()
    for index, length, inserted in edits:
        start = index % len(content)
        content = content[:start] + inserted + content[start + length :]
    path.write_bytes(content)
    with suppress(KinlensError):
        assert read_gedcom(path).people
