"""Classifying a child's links to families, so that at most one father and mother are by birth."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache

from kinlens.io.gedcom_lines import Node

PARENT_TAGS = {"HUSB": "_FREL", "WIFE": "_MREL"}
BIRTH_PEDIGREES = ("birth", "natural", "biological")

type Couples = Mapping[str, tuple[str | None, ...]]


class Certainty(IntEnum):
    """How a link is known to be by birth."""

    PARTNER_ADOPTED = 0  # only the other partner adopted
    DEFAULT = 1  # no kind is stated
    STATED = 2


@dataclass(frozen=True, slots=True)
class ChildLink:
    """A child's link to one side of a family. The parent on that side may be unknown."""

    child: str
    family: str
    side: int
    kind: str  # "birth", or why not: "adopted", "foster", "step", "disproven", "uncertain"...


@dataclass(frozen=True, slots=True)
class LinkFacts:
    """What one FAMC line, CHIL line or adoption event states. Empty text states nothing."""

    side_kinds: tuple[str, ...] = ("", "")
    pedigree: str = ""
    adopter: str = ""  # HUSB, WIFE or BOTH
    is_disproven: bool = False


_create_facts = lru_cache(maxsize=256)(LinkFacts)  # a large tree has few distinct values


def read_link_facts(link: Node) -> LinkFacts:
    """Read a FAMC or CHIL line."""
    if not link.children:
        return _create_facts()

    def get_kind(tag: str) -> str:
        kind = " ".join(link.get_text(tag).lower().split())
        return "" if kind == "unknown" else kind

    pedigree = get_kind("PEDI")
    if pedigree == "other":
        phrase = link.find_all("PEDI")[0].get_text("PHRASE").lower()
        pedigree = phrase if phrase and phrase not in BIRTH_PEDIGREES else pedigree
    side_kinds = tuple(map(get_kind, PARENT_TAGS.values()))
    return _create_facts(side_kinds, pedigree, "", get_kind("STAT") == "disproven")


def read_child_facts(person: Node) -> Iterator[tuple[str, LinkFacts]]:
    """Yield the family and facts of each link. An adoption that names no family has family ''."""
    for link in person.find_all("FAMC"):
        if link.pointer:
            yield sys.intern(link.pointer), read_link_facts(link)
    for event in person.find_all("BIRT", "ADOP"):
        links = [link for link in event.find_all("FAMC") if link.pointer]
        if event.tag == "ADOP" and not links:
            yield "", _create_facts()
        for link in links:
            adopter = link.get_text("ADOP").upper()
            if event.tag == "BIRT":
                yield link.pointer, _create_facts(pedigree="birth")
            else:
                yield (
                    link.pointer,
                    _create_facts(adopter=adopter if adopter in PARENT_TAGS else "BOTH"),
                )


def classify_links(
    child: str,
    statements: Sequence[tuple[str, LinkFacts]],
    couples: Couples,
    sexes: Mapping[str, str | None],
) -> list[ChildLink]:
    """Classify both sides of each family in `statements`, which are in order of preference."""
    facts: dict[str, list[LinkFacts]] = {}
    for family, statement in statements:
        if family in couples:
            facts.setdefault(family, []).append(statement)
    has_open_adoption = any(not family for family, _ in statements)
    kinds: dict[tuple[str, int], str] = {}
    certainties: dict[tuple[str, int], Certainty] = {}
    for family in facts:
        for side in (0, 1):
            result = _classify_side(facts[family], side, has_open_adoption)
            if isinstance(result, Certainty) and couples[family][side] != child:
                certainties[family, side] = result
            is_step = result is Certainty.PARTNER_ADOPTED
            kinds[family, side] = (
                result if isinstance(result, str) else "step" if is_step else "uncertain"
            )
    selected = _select_birth_links(certainties, couples, sexes)
    parents = {couples[family][side] for family, side in selected} - {None}
    for family, side in certainties:
        if (family, side) in selected:
            kinds[family, side] = "birth"
        elif couples[family][side] in parents:
            kinds[family, side] = "duplicate"
    return [ChildLink(child, family, side, kind) for (family, side), kind in kinds.items()]


def _classify_side(facts: list[LinkFacts], side: int, has_open_adoption: bool) -> str | Certainty:
    """Return the kind of a link that is not by birth, or else its certainty."""
    side_kind = pedigree = ""
    adopters = set()
    for fact in facts:
        if fact.is_disproven:
            return "disproven"
        side_kind, pedigree = side_kind or fact.side_kinds[side], pedigree or fact.pedigree
        adopters.add(fact.adopter)
    if "BOTH" in adopters or ("HUSB", "WIFE")[side] in adopters:
        return "adopted"
    if (side_kind or pedigree) in BIRTH_PEDIGREES:
        return Certainty.STATED
    if any(adopters) and not side_kind and pedigree in ("", "adopted"):
        return Certainty.PARTNER_ADOPTED
    return side_kind or pedigree or ("perhaps adopted" if has_open_adoption else Certainty.DEFAULT)


def _select_birth_links(
    certainties: dict[tuple[str, int], Certainty], couples: Couples, sexes: Mapping[str, str | None]
) -> list[tuple[str, int]]:
    """Select the most certain link of each side. Of equals, GEDCOM prefers the first."""
    selected = []
    for side in (0, 1):
        if not (links := [link for link in certainties if link[1] == side]):
            continue
        best = max(links, key=certainties.__getitem__)
        if not couples[best[0]][side]:  # each parent may have been entered in a family of their own
            partners = None, couples[best[0]][1 - side]
            for link in links:
                couple = couples[link[0]]
                is_compatible = couple[1 - side] in partners or not partners[1]
                if couple[side] and is_compatible and certainties[link] == certainties[best]:
                    best = link
                    break
        selected.append(best)
    parents = [couples[family][side] or "" for family, side in selected]
    if len(parents) == 2 and parents[0] and parents[0] == parents[1]:
        return selected[:1]
    if len(parents) == 2 and sexes.get(parents[0]) and sexes[parents[0]] == sexes.get(parents[1]):
        lowest = min(certainties[link] for link in selected)
        return [link for link in selected if certainties[link] > lowest]
    return selected
