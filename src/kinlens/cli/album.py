"""`kinlens album ...`"""

from typing import Any

import click

import kinlens
from kinlens.cli import album_corrections, album_exchange, album_naming
from kinlens.cli.album_group import (
    Ref,
    album,
    limit_option,
    parse_face,
    parse_photo,
    parse_someone,
    register_command,
)
from kinlens.cli.output import (
    ProgressBars,
    combine_options,
)

pagination_options = combine_options(
    click.option("--offset", type=click.IntRange(0), default=0, help="Skip this many."),
    limit_option(default=60),
)
override_option = click.option(
    "--override", is_flag=True, help="Allow one person twice in a photo: a mirror, a collage."
)
merge_option = click.option(
    "--merge", is_flag=True, help="Allow a merge with a person who already has faces."
)


@register_command("add", create=True)
@click.argument("paths", metavar="[PATH...]", nargs=-1)
def add_photos(album: kinlens.Album, paths: tuple[str, ...]) -> kinlens.Added:
    """Index photos and videos, with their names and dates.

    Without a PATH, search again wherever the album has searched before.
    """
    return album.add(paths, progress=ProgressBars())


@register_command("name")
@click.argument("faces", metavar="[FACE...]", nargs=-1, type=parse_face)
@click.argument("someone", type=parse_someone)
@click.option(
    "--group", metavar="SOMEONE", type=parse_someone, help="Name this whole group, or rename it."
)
@click.option("--new", is_flag=True, help="SOMEONE is a new person, whoever else has that name.")
@merge_option
@override_option
def name_faces(album: kinlens.Album, someone: Ref, **options: Any) -> kinlens.Change:
    """Say that each FACE shows SOMEONE."""
    if isinstance(options["group"], str):
        options["group"] = album.group(options["group"]).id
    return album.name(someone, **options)


@register_command("info")
def get_summary(album: kinlens.Album) -> kinlens.AlbumSummary:
    """Count what the album holds."""
    return album.summary()


@register_command("groups")
@click.option("--named/--unnamed", default=None, help="Only those with, or without, a name.")
@click.option("--text", default="", show_default=False, help="A part of the name.")
@pagination_options
def list_groups(album: kinlens.Album, **options: Any) -> kinlens.GroupPage:
    """List the groups of faces."""
    return album.groups(**options)


@register_command("faces")
@click.argument("someone", type=parse_someone)
@pagination_options
def list_faces(album: kinlens.Album, someone: Ref, **options: Any) -> kinlens.FacePage:
    """List the faces of SOMEONE. A ? marks a suggestion."""
    return album.faces(someone, **options)


@register_command("photo")
@click.argument("photo", type=parse_photo)
def get_photo(album: kinlens.Album, photo: Ref) -> kinlens.AlbumPhoto:
    """List the faces of a PHOTO, left to right, and the prints of a scan."""
    return album.photo(photo)


@register_command("merge")
@click.argument("groups", metavar="SOMEONE...", nargs=-1, required=True, type=parse_someone)
@override_option
def merge_groups(album: kinlens.Album, groups: tuple[Ref, ...], **options: Any) -> kinlens.Change:
    """Make one person of each SOMEONE."""
    return album.merge(groups, **options)


@register_command("split")
@click.argument("faces", metavar="FACE...", nargs=-1, required=True, type=parse_face)
def split_faces(album: kinlens.Album, faces: tuple[Ref, ...]) -> kinlens.Change:
    """Move each FACE to one new group."""
    return album.split(faces)


@register_command("reject")
@click.argument("face", type=parse_face)
@click.argument("someone", required=False, type=parse_someone)
def reject_face(album: kinlens.Album, face: Ref, someone: Ref | None) -> kinlens.Change:
    """Say that a FACE is not SOMEONE, or not its group's person."""
    return album.reject(face, someone)


@register_command("link")
@click.argument("someone", type=parse_someone)
@click.argument("relative", required=False)
@click.option("--remove", is_flag=True, help="Take the link away.")
@merge_option
@override_option
def link_relative(
    album: kinlens.Album, someone: Ref, relative: str | None, remove: bool, **options: bool
) -> kinlens.Change:
    """Say which RELATIVE of the tree SOMEONE is."""
    if remove == (relative is not None):
        raise click.UsageError("Give either a RELATIVE or --remove.")
    return album.link(someone, relative, **options)


@register_command("conflicts")
def list_conflicts(album: kinlens.Album) -> kinlens.FacePage:
    """List names that do not fit their photo's date."""
    return album.conflicts()


@register_command("undo")
@click.option("--change", type=int, help="Refuse unless this is the last change's id.")
def undo_change(album: kinlens.Album, change: int | None) -> kinlens.Change:
    """Take back the last change."""
    return album.undo(change)


@register_command("search")
@click.option(
    "--person",
    metavar="SOMEONE",
    type=parse_someone,
    multiple=True,
    help="Only photos of this person. Repeat it for photos of several people together.",
)
@click.option(
    "--has-people/--no-people", default=None, help="Only photos with, or without, people."
)
@click.option("--like", metavar="FACE", type=parse_face, help="Order by likeness to this photo.")
@click.option("--resembling", metavar="FACE", type=parse_face, help="Order by family resemblance.")
@pagination_options
def search_photos(album: kinlens.Album, **options: Any) -> kinlens.Hits:
    """Find photos, by SOMEONE or by a FACE."""
    return album.search(**options)


@register_command("forget")
@click.argument("someone", type=parse_someone)
@click.option("--yes", is_flag=True, help="Do not ask first.")
def forget_person(album: kinlens.Album, someone: Ref, yes: bool) -> kinlens.Change:
    """Remove the name and the confirmed faces of SOMEONE, for good."""
    group = album.group(someone)
    face_count = group.confirmed if group.name or group.confirmed else group.faces
    prompt = f"Forget {group.name or f'group g{group.id}'} (faces: {face_count:,}) for good?"
    if not yes:
        click.confirm(prompt, abort=True, err=True)
    return album.forget(group.id)


# Importing a module registers its commands.
__all__ = ["album_corrections", "album_exchange", "album_naming"]
COMMANDS = [album]
