"""The `kinlens` command. Each subcommand parses, calls the public API and prints."""

import click

from kinlens.cli import album, eigen, kinship, research, serve, skin
from kinlens.cli.output import CommandGroup
from kinlens.cli.runtime_options import add_runtime_options

main = CommandGroup(
    "kinlens",
    commands=[
        *kinship.COMMANDS,
        *album.COMMANDS,
        *serve.COMMANDS,
        *research.COMMANDS,
        *skin.COMMANDS,
        *eigen.COMMANDS,
    ],
    help="Weigh family resemblance in photos, offline. It is not a DNA test.",
    context_settings={
        "help_option_names": ["-h", "--help"],
        "max_content_width": 100,
        "show_default": True,
    },
)
add_runtime_options(
    main,
    local=["compare", "verify", "trio", "tagger train", "tagger evaluate"],
    distributed=["rank", "faces", "score", "bench", "train", "people", "album add"],
)
click.version_option(package_name="kinlens")(main)
