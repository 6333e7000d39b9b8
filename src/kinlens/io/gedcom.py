"""The people, families and pictures of a GEDCOM 5.5.1 or 7 file, or of a GEDZIP."""

import sys
from collections import defaultdict
from dataclasses import dataclass, field, replace

from kinlens.errors import DataError
from kinlens.io.dates import DateRange, is_future_date, is_possible_photo_date, parse_date
from kinlens.io.files import PathLike
from kinlens.io.gedcom_lines import Node, open_gedcom
from kinlens.io.gedcom_links import (
    PARENT_TAGS,
    ChildLink,
    LinkFacts,
    classify_links,
    read_child_facts,
    read_link_facts,
)
from kinlens.io.gedcom_media import (
    Media,
    Portrait,
    decode_file_reference,
    find_picture,
    read_portrait,
)
from kinlens.io.gedcom_names import read_names

MAX_BAPTISM_AGE = 20
BAPTISM_PREFIX = "baptised "
OUTSIDER_TAG = "_KINLENS_OUTSIDER"
MAX_EXAMPLE_COUNT = 3
UNKNOWN_DATE = DateRange()
WARNINGS = {
    "date": "Dates that were not understood, and count as unknown",
    "lifespan": "People who die before their birth, whose dates count as unknown",
    "parents": "People with several possible birth fathers or mothers, of whom at most one counts",
    "crop": "Picture links that were ignored because their CROP is malformed",
}


@dataclass(frozen=True, slots=True)
class Individual:
    id: str
    name: str
    sex: str | None  # "M" or "F"
    born: DateRange
    died: DateRange
    other_names: tuple[str, ...] = ()  # married names, further NAME lines, nicknames
    is_outsider: bool = False  # an album wrote the record for a person outside its tree


@dataclass(frozen=True, slots=True)
class Gedcom:
    people: list[Individual]
    couples: dict[str, tuple[str | None, ...]]  # the two sides of each family
    descents: list[ChildLink]
    warnings: list[str] = field(default_factory=list)
    media: list[Media] = field(default_factory=list)


def read_gedcom(path: PathLike, encoding: str | None = None) -> Gedcom:
    """Read a GEDCOM file or a GEDZIP. `encoding` overrides the one that its header declares."""
    builder = _TreeBuilder(str(path))
    with open_gedcom(path, encoding) as source:
        for index, record in enumerate(source.read_records()):
            builder.add_record(record, get_record_id(record, index))
        return builder.build_tree(source.warnings)


def get_record_id(record: Node, index: int) -> str:
    """Return the record's id. Version 7 lets a record that nothing points to omit it."""
    return sys.intern(record.id or f"@_RECORD_{index}@")


def is_version_7(header: Node) -> bool:
    return any(node.get_text("VERS").startswith("7") for node in header.find_all("GEDC"))


class _TreeBuilder:
    """Keeps what kinlens uses of each record, so that the record itself can be freed."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.is_version_7 = False
        self.people: list[Individual] = []
        self.sexes: dict[str, str | None] = {}
        self.couples: dict[str, tuple[str | None, ...]] = {}
        # A link may be written from the child, from the family, or from both.
        self.child_facts: dict[str, tuple[tuple[str, LinkFacts], ...]] = {}
        self.family_facts: dict[str, list[tuple[str, LinkFacts]]] = defaultdict(list)
        self.media: dict[str, Media] = {}  # by record id, or by file for an inline OBJE
        self.portraits: dict[str, list[Portrait]] = defaultdict(list)
        self.problem_counts: dict[str, int] = defaultdict(int)
        self.problem_examples: dict[str, list[str]] = defaultdict(list)

    def add_record(self, record: Node, key: str) -> None:
        if record.tag in ("INDI", "FAM") and (key in self.sexes or key in self.couples):
            raise DataError(
                f"{self.name} has two records with the same id, {key}. Export the tree again."
            )
        match record.tag:
            case "HEAD":
                self.is_version_7 = is_version_7(record)
            case "INDI":
                self._add_person(record, key)
            case "FAM":
                self.couples[key] = tuple(
                    next((sys.intern(node.pointer) for node in record.find_all(tag)), None)
                    for tag in PARENT_TAGS
                )
                for link in record.find_all("CHIL"):
                    self.family_facts[sys.intern(link.pointer)].append((key, read_link_facts(link)))
            case "OBJE":
                self._add_media(record, key)

    def build_tree(self, warnings: list[str]) -> Gedcom:
        if not self.people:
            raise DataError(f"{self.name} lists no people.")
        for key, couple in self.couples.items():
            self.couples[key] = tuple(person if person in self.sexes else None for person in couple)
        descents = []
        for person in self.people:
            facts = [*self.child_facts.pop(person.id, ()), *self.family_facts.pop(person.id, ())]
            links = classify_links(person.id, facts, self.couples, self.sexes)
            if any(x.kind == "uncertain" and self.couples[x.family][x.side] for x in links):
                self._count_problem("parents", person.name)
            descents += links
        media = [
            replace(item, portraits=tuple(dict.fromkeys(self.portraits.pop(key, ()))))
            for key, item in self.media.items()
        ]
        self._admit_outsiders(descents)
        warnings = warnings + [
            f"{self.name}: {WARNINGS[kind]}: {count:,} ({'; '.join(self.problem_examples[kind])}"
            f"{'; ...' if count > MAX_EXAMPLE_COUNT else ''})."
            for kind, count in self.problem_counts.items()
        ]
        return Gedcom(self.people, self.couples, descents, warnings, media)

    def _admit_outsiders(self, descents: list[ChildLink]) -> None:
        """An outsider to whom another program has given a family or a date belongs to the tree."""
        if indexes := [index for index, person in enumerate(self.people) if person.is_outsider]:
            related = set[str | None]().union(*self.couples.values(), (x.child for x in descents))
            for index in indexes:
                person = self.people[index]
                if person.id in related or not person.born == person.died == UNKNOWN_DATE:
                    self.people[index] = replace(person, is_outsider=False)

    def _count_problem(self, kind: str, example: str) -> None:
        self.problem_counts[kind] += 1
        if self.problem_counts[kind] <= MAX_EXAMPLE_COUNT:
            self.problem_examples[kind].append(" ".join(example[:120].split()))

    def _add_person(self, record: Node, key: str) -> None:
        name, *other_names = read_names(record) or [f"Unnamed {key}"]
        born = self._read_event_date(record, name, "BIRT")
        died = self._read_event_date(record, name, "DEAT", "BURI", "CREM")
        if not born and (baptism := self._read_event_date(record, name, "CHR", "BAPM")):
            text = f"{BAPTISM_PREFIX}{baptism.text}"
            born = DateRange(baptism.earliest - MAX_BAPTISM_AGE, baptism.latest, text)
        if born and died and died.latest <= born.earliest - 1e-6:
            self._count_problem("lifespan", name)
            born = died = None
        sex = record.get_text("SEX").upper()[:1]
        self.sexes[key] = sex if sex in ("M", "F") else None
        dates = born or UNKNOWN_DATE, died or UNKNOWN_DATE
        is_outsider = record.get_text(OUTSIDER_TAG) == "Y"
        person = Individual(key, name, self.sexes[key], *dates, tuple(other_names), is_outsider)
        self.people.append(person)
        if facts := tuple(read_child_facts(record)):
            self.child_facts[key] = facts
        for link in record.find_all("OBJE"):
            if not (portrait := read_portrait(key, link)):
                self._count_problem("crop", name)
            elif media_key := link.pointer or self._add_media(link, ""):
                self.portraits[media_key].append(portrait)

    def _add_media(self, record: Node, key: str) -> str:
        """Return the key in `media`, or '' if `record` has no picture."""
        if not (node := find_picture(record)):
            return ""
        file = decode_file_reference(node.text, self.is_version_7)
        # The standard has no date for a picture, so programs use an extension.
        date_nodes = [*record.find_all("_DATE", "DATE"), *node.find_all("_DATE", "DATE")]
        dates = (self._read_date(date_node, file, is_photo=True) for date_node in date_nodes)
        title = node.get_text("TITL") or record.get_text("TITL")
        date = next(filter(None, dates), UNKNOWN_DATE)
        self.media.setdefault(key or file, Media(file, (), date, title, key or file))
        return key or file

    def _read_event_date(self, record: Node, name: str, *tags: str) -> DateRange | None:
        for tag in tags:
            for event in record.find_all(tag):
                # Some programs write the date on the event's own line: `1 BIRT 1950`.
                has_inline_date = any(map(str.isdecimal, event.value))
                for node in event.find_all("DATE") + [event] * has_inline_date:
                    if date := self._read_date(node, name, is_photo=False):
                        return date
        return None

    def _read_date(self, node: Node, owner: str, is_photo: bool) -> DateRange | None:
        phrase = node.get_text("PHRASE")
        if not (text := node.text or phrase) or text.lower() in ("unknown", "?"):
            return None
        date = parse_date(text, prefer_century=not is_photo)
        if not date or is_future_date(date) or (is_photo and not is_possible_photo_date(date)):
            self._count_problem("date", f"`{text[:60]}` for {owner}")
            return None
        # A phrase that means the same range is the user's own spelling.
        spelled = parse_date(phrase, prefer_century=not is_photo) if phrase else None
        return spelled if spelled and spelled.has_same_bounds(date) else date
