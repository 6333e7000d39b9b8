"""Routes of the family tree: importing it, finding people, and one person's close relatives."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from fastapi import APIRouter, Request, Response

import kinlens
from kinlens.core.text import fold_accents
from kinlens.web.jobs import Progress
from kinlens.web.responses import to_json
from kinlens.web.routes.photos import PhotoRegistry
from kinlens.web.session import CurrentAlbum, CurrentSession
from kinlens.web.uploads import FileName, check_file_name, hide_path, receive_upload

MAX_MATCHES = 30


def create_router(registry: PhotoRegistry) -> APIRouter:
    router = APIRouter(prefix="/album")

    @router.post("/tree")
    async def import_tree(
        session: CurrentSession, request: Request, name: FileName, encoding: str | None = None
    ) -> Response:
        # The album records the file's name in its undo history.
        path = registry.create_upload_path() / check_file_name(name)
        await receive_upload(request, path, name, dict)

        def import_upload(progress: Progress) -> kinlens.TreeImport:
            try:
                imported = session.album.import_tree(path, encoding=encoding, progress=progress)
            except kinlens.KinlensError as error:
                raise hide_path(error, path, name) from None
            finally:
                path.unlink()
            warnings = tuple(warning.replace(str(path), name) for warning in imported.warnings)
            return replace(imported, warnings=warnings)

        return to_json(session.jobs.submit_job("tree", name, import_upload))

    @router.get("/tree")
    def get_subtree(album: CurrentAlbum, around: str | None = None) -> Response:
        people = {person.id: person for person in album.tree().people}
        if around is None:
            around = max(people.values(), key=_rank_as_root).id if people else ""
        if around not in people:
            raise kinlens.DataError(f"The tree has nobody with the id {around}.")
        return to_json({"around": around, "people": _select_relatives(people, around)})

    @router.get("/people")
    def search_people(album: CurrentAlbum, text: str = "") -> Response:
        """People of the tree, then named people who are not in it. Words match in any order."""
        words = kinlens.compute_search_key(text).split()
        matches: list[dict[str, object]] = [
            {"relative": p.id, "group": p.group, "name": p.name, "cover": p.cover}
            | {"born": p.born, "died": p.died}
            for p in album.tree().people
            if _contains_words(words, f"{p.name} {p.born or ''} {p.died or ''}")
        ]
        matches += [
            {"relative": None, "group": group.id, "name": group.name, "cover": group.cover}
            for group in album.groups(named=True, text=text, limit=10**9).groups
            if not group.relative
        ]
        for match in matches:
            name_words = kinlens.compute_search_key(str(match["name"])).split()
            match["is_exact"] = sorted(name_words) == sorted(words)
        matches.sort(key=lambda match: fold_accents(str(match["name"])))
        matches.sort(key=lambda match: (not match["is_exact"], not match["cover"]))
        return to_json({"people": matches[:MAX_MATCHES], "total": len(matches)})

    return router


def _contains_words(words: Sequence[str], text: str) -> bool:
    return all(map(kinlens.compute_search_key(text).__contains__, words))


def _rank_as_root(person: kinlens.TreePerson) -> tuple[bool, ...]:
    return bool(person.cover), bool(person.parents), bool(person.partners)


def _select_relatives(
    people: dict[str, kinlens.TreePerson], around: str
) -> list[kinlens.TreePerson]:
    """From grandparents to grandchildren, with aunts, uncles, siblings' children and partners."""
    children = defaultdict(set)  # of a parent, and of a family whose parents are unknown
    for person in people.values():
        for link in person.parents:
            children[link.parent or link.family].add(person.id)

    def get_parents(ids: set[str]) -> set[str]:
        links = (link for key in ids & people.keys() for link in people[key].parents)
        return {link.parent or link.family for link in links}

    def get_children(ids: set[str]) -> set[str]:
        return {child for key in ids for child in children[key]}

    parents = get_parents({around})
    grandparents = get_parents(parents)
    siblings = get_children(parents) | {around}
    close = siblings | get_children(siblings) | get_children(get_children({around}))
    partners = {partner for key in close for partner in people[key].partners}
    selected = close | partners | parents | grandparents | get_children(grandparents)
    return [person for person in people.values() if person.id in selected]
