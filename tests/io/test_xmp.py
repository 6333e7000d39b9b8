from dataclasses import replace

import pytest
from album_fixtures import build_xmp

from kinlens.io.dates import DateRange, parse_date
from kinlens.io.regions import Region
from kinlens.io.xmp import read_xmp, update_xmp

SIZE = 400, 200
FATHER = Region("John Smith", (0.125, 0.25, 0.375, 0.5), "a1", "@I1@")
SON = Region("John Smith", (0.5, 0.25, 0.75, 0.5), "b2")
IPTC = 'xmlns:i="http://iptc.org/std/Iptc4xmpExt/2008-02-29/"'
HUMAN_TYPE = (
    '<i:rCtype><rdf:Bag><rdf:li rdf:parseType="Resource"><i:Name>Human</i:Name>'
    '<x:Identifier xmlns:x="http://ns.adobe.com/xap/1.0/"><rdf:Bag><rdf:li>'
    "http://cv.iptc.org/newscodes/imageregiontype/human</rdf:li></rdf:Bag></x:Identifier>"
    "</rdf:li></rdf:Bag></i:rCtype>"
)
IPTC_NAME = (
    '<i:Name><rdf:Alt><rdf:li xml:lang="x-default">Ann</rdf:li>'
    '<rdf:li xml:lang="sv">Anna</rdf:li></rdf:Alt></i:Name>'
)
IPTC_PERSON = "<i:PersonInImage><rdf:Bag><rdf:li>Ann</rdf:li></rdf:Bag></i:PersonInImage>"
RECTANGLE = '<i:RegionBoundary i:rbUnit="relative" i:rbX=".25" i:rbY=".25" i:rbW=".25" i:rbH=".5"/>'
BOX = 0.25, 0.25, 0.5, 0.75


def build_bag(tag, namespace, *items):
    items = "".join(f"<rdf:li>{item}</rdf:li>" for item in items)
    return f'<k:{tag} xmlns:k="{namespace}"><rdf:Bag>{items}</rdf:Bag></k:{tag}>'


def build_iptc_region(fields):
    item = f'<rdf:li rdf:parseType="Resource">{fields}</rdf:li>'
    return build_xmp(extra=f"<i:ImageRegion {IPTC}><rdf:Bag>{item}</rdf:Bag></i:ImageRegion>")


def build_acdsee_region(assignment):
    return build_xmp(
        extra='<s:Regions xmlns:s="http://ns.acdsee.com/regions/" rdf:parseType="Resource" '
        'xmlns:t="http://ns.acdsee.com/sType/Area#"><s:RegionList><rdf:Bag><rdf:li>'
        f'<rdf:Description s:Name="Ann" s:Type="Face" s:NameAssignType="{assignment}">'
        '<s:ALGArea t:x=".4" t:y=".5" t:w=".1" t:h=".2"/>'
        '<s:DLYArea t:x=".375" t:y=".5" t:w=".25" t:h=".5"/>'
        "</rdf:Description></rdf:li></rdf:Bag></s:RegionList></s:Regions>"
    )


def test_person_id_and_tree_id_round_trip():
    content = update_xmp(None, [FATHER, SON], SIZE, "a.xmp")
    assert read_xmp(content, "a.xmp").regions == [FATHER, SON]
    assert update_xmp(content, [FATHER, SON], SIZE, "a.xmp") is None
    unlinked = replace(FATHER, tree_id=None)
    assert read_xmp(update_xmp(content, [unlinked], SIZE, ""), "").regions == [unlinked, SON]


def test_moved_face_leaves_no_region_at_its_old_position():
    moved = replace(FATHER, box=(0.125, 0.625, 0.375, 0.875))
    content = update_xmp(update_xmp(None, [FATHER, SON], SIZE, ""), [moved], SIZE, "")
    assert read_xmp(content, "").regions == [SON, moved]


def test_ids_are_ignored_after_external_rename():
    content = update_xmp(None, [FATHER], SIZE, "a.xmp").replace(b"John", b"Jack", 1)
    assert read_xmp(content, "a.xmp").regions == [Region("Jack Smith", FATHER.box)]


@pytest.mark.parametrize(
    "content",
    [
        build_acdsee_region("manual"),
        build_iptc_region(RECTANGLE + IPTC_PERSON),
        build_iptc_region(RECTANGLE + HUMAN_TYPE + IPTC_NAME),
        build_iptc_region(
            f'<i:RegionBoundary i:rbUnit="pixel" i:rbX="150" i:rbY="100" i:rbRx="50"/>{IPTC_PERSON}'
        ),
        build_iptc_region(
            f'<i:RegionBoundary i:rbX=".375" i:rbY=".5" i:rbRx=".125"/>{IPTC_PERSON}'
        ),
        build_iptc_region(
            '<i:RegionBoundary rdf:parseType="Resource"><i:rbVertices><rdf:Seq>'
            '<rdf:li i:rbX=".25" i:rbY=".25"/><rdf:li i:rbX=".5" i:rbY=".5"/>'
            '<rdf:li i:rbX=".3" i:rbY=".75"/></rdf:Seq></i:rbVertices></i:RegionBoundary>'
            + IPTC_PERSON
        ),
    ],
    ids=["acdsee", "rectangle", "typed", "pixel circle", "relative circle", "polygon"],
)
def test_acdsee_and_iptc_regions_are_read_renamed_and_removed(content):
    assert [(r.name, r.box) for r in read_xmp(content, "", SIZE).regions] == [("Ann", BOX)]
    renamed = update_xmp(content, [Region("Bea", BOX)], SIZE, "")
    assert read_xmp(renamed, "", SIZE).regions == [Region("Bea", BOX)]
    assert b">Ann<" not in renamed
    assert b'"Ann"' not in renamed
    assert b"Bea" not in update_xmp(renamed, [Region("", BOX)], SIZE, "")


@pytest.mark.parametrize(
    "content",
    [
        build_acdsee_region("denied"),
        build_iptc_region(RECTANGLE + IPTC_NAME),  # not a person
        build_iptc_region(RECTANGLE + HUMAN_TYPE),
        build_xmp(("Ignored", 0.5, 0.5, 0.2, 0.2), ("Ann", "nan", 0.5, 0.2, 0.2)),
    ],
    ids=["denied", "untyped", "unnamed", "placeholder"],
)
def test_region_without_a_persons_name_is_skipped(content):
    packet = read_xmp(content, "", SIZE)
    assert (packet.regions, packet.names) == ([], [])


@pytest.mark.parametrize(
    "extra",
    [
        build_bag("PersonInImage", "http://iptc.org/std/Iptc4xmpExt/2008-02-29/", "Ann", "Unknown"),
        build_bag("TagsList", "http://www.digikam.org/ns/1.0/", "People/Ann", "Places/Oslo"),
        build_bag("subject", "http://purl.org/dc/elements/1.1/", "Personen/Ann", "People", "Bob"),
        build_bag(
            "hierarchicalSubject",
            "http://ns.adobe.com/lightroom/1.0/",
            *("People|Family", "People|Family|Ann"),
        ),
    ],
)
def test_names_without_regions_are_listed(extra):
    assert read_xmp(build_xmp(extra=extra), "").names == ["Ann"]


def test_no_nameless_region_precedes_a_named_one():
    content = build_xmp(("", 0.1, 0.1, 0.1, 0.1), ("Ann", 0.375, 0.5, 0.25, 0.5))
    updated = update_xmp(content, [Region("", BOX), SON], SIZE, "")
    assert b"Ann" not in updated
    assert updated.count(b'Type="Face"') == 1
    assert updated.index(b"John Smith") < updated.index(b'Name=""')
    assert update_xmp(updated, [Region("", BOX), SON], SIZE, "") is None


@pytest.mark.parametrize(
    ("text", "date_created"),
    [
        ("17 May 1923", "1923-05-17"),
        ("1923-12", "1923-12"),
        ("1923", "1923"),
        ("1 January 1970", "1970-01-01"),
        ("1920s", "1924"),
        ("about 1900", "1900"),
        ("before 1930", "1930"),
        ("after 1910", "1910"),
        (None, "2019-05-05"),
    ],
)
def test_user_date_round_trips_and_its_removal_restores_the_earlier_one(text, date_created):
    date = parse_date(text) if text else DateRange()
    original = build_xmp(extra="<photoshop:DateCreated>2019-05-05</photoshop:DateCreated>")
    content = update_xmp(original, [], SIZE, "", date=parse_date("1850"))
    content = update_xmp(content, [], SIZE, "", date=date)
    assert (read_xmp(content, "").user_date, read_xmp(content, "").taken) == (date, [date_created])
    assert update_xmp(content, [], SIZE, "", date=date) is None
    assert read_xmp(update_xmp(content, [], SIZE, ""), "") == read_xmp(original, "")


def test_user_date_is_ignored_after_external_edit():
    content = update_xmp(None, [], SIZE, "", date=parse_date("1920s"))
    packet = read_xmp(content.replace(b"1924", b"1931", 1), "")
    assert (packet.user_date, packet.taken) == (None, ["1931"])
