"""The `kinlens album` commands that exchange data with other programs."""

from typing import Any

import click

import kinlens
from kinlens.cli.album_group import register_command
from kinlens.cli.output import ProgressBars, require_suffix


@register_command("tree", create=True)
@click.argument("file", metavar="FILE")
@click.option("--encoding", metavar="NAME", help="Overrides the file's header: cp1252, utf-8...")
@click.option(
    "--pictures/--no-pictures", default=True, help="Add its pictures, and name their faces."
)
def import_tree(
    album: kinlens.Album, file: str, encoding: str | None, pictures: bool
) -> kinlens.TreeImport:
    """Read the family tree and its portraits from a GEDCOM file or a GEDZIP."""
    return album.import_tree(file, encoding=encoding, pictures=pictures, progress=ProgressBars())


@register_command("export")
@click.option("--xmp", is_flag=True, help="Write a sidecar beside each photo with a name.")
@click.option(
    "--csv", metavar="FILE.csv", callback=require_suffix(".csv"), help="Write every face as a row."
)
@click.option(
    "--gedzip",
    metavar="FILE.gdz",
    callback=require_suffix(".gdz"),
    help="Write the tree with its photos and face regions.",
)
@click.option(
    "--tagged-copies",
    metavar="DIRECTORY",
    help="Write copies of the photos with the names embedded.",
)
@click.option("--html", metavar="DIRECTORY", help="Write a static site of people and photos.")
@click.option(
    "--unnamed-sheet",
    metavar="FILE.html",
    callback=require_suffix(".html", ".htm"),
    help="Write a page of unnamed faces, to print for a relative.",
)
@click.option("--limit", type=click.IntRange(1), default=60, help="The most faces on that page.")
def export_names(album: kinlens.Album, **options: Any) -> kinlens.Exported:
    """Write the names and dates out, for other programs or for relatives."""
    if not any(value for name, value in options.items() if name != "limit"):
        raise click.UsageError(
            "Give --xmp, --csv, --gedzip, --tagged-copies, --html or --unnamed-sheet."
        )
    return album.export(**options, progress=ProgressBars())
