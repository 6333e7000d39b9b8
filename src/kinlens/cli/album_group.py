"""The `kinlens album` command group: its shared options and the parsing of ids."""

import logging
import os
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, wraps
from pathlib import Path
from typing import Any

import click

import kinlens
from kinlens.cli.output import (
    CommandGroup,
    ProgressBars,
    json_option,
    print_result,
)

GLOSSARY = (
    "Listings show a face as f12 and a group as g7, and either is accepted for the other. "
    "A FACE is such an id, or a photo (reunion.jpg#2 for one of several faces). "
    "A PHOTO is a file, the id of a photo or print such as p3, or the id of one of its faces. "
    "SOMEONE is such an id, a name, or an id of the tree such as @I12@."
)
ID_PATTERN = re.compile(r"([fgp]?)([0-9]{1,18})")
ID_KINDS = {"f": "face", "g": "group", "p": "photo"}
album = CommandGroup(
    "album", help="Index a family's photos, and ask who is in them.", epilog=GLOSSARY
)
type Ref = int | str  # an id, or a name or path


@dataclass(frozen=True, slots=True)
class TypedId:
    """An id as it was typed. Each kind is a key of ID_KINDS, and `given` is empty if omitted."""

    expected: str
    given: str
    number: int


def create_parser(expected: str) -> Callable[[str], TypedId | str]:
    def parse_ref(text: str) -> TypedId | str:
        match = ID_PATTERN.fullmatch(text)
        if not match or (match[1] and expected != "g" and os.path.lexists(text)):
            return text
        if match[1] == "p" and expected == "g":
            return text
        return TypedId(expected, match[1], int(match[2]))

    return parse_ref


def resolve_ids(album: kinlens.Album, value: Any) -> Any:
    """Convert each id in an option's value to the kind that its command expects."""
    if isinstance(value, tuple):
        return tuple(resolve_ids(album, item) for item in value)
    if not isinstance(value, TypedId):
        return value
    if value.given in ("", value.expected):
        return value.number
    if value.given == "p":
        expected = ID_KINDS[value.expected]
        raise click.ClickException(
            f"p{value.number} is a photo's id, and a {expected} is expected."
        )
    face_id = value.number if value.given == "f" else album.group(value.number).cover
    if face_id is None:
        raise click.ClickException(f"Group g{value.number} has no faces.")
    face = album.face(face_id)
    return {"f": face.id, "g": face.group, "p": face.photo}[value.expected]


def explain_bare_id(value: object) -> None:
    if isinstance(value, TypedId) and not value.given and value.expected != "p":
        other = "g" if value.expected == "f" else "f"
        click.echo(
            f"{value.number} is read as a {ID_KINDS[value.expected]}'s id. "
            f"For {ID_KINDS[other]} {value.number}, write {other}{value.number}.",
            err=True,
        )


def open_with_progress(path: str | Path, *, create: bool) -> kinlens.Album:
    """Open an album, and report any migration on stderr."""
    logger, handler = logging.getLogger("kinlens.album"), logging.StreamHandler(sys.stderr)
    previous_level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        return kinlens.open_album(path, create=create, progress=ProgressBars())
    finally:
        logger.removeHandler(handler)
        logger.setLevel(previous_level)


def register_command(name: str, *, create: bool = False) -> Callable[[Any], click.Command]:
    """Register a function that takes the open album and returns the result to print."""

    def register_function(function: Callable[..., Any]) -> click.Command:
        uses_terms = any(term in (function.__doc__ or "") for term in ("FACE", "SOMEONE", "PHOTO"))

        @album.command(name, epilog=GLOSSARY if uses_terms else None)
        @click.option(
            "--album",
            "path",
            metavar="FILE",
            default="album.kinlens",
            envvar="KINLENS_ALBUM",
            show_envvar=True,
            help="The album's file.",
        )
        @json_option
        @wraps(function)
        def run_command(path: str, as_json: bool, **options: Any) -> None:
            opened = open_with_progress(path, create=create and options.get("paths") != ())
            for value in options.values():
                explain_bare_id(value)
            result = function(opened, **{k: resolve_ids(opened, v) for k, v in options.items()})
            print_result(result, as_json, errors=getattr(result, "errors", ()))

        return run_command

    return register_function


parse_face, parse_someone, parse_photo = map(create_parser, "fgp")
limit_option: Callable[..., Callable[[Any], Any]] = partial(
    click.option, "--limit", type=click.IntRange(1), help="List this many."
)
