"""Linking groups to a tree that has replaced another.

Programs renumber people on export, so a link follows a name and a birth. A group remembers each
person to whom it was linked, so that a wrong or incomplete tree loses no link for good.
"""

from collections import defaultdict
from collections.abc import Callable

from kinlens.album.database import Connection
from kinlens.album.identities import INFERRED, list_identities
from kinlens.album.queries import groups, relatives
from kinlens.album.queries.rows import PastLink, PersonRow

MAX_BIRTH_SHIFT = 15  # years


def detach_links(db: Connection) -> list[int]:
    """Move each link into its group's past links, and return those groups."""
    linked = relatives.select_linked(db)
    for group_id, person in linked.items():
        link = PastLink(str(person.relative), person.key, person.born, person.first)
        groups.detach_link(db, group_id, link)
    return [group_id for group_id in linked if group_id]


def restore_links(db: Connection) -> None:
    """Each pass takes weaker evidence than the one before. The oldest link takes precedence."""
    pending, taken = groups.select_past_links(db), set(groups.select_linked_ids(db))
    passes: list[tuple[slice, list[Callable[[PastLink, PersonRow], bool]]]] = [
        (slice(1), [_is_same_record]),
        (slice(None), [_is_same_record, _is_same_person]),
        (slice(None), [_is_similar_person]),
    ]
    for span, tests in passes:
        for group_id, links in list(pending.items()):
            candidates = (
                [row.relative for row in rows if row.relative not in taken and is_match(link, row)]
                for link in links[span]
                for rows in [relatives.select_matching(db, link.key, link.relative)]
                for is_match in tests
            )
            if relative := next((ids[0] for ids in candidates if len(ids) == 1), None):
                groups.restore_link(db, group_id, relative)
                taken.add(relative)
                del pending[group_id]


def _is_same_person(link: PastLink, row: PersonRow) -> bool:
    return (row.key, row.born) == (link.key, link.born)


def _is_same_record(link: PastLink, row: PersonRow) -> bool:
    """A link from a sidecar has only the id and the name."""
    is_same = row.key == link.key if link.first is None else _is_same_person(link, row)
    return is_same and row.relative == link.relative


def _is_similar_person(link: PastLink, row: PersonRow) -> bool:
    """Either the name or the birth may have been corrected."""
    if row.key != link.key:
        return bool(link.born) and row.born == link.born
    shift = abs((row.first or 0) - (link.first or 0))  # NaN, of two open ranges, is near
    return not (link.born and row.born and shift > MAX_BIRTH_SHIFT)


def link_unique_names(db: Connection) -> None:
    """Link each group that the user has not linked, if its name means one person of the tree."""
    claims = defaultdict(list)
    for group in groups.select_linkable(db):
        matches = [m for m in list_identities(db, str(group.name)) if m.relative]
        matches = [m for m in matches if m.rank == matches[0].rank and m.rank != INFERRED]
        if len(matches) == 1 and not matches[0].group:
            claims[str(matches[0].relative)].append((matches[0].rank, group.id))
    for relative, ranked in claims.items():
        best = [group_id for rank, group_id in ranked if rank == min(ranked)[0]]
        if len(best) == 1:
            groups.restore_link(db, best[0], relative, is_auto_linked=True)
