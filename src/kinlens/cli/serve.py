"""The `serve` command."""

import sys
from pathlib import Path
from typing import Any

import click

import kinlens
from kinlens.cli.album_group import open_with_progress
from kinlens.cli.kinship import model_option
from kinlens.cli.output import require_suffix

DIRECTORY = click.Path(file_okay=False, path_type=Path)
FILE = click.Path(dir_okay=False, path_type=Path)


@click.command("serve")
@click.option("--album", metavar="FILE", type=FILE, help="The album to open, or to create.")
@click.option(
    "--photos", metavar="DIRECTORY", type=DIRECTORY, help="Photos to mark or to cut squares from."
)
@click.option(
    "--faces",
    metavar="DIRECTORY",
    type=DIRECTORY,
    default="kinlens-faces",
    help="Where the face database is stored.",
)
@click.option(
    "--pairs",
    metavar="ROOT",
    type=click.Path(path_type=Path),
    help="A data set to browse and to be quizzed on.",
)
@click.option("--dataset", metavar="NAME", help="Its name, where the layout does not tell.")
@click.option("--method", metavar="NAME", help="Judge the pairs by this method, as `bench` does.")
@click.option(
    "--answers",
    metavar="FILE.csv",
    type=FILE,
    default="kinlens-quiz.csv",
    callback=require_suffix(".csv"),
    help="Where quiz answers are stored.",
)
@model_option
@click.option(
    "--port", type=click.IntRange(0, 65535), help="Default: 8765, or any free port if it is taken."
)
@click.option("--browser/--no-browser", default=None, help="Open the page. Default: on a terminal.")
def run_server(
    method: str | None, model: str | None, port: int | None, browser: bool | None, **options: Any
) -> None:
    """Start the web page, for this computer only."""
    from kinlens.web.server import Server, ServerConfig

    if options["pairs"] is None and (options["dataset"] or method):
        raise click.UsageError("--dataset and --method describe --pairs, which is missing.")
    pair_method = kinlens.method_named(method) if method else None
    config = ServerConfig(method=pair_method, model=kinlens.load_model(model), **options)
    if config.album and config.album.exists():
        open_with_progress(config.album, create=False)
    with Server(config, port) as server:
        click.echo(f"kinlens is at {server.url}")
        click.echo("Keep this address private. Press Ctrl+C to stop it.", err=True)
        if sys.stdout.isatty() if browser is None else browser:
            click.launch(str(server.write_redirect_file()))
        server.run()


COMMANDS = [run_server]
