"""The `kinlens album` commands that infer who is in a photo, and when it was taken."""

from typing import Any

import click

import kinlens
from kinlens.cli.album_group import (
    Ref,
    limit_option,
    parse_face,
    parse_photo,
    register_command,
    resolve_ids,
)
from kinlens.cli.output import PROBABILITY, report_option


def parse_face_or_photo(ctx: click.Context, parameter: click.Parameter, text: str) -> object:
    return (parse_photo if ctx.params["is_joint"] else parse_face)(text)


@register_command("who")
@click.argument("face", callback=parse_face_or_photo)
@click.option(
    "--all",
    "is_joint",
    is_flag=True,
    is_eager=True,
    help="Name every face of this photo of the album jointly.",
)
@click.option("--age", metavar="YEARS", help="Your own estimate of the age, such as 5 or 3-8.")
@click.option(
    "--outside",
    type=PROBABILITY,
    default=0.3,
    help="The chance, before the face is seen, of someone outside the tree.",
)
@limit_option(default=5)
@report_option
@click.option("--note", metavar="TEXT", help="Your own text, for the top of the report.")
def identify_face(
    album: kinlens.Album,
    face: Ref,
    is_joint: bool,
    age: str | None,
    report: str | None,
    note: str | None,
    **options: Any,
) -> kinlens.Who | kinlens.PhotoNaming:
    """Say who a FACE may be. The photo need not be in the album."""
    if note is not None and not report:
        raise click.UsageError("--note requires --report.")
    if is_joint and age is not None:
        raise click.UsageError("--age applies to one face, so it cannot be used with --all.")
    result: kinlens.Who | kinlens.PhotoNaming = (
        album.identify_faces(face, **options) if is_joint else album.who(face, age=age, **options)
    )
    if report:
        photo = None if isinstance(face, int) else face
        kinlens.write_report(album.build_report(result, note=note or "", photo=photo), report)
        click.echo(f"Wrote {report}", err=True)
    return result


@register_command("next")
@click.option("--offset", type=click.IntRange(0), default=0, help="Skip this many.")
@limit_option(default=10)
def rank_unnamed_groups(album: kinlens.Album, **options: int) -> kinlens.GroupQueue:
    """List the unnamed groups whose names would settle the most."""
    return album.rank_unnamed_groups(**options)


@register_command("date")
@click.argument("arguments", metavar="PHOTO... [DATE]", nargs=-1, required=True)
@click.option(
    "--estimate",
    is_flag=True,
    help="Show one photo's likely years, from its named faces. Nothing is changed.",
)
def set_date(
    album: kinlens.Album, arguments: tuple[str, ...], estimate: bool
) -> kinlens.Change | kinlens.DateEstimate:
    """Date photos: 1923-05-17, 1920s, "about 1900" or unknown."""
    if estimate != (len(arguments) == 1):
        raise click.UsageError("Give either photos and a DATE, or one photo and --estimate.")
    if estimate:
        return album.estimate_date(resolve_ids(album, parse_photo(arguments[0])))
    *photos, date = arguments
    resolved = resolve_ids(album, tuple(map(parse_photo, photos)))
    return album.date(resolved, None if date.lower() == "unknown" else date)
