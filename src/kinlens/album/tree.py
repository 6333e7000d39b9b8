"""The family tree in the album: importing it, and listing it."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from kinlens.album import linking
from kinlens.album.browsing import format_conflict_warnings
from kinlens.album.database import Connection
from kinlens.album.exchange_results import TreeImport
from kinlens.album.grouping import apply_plan, plan_regrouping, refresh_stale_groups
from kinlens.album.names import compute_name_key
from kinlens.album.queries import exchange, groups, relatives, steps
from kinlens.album.results import Tree, TreePerson
from kinlens.album.tree_pictures import PictureImport, add_pictures, apply_pictures
from kinlens.core.parallel import Progress
from kinlens.io.dates import MONTH_NAMES, parse_date
from kinlens.io.files import PathLike
from kinlens.io.gedcom import BAPTISM_PREFIX, Gedcom, read_gedcom
from kinlens.io.gedcom_source import read_source
from kinlens.io.regions import normalize_name

MAX_LIFESPAN, MIN_PARENT_AGE, MAX_PARENT_AGE = 115, 12, 85  # years
MAX_LISTED_NAMES = 20
DATE_WORDS = {name[:3].upper(): name[:3] for name in MONTH_NAMES}
DATE_WORDS |= dict.fromkeys(("ABT", "CAL", "EST"), "about") | {"BEF": "before", "AFT": "after"}
DATE_WORDS |= {"BET": "between", "AND": "and", "FROM": "from", "TO": "to"}

# By relation: each person, with the kind of a link that is not by birth.
type Family = dict[str, list[tuple[TreePerson, str]]]


def import_gedcom(
    db: Connection,
    path: PathLike,
    encoding: str | None,
    has_pictures: bool,
    progress: Progress | None,
) -> TreeImport:
    gedcom = read_gedcom(path, encoding)
    pictures = add_pictures(db, path, gedcom, progress) if has_pictures else PictureImport()
    with db.transaction():
        return _store_tree(db, path, encoding, gedcom, pictures)


def _store_tree(
    db: Connection, path: PathLike, encoding: str | None, gedcom: Gedcom, pictures: PictureImport
) -> TreeImport:
    """Replace the tree, as one step for `undo`. A file of outsiders only leaves it as it is."""
    outsider_ids = {person.id for person in gedcom.people if person.is_outsider}
    tree = replace(gedcom, people=[p for p in gedcom.people if not p.is_outsider])
    previous_key = exchange.compute_tree_key(db)
    refresh_stale_groups(db)
    steps.save_tree(db, step_id := steps.begin_step(db))
    linked_ids = linking.detach_links(db)
    if tree.people:
        relatives.replace_tree(db, tree, _build_records(tree))
        relatives.insert_names(db, _list_names(tree))
    linking.restore_links(db)
    linking.link_unique_names(db)
    apply_pictures(db, gedcom, pictures)
    refresh_stale_groups(db)
    if pictures.named_count:  # the other faces of these people become suggestions
        apply_plan(db, plan_regrouping(db, None))
    if tree.people:
        text = read_source(path, encoding, outsider_ids, pictures.adopted_links)
        exchange.replace_source(db, exchange.TreeSource(*text, pictures.photo_ids), previous_key)
    steps.finish_step(db, step_id, f"Imported the tree {normalize_name(Path(path).name)}.")
    previously_linked = (groups.get_group(db, group_id) for group_id in linked_ids)
    lost = [str(group.name) for group in previously_linked if not group.relative]
    warnings = [*gedcom.warnings, *pictures.format_warnings()]
    if lost:
        names = ", ".join(lost[:MAX_LISTED_NAMES]) + ", ..." * (len(lost) > MAX_LISTED_NAMES)
        warnings.append(
            f"Not found in the new tree, and no longer linked ({len(lost):,}): {names}. "
            "Each link returns with a tree that has that person, or with `undo`."
        )
    return TreeImport(
        people=len(tree.people),
        families=len(gedcom.couples),
        linked=relatives.count_linked(db),
        warnings=(*warnings, *format_conflict_warnings(db)),
        id=step_id,
        pictures=len({*pictures.photo_ids.values()}),
        faces=pictures.named_count,
    )


def _list_names(gedcom: Gedcom) -> Iterator[tuple[str, str, bool]]:
    """Few trees state married names, so each wife also gets her husband's surname, as inferred."""
    words = {person.id: person.name.partition(",")[0].split() for person in gedcom.people}
    for person in gedcom.people:
        yield from ((person.id, name, False) for name in (person.name, *person.other_names))
    for husband, wife in gedcom.couples.values():
        if husband and wife and words[wife] and len(words[husband]) > 1:
            given_names = words[wife][:-1] or words[wife]
            for prefix in dict.fromkeys(map(" ".join, (given_names, given_names[:1], words[wife]))):
                yield wife, f"{prefix} {words[husband][-1]}", True


def _build_records(gedcom: Gedcom) -> Iterator[dict[str, object]]:
    births = _estimate_birth_ranges(gedcom)
    for person in gedcom.people:
        earliest, latest = births[person.id]
        record: dict[str, object] = {"id": person.id, "name": person.name, "sex": person.sex}
        record |= {"born": person.born.text, "died": person.died.text, "first": earliest}
        last = min(person.died.latest, latest + MAX_LIFESPAN)
        yield record | {"last": last, "key": compute_name_key(person.name)}


def _estimate_birth_ranges(gedcom: Gedcom) -> dict[str, tuple[float, float]]:
    """Where the tree states no bound of a birth, the dates of the family give one."""
    stated = {
        p.id: (
            p.born.earliest if p.born.earliest > -math.inf else p.died.earliest - MAX_LIFESPAN,
            p.born.latest if p.born.latest < math.inf else p.died.latest,
        )
        for p in gedcom.people
    }
    gaps = defaultdict(list)  # a neighbour, and the minimum and maximum years since their birth
    for descent in gedcom.descents:
        if descent.kind == "birth" and (parent := gedcom.couples[descent.family][descent.side]):
            gaps[descent.child].append((parent, MIN_PARENT_AGE, MAX_PARENT_AGE))
            gaps[parent].append((descent.child, -MAX_PARENT_AGE, -MIN_PARENT_AGE))
    for a, b in gedcom.couples.values():
        if a and b:
            gaps[a].append((b, -MAX_PARENT_AGE, MAX_PARENT_AGE))
            gaps[b].append((a, -MAX_PARENT_AGE, MAX_PARENT_AGE))
    births = dict(stated)
    # Breadth-first from the dated people. Taking the widest bound tolerates a typing error.
    visited = {key for key, bounds in stated.items() if all(map(math.isfinite, bounds))}
    frontier = set(visited)
    while frontier := {other for key in frontier for other, _, _ in gaps[key]} - visited:
        for key in frontier:
            bounds = [(births[p], low, high) for p, low, high in gaps[key] if p in visited]
            first, last = stated[key]
            births[key] = (
                first if first > -math.inf else min(last, *(b[0] + gap for b, gap, _ in bounds)),
                last if last < math.inf else max(first, *(b[1] + gap for b, _, gap in bounds)),
            )
        visited |= frontier
    return births


def _estimate_birth_year(born: str | None) -> float:
    """Return the midpoint of the range or its one finite bound, and infinity without a date."""
    date = parse_date(born.removeprefix(BAPTISM_PREFIX)) if born else None
    bounds = list(filter(math.isfinite, (date.earliest, date.latest))) if date else []
    return sum(bounds) / len(bounds) if bounds else math.inf


def format_lifespan(born: str | None, died: str | None) -> str:
    """Spell out GEDCOM's abbreviations, for readers who do not know them."""
    birth, death = (
        " ".join(DATE_WORDS.get(word, word) for word in (text or "").split())
        for text in (born, died)
    )
    if birth and death:
        return f"{birth} – {death}"
    if birth:
        return birth if birth.startswith(BAPTISM_PREFIX) else f"born {birth}"
    return death and f"died {death}"


def list_close_relatives(tree: dict[str, TreePerson], tree_ids: Iterable[str]) -> dict[str, Family]:
    """Return the parents, siblings, partners and children of each of `tree_ids`."""
    children, siblings = defaultdict[str, dict[str, str]](dict), defaultdict[str, list[str]](list)
    links = {key: [x for x in p.parents if x.kind != "disproven"] for key, p in tree.items()}
    for key in tree:
        for link in links[key]:
            siblings[link.family].append(key)
            if link.parent:
                children[link.parent][key] = link.kind
    families = {}
    for key in tree_ids:
        kinds = {
            "Parents": {link.parent: link.kind for link in links[key] if link.parent},
            "Siblings": {s: "" for link in links[key] for s in siblings[link.family] if s != key},
            "Partners": dict.fromkeys(tree[key].partners, ""),
            "Children": children[key],
        }
        families[key] = {
            heading: [(tree[other], kind * (kind != "birth")) for other, kind in members.items()]
            for heading, members in kinds.items()
            if members
        }
    return families


def load_tree(db: Connection) -> Tree:
    parents, partners = defaultdict(list), defaultdict(list)
    for child, link in relatives.select_parent_links(db):
        parents[child].append(link)
    for a, b in relatives.select_couples(db):
        partners[a].append(b)
        partners[b].append(a)
    rows = relatives.select_people(db)
    birth_years = {born: _estimate_birth_year(born) for born in {row.born for row in rows}}
    people = (
        TreePerson(
            **{name: getattr(row, name) for name in ("name", "sex", "born", "died", "cover")},
            id=str(row.relative),
            parents=tuple(parents[str(row.relative)]),
            partners=tuple(partners[str(row.relative)]),
            group=row.grp,
        )
        for row in sorted(rows, key=lambda row: birth_years[row.born])
    )
    return Tree(people=tuple(people))
