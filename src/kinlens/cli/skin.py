"""skin, people and screen."""

from typing import Any

import click

import kinlens
from kinlens.cli.output import (
    POSITIVE,
    PROBABILITY,
    CommandGroup,
    ProgressBars,
    combine_options,
    json_option,
    output_option,
    pictures_option,
    print_result,
    report_option,
)

model_option = click.option(
    "--model", metavar="FILE", help="A model from `skin train`.  [default: the published one]"
)
prior_option = click.option(
    "--prior",
    type=PROBABILITY,
    default=0.25,
    help="The share of skin expected; raise it to find more.",
)


data_options = combine_options(
    click.argument("data", required=False),
    click.option(
        "--masks",
        metavar="FOLDER",
        help="White-on-black masks, named like DATA's photos.  [default: beside the photos]",
    ),
    click.option(
        "--no-people", metavar="FOLDER", multiple=True, help="Photos with no skin in them."
    ),
    click.option(
        "--columns",
        type=click.Choice(["rgb", "bgr"], case_sensitive=False),
        help="For a table with no header.",
    ),
)


skin = CommandGroup("skin", help="Find skin by its colour; train, measure and plot skin models.")


@skin.command("mask")
@click.argument("photo")
@click.option("-o", "--output", metavar="MASK.png", help="Write the mask; white is skin.")
@click.option("--probability", is_flag=True, help="Write each pixel's chance of skin, as grey.")
@model_option
@click.option("--adapt/--colour-only", default=True, help="Learn this photo's skin from its faces.")
@prior_option
@click.option("--miss-cost", type=POSITIVE, default=1.0, help="The cost of missing skin.")
@click.option("--alarm-cost", type=POSITIVE, default=1.0, help="The cost of a false alarm.")
@json_option
@report_option
def write_mask(
    photo: str, output: str | None, as_json: bool, report: str | None, **options: Any
) -> None:
    """Mark the skin in a photo."""
    result = kinlens.skin_mask(photo, **options)
    if output and result.mask is None:
        click.echo(f"No mask was written: {result.note}", err=True)
    elif output and result.mask is not None:
        probabilities = result.probability
        picture = (
            result.mask if probabilities is None else (255 * probabilities).round().astype("uint8")
        )
        kinlens.write_picture(output, picture, inputs=[photo])
    print_result(result, as_json, report)


@skin.command("train")
@data_options
@output_option
@click.option("--kind", type=click.Choice(["histogram", "mixture"]), default="histogram")
@click.option(
    "--bins", type=int, default=32, help="For each channel: a power of two from 8 to 256."
)
@json_option
def train_model(output: str, kind: Any, bins: int, as_json: bool, **data: Any) -> None:
    """Fit a model to DATA: a folder of photos, or a table of pixels."""
    fitted = kinlens.train_skin(
        kinlens.SkinData.from_path(**data), kind=kind, bins=bins, progress=ProgressBars()
    )
    fitted.model.save(output)
    print_result(fitted, as_json, errors=fitted.left_out)


@skin.command("evaluate")
@data_options
@model_option
@click.option(
    "--classifiers/--no-classifiers", default=True, help="Also compare scikit-learn's classifiers."
)
@prior_option
@json_option
@report_option
def evaluate_models(as_json: bool, report: str | None, **options: Any) -> None:
    """Measure skin models on DATA: a folder of photos, or a table of pixels."""
    settings = {name: options.pop(name) for name in ("model", "classifiers", "prior")}
    data = kinlens.SkinData.from_path(**options)
    result = kinlens.evaluate_skin(data, **settings, progress=ProgressBars())
    print_result(result, as_json, report, errors=result.left_out)


@skin.command("plot")
@model_option
@report_option
@pictures_option
def plot_model(model: str | None, report: str | None, pictures: str | None) -> None:
    """Draw a model's colour distributions."""
    if not (report or pictures):
        raise click.UsageError("Give --report FILE.html, --pictures FOLDER or both.")
    loaded = kinlens.load_skin_model(model)
    if report:
        kinlens.write_report(loaded, report)
    if pictures:
        kinlens.write_pictures(loaded, pictures)
    click.echo(f"Wrote {' and '.join(filter(None, [report, pictures]))}", err=True)


skin_only_option = click.option(
    "--skin-only", is_flag=True, help="Ignore faces, as the published detector did."
)
tagger_option = click.option(
    "--model", metavar="FILE", help="A model from `tagger train`.  [default: a bundled one]"
)
CLASSIFIER = click.Choice(["network", "tree"])


@click.command("people")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@tagger_option
@skin_only_option
@click.option("--classifier", type=CLASSIFIER, help="[default: network]")
@click.option(
    "--every", type=POSITIVE, default=1.0, help="Seconds between a video's sampled frames."
)
@json_option
def tag_people(paths: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Say which photos and videos show a person."""
    tags = kinlens.people(paths, progress=ProgressBars(), **options)
    print_result(tags, as_json, errors=[tag.error for tag in tags])


tagger = CommandGroup("tagger", help="Train and evaluate the person detector of `people`.")
tagger_data_options = combine_options(
    click.argument("with_people"),
    click.argument("without_people"),
    skin_only_option,
    json_option,
    report_option,
    pictures_option,
)


@tagger.command("train")
@tagger_data_options
@output_option
@click.option("--classifier", type=CLASSIFIER, default="network", help="The one to save.")
def train_tagger(
    output: str, as_json: bool, report: str | None, pictures: str | None, **options: Any
) -> None:
    """Fit a network and a tree to two directories of photos, and compare them."""
    result = kinlens.train_tagger(**options, progress=ProgressBars())
    result.model.save(output)
    if pictures:
        kinlens.write_pictures(result, pictures)
    print_result(result, as_json, report, errors=result.left_out)


@tagger.command("evaluate")
@tagger_data_options
@tagger_option
def evaluate_tagger(
    as_json: bool, report: str | None, pictures: str | None, **options: Any
) -> None:
    """Measure a model, or the bundled network and tree, on two directories of photos."""
    result = kinlens.evaluate_tagger(**options, progress=ProgressBars())
    if pictures:
        kinlens.write_pictures(result, pictures)
    print_result(result, as_json, report, errors=result.left_out)


screen = CommandGroup("screen", help="An advisory content screen, which you train yourself.")


@screen.command("train")
@click.argument("flagged")
@click.argument("ordinary")
@output_option
@click.option("--discount-faces/--keep-faces", default=True, help="Leave out the skin of heads.")
@json_option
@report_option
def train_screen(output: str, as_json: bool, report: str | None, **options: Any) -> None:
    """Learn from two folders of photos and saved pages."""
    fitted = kinlens.train_screen(**options, progress=ProgressBars())
    fitted.model.save(output)
    print_result(fitted, as_json, report, errors=fitted.left_out)


@screen.command("check")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("--model", metavar="FILE", required=True, help="A model from `screen train`.")
@json_option
@report_option
def screen_files(paths: tuple[str, ...], model: str, as_json: bool, report: str | None) -> None:
    """Flag photos and saved pages for review."""
    results = kinlens.screen(paths, model, progress=ProgressBars())
    print_result(results, as_json, report, errors=[result.error for result in results])


COMMANDS = [skin, tag_people, tagger, screen]
