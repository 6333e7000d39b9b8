"""`kinlens album prints`, `rotate`, `draw` and `remove`."""

import re
from itertools import batched

import click

import kinlens
from kinlens.cli.album_group import Ref, parse_face, parse_photo, register_command


def parse_box(text: str) -> list[float]:
    """Accept the brackets and spaces with which listings show a box."""
    try:
        return [float(part) for part in re.split(r"[,\s]+", text.strip("[]() "))]
    except ValueError:
        raise ValueError(f"{text!r} is not a list of numbers with commas between them.") from None


def parse_outline(text: str) -> list[tuple[float, ...]]:
    if len(numbers := parse_box(text)) == 4:
        left, top, right, bottom = numbers
        return [(left, top), (right, top), (right, bottom), (left, bottom)]
    if len(numbers) != 8:
        raise ValueError(f"{text!r} has {len(numbers)} numbers. A box has 4, and corners have 8.")
    return list(batched(numbers, 2, strict=True))


@register_command("prints")
@click.argument("photo", type=parse_photo)
@click.argument("outlines", metavar="[OUTLINE...]", nargs=-1, type=parse_outline)
@click.option("--none", "is_whole", is_flag=True, help="The scan is one photo.")
@click.option("--auto", "is_automatic", is_flag=True, help="Restore the automatic split.")
def set_prints(
    album: kinlens.Album,
    photo: Ref,
    outlines: tuple[list[tuple[float, ...]], ...],
    is_whole: bool,
    is_automatic: bool,
) -> kinlens.Change:
    """Correct how a scanned PHOTO is split into prints.

    Each OUTLINE is one print, in pixels: LEFT,TOP,RIGHT,BOTTOM, or its four corners as
    X,Y,X,Y,X,Y,X,Y. Put -- before outlines that start with a minus sign.
    """
    if bool(outlines) + is_whole + is_automatic != 1:
        raise click.UsageError("Give one of OUTLINE..., --none and --auto.")
    return album.set_prints(photo, None if is_automatic else outlines)


@register_command("rotate")
@click.argument("photos", metavar="PHOTO...", nargs=-1, required=True, type=parse_photo)
@click.option("--degrees", type=int, default=90, help="Clockwise: 90, 180, 270 or -90.")
def rotate_photos(album: kinlens.Album, photos: tuple[Ref, ...], degrees: int) -> kinlens.Change:
    """Rotate how each PHOTO or print is shown. No file is altered."""
    return album.rotate(photos, degrees)


@register_command("draw")
@click.argument("photo", type=parse_photo)
@click.argument("box", metavar="LEFT,TOP,RIGHT,BOTTOM", type=parse_box)
def draw_face(album: kinlens.Album, photo: Ref, box: list[float]) -> kinlens.Change:
    """Add a face that was missed in a PHOTO, by its box in pixels."""
    return album.draw_face(photo, box)


@register_command("remove")
@click.argument("faces", metavar="FACE...", nargs=-1, required=True, type=parse_face)
def remove_faces(album: kinlens.Album, faces: tuple[Ref, ...]) -> kinlens.Change:
    """Remove each false FACE."""
    return album.remove_faces(faces)
