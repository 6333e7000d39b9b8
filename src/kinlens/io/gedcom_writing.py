"""GEDCOM 7 structures for kinlens's people, links and dates, and their serialization."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import astuple

from kinlens.io.dates import DateRange, format_bounds, parse_date
from kinlens.io.gedcom import BAPTISM_PREFIX, OUTSIDER_TAG, Individual
from kinlens.io.gedcom_lines import Node
from kinlens.io.gedcom_links import PARENT_TAGS
from kinlens.io.gedcom_media import CROP_TAGS, NAME_TAG, PERSON_ID_TAG, Portrait
from kinlens.io.gedcom_names import LITERAL_SLASH
from kinlens.io.regions import normalize_name

PEDIGREES = ("ADOPTED", "BIRTH", "FOSTER", "SEALING")
BANNED_CHARACTERS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_DATE = (
    r"(?:(?:(?:GREGORIAN|JULIAN) )?"
    r"(?:(?:\d\d? )?(?:JAN|FEB|MAR|APR|MAY|JUN|JUL|AUG|SEP|OCT|NOV|DEC) )?\d+(?: BCE)?"
    r"|(?:HEBREW|FRENCH_R) (?:(?:\d\d? )?[A-Z]{3,4} )?\d+)"
)
DATE_VALUE_PATTERN = re.compile(
    rf"(?:(?:ABT|CAL|EST|BEF|AFT|FROM|TO) )?{_DATE}"
    rf"|BET {_DATE} AND {_DATE}|FROM {_DATE} TO {_DATE}",
    re.ASCII,
)


def create_text_node(tag: str, text: str, *children: Node) -> Node:
    """Escape `text`, so that none of its lines can be read as a pointer."""
    return Node(tag, re.sub(r"(?m)^@", "@@", re.sub(r"\r\n?", "\n", text)), list(children))


def create_date_node(tag: str, date: DateRange) -> Node:
    """Write the range as a standard date, with the user's spelling as its PHRASE."""
    text = date.text or ""
    value = re.sub(r"@#D([A-Z]+)( R)?@ ?", lambda m: f"{m[1]}{'_R' * bool(m[2])} ", text.upper())
    parsed = DATE_VALUE_PATTERN.fullmatch(value) and parse_date(value)
    if not parsed or not parsed.has_same_bounds(date):
        first, last = (
            re.sub(r"[A-Z][a-z]+", lambda month: month[0][:3].upper(), bound)
            for bound in format_bounds(date)
        )
        if first and last:
            value = first if first == last else f"BET {first} AND {last}"
        else:
            value = f"AFT {first}" if first else f"BEF {last}" if last else ""
    return Node(tag, value, [create_text_node("PHRASE", text)] if text not in ("", value) else [])


def create_person_record(person: Individual) -> Node:
    names = [person.name] * (person.name != f"Unnamed {person.id}") + list(person.other_names)
    texts = (normalize_name(name).replace("/", LITERAL_SLASH) for name in names)
    children = [create_text_node("NAME", text) for text in texts if text]
    if person.sex:
        children.append(Node("SEX", person.sex))
    birth = "BIRT", person.born
    if (text := person.born.text or "").startswith(BAPTISM_PREFIX):
        baptism = parse_date(text.removeprefix(BAPTISM_PREFIX), prefer_century=True)
        birth = ("CHR", baptism) if baptism else birth
    for tag, date in (birth, ("DEAT", person.died)):
        if date != DateRange():
            children.append(Node(tag, "", [create_date_node("DATE", date)]))
    return Node("INDI", "", children + [Node(OUTSIDER_TAG, "Y")] * person.is_outsider)


def create_child_link(family_id: str, kinds: Mapping[int, str]) -> Node:
    """`kinds` maps each side of the family to the kind of the child's link."""
    sides = [kinds.get(side, "uncertain") for side in (0, 1)]
    if sides[0] != sides[1]:  # the standard has one kind for both parents
        pedigree = Node("PEDI", "OTHER", [create_text_node("PHRASE", " and ".join(sides))])
        extensions = map(create_text_node, PARENT_TAGS.values(), sides, strict=True)
        return Node("FAMC", family_id, [pedigree, *extensions])
    if sides[0] == "disproven":
        return Node("FAMC", family_id, [Node("STAT", "DISPROVEN")])
    return Node("FAMC", family_id, [create_enumeration_node("PEDI", sides[0], PEDIGREES)])


def create_enumeration_node(tag: str, text: str, values: Iterable[str]) -> Node:
    if text.upper() in (*values, "OTHER"):
        return Node(tag, text.upper())
    return Node(tag, "OTHER", [create_text_node("PHRASE", text)])


def create_media_link(media_id: str, portrait: Portrait) -> Node:
    if not (crop := portrait.crop):
        return Node("OBJE", media_id)
    values = zip(CROP_TAGS, astuple(crop), strict=True)
    edges = [Node(tag, str(round(value))) for tag, value in values if value is not None]
    texts = {NAME_TAG: portrait.name, PERSON_ID_TAG: portrait.person_id}
    extensions = [create_text_node(tag, text) for tag, text in texts.items() if text]
    return Node("OBJE", media_id, [Node("CROP", "", edges), *extensions])


def format_lines(node: Node, level: int = 0) -> Iterator[str]:
    first, *rest = BANNED_CHARACTERS.sub(" ", node.value).split("\n")
    yield (
        " ".join(filter(None, (str(level), node.id if level == 0 else "", node.tag, first))) + "\n"
    )
    for line in rest:
        yield f"{level + 1} CONT {line}\n" if line else f"{level + 1} CONT\n"
    for child in node.children:
        yield from format_lines(child, level + 1)
