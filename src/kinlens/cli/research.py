"""bench and train."""

import json
from pathlib import Path
from typing import Any

import click

import kinlens
from kinlens.cli.imports import import_method
from kinlens.cli.output import (
    ProgressBars,
    descriptor_option,
    json_option,
    output_option,
    print_result,
    report_option,
    require_suffix,
    seed_option,
)

METHODS_HELP = (
    "Methods: learned (the shipped model), head, cosine, colour-only, fang, sbm, abm, rsbm, "
    "relative, mtl, mmtl, nrml, mnrml, eigenfaces, fusion; or your own, as module:Class or "
    "file.py:function."
)
DATASETS_HELP = "Data sets: fiw, kinfacew-i, kinfacew-ii, tskinface, cornell, ub, folder, csv."


def parse_settings(
    ctx: click.Context, parameter: click.Parameter, items: tuple[str, ...]
) -> dict[str, Any]:
    settings = {}
    for name, equals, value in (item.partition("=") for item in items):
        if not equals:
            raise click.BadParameter(f"expected NAME=VALUE, got `{name}`.")
        try:
            settings[name.replace("-", "_")] = json.loads(value.lower().replace("none", "null"))
        except ValueError:
            settings[name.replace("-", "_")] = value
    return settings


settings_option = click.option(
    "--set",
    "settings",
    metavar="NAME=VALUE",
    multiple=True,
    callback=parse_settings,
    help="A setting of the method, such as features=4.",
)
cache_option = click.option(
    "--cache/--no-cache", default=True, help="Keep descriptors between runs."
)


@click.command("bench", epilog=f"{DATASETS_HELP}\n\n{METHODS_HELP}")
@click.argument("dataset")
@click.argument("root")
@click.option(
    "--method",
    "methods",
    multiple=True,
    help="Repeat it, or use commas, to compare several.  [default: learned]",
)
@click.option(
    "--model", "models", metavar="FILE", multiple=True, help="Test a trained model as it stands."
)
@click.option(
    "--task", type=click.Choice(["pair", "trio", "rank"]), help="[default: the data set's own]"
)
@descriptor_option
@click.option(
    "--embeddings",
    metavar="FILE.npz",
    multiple=True,
    help="Evaluate the arrays `paths` and `embeddings`, by cosine unless --method is given.",
)
@click.option(
    "--scores",
    metavar="FILE.csv",
    multiple=True,
    help="Evaluate the column `score` or `log10_lr` of a table of the test trials.",
)
@settings_option
@click.option("--per-relation", is_flag=True, help="Fit one model for each relation.")
@click.option(
    "--train-pairs",
    type=click.IntRange(1),
    help="Train on only so many kin pairs of each relation.",
)
@click.option("--limit", type=click.IntRange(2), help="Test only a sample of so many trials.")
@seed_option
@cache_option
@click.option(
    "--table",
    "tables",
    metavar="FILE",
    multiple=True,
    callback=require_suffix(".csv", ".tex"),
    help="Also write the comparison as .csv or .tex.",
)
@click.option(
    "--trials",
    metavar="FILE.csv",
    callback=require_suffix(".csv"),
    help="Also write each trial's score, fold and family.",
)
@click.option(
    "--figures",
    metavar="DIRECTORY",
    type=click.Path(file_okay=False),
    help="Also write the ROC, DET, Tippett and reliability plots as PDF and SVG.",
)
@json_option
@report_option
def run_benchmark(
    dataset: str,
    root: str,
    methods: tuple[str, ...],
    models: tuple[str, ...],
    tables: tuple[str, ...],
    trials: str | None,
    figures: str | None,
    as_json: bool,
    report: str | None,
    **options: Any,
) -> None:
    """Measure methods on a data set, beside colour alone."""
    used_paths = {Path(path).resolve() for path in (root, *options["scores"])}
    for output in filter(None, (*tables, trials)):
        if Path(output).resolve() in used_paths:
            raise click.UsageError(f"{output} would overwrite the data or another output.")
        used_paths.add(Path(output).resolve())
    if trials and options["task"] == "rank":
        raise click.UsageError("--trials needs --task pair or trio, got rank.")
    selected = [import_method(name.strip()) for names in methods for name in names.split(",")]
    selected += map(kinlens.load_model, models)
    results = kinlens.bench(dataset, root, selected or None, progress=ProgressBars(), **options)
    for table in tables:
        kinlens.write_comparison(results, table)
    if trials:
        kinlens.write_trials(results, trials)
    if figures:
        kinlens.write_figures(results, figures)
    data = results[0] if len(results) == 1 else results
    print_result(results, as_json, report, data=data, errors=results[0].left_out)


@click.command("train", epilog=f"{DATASETS_HELP}\n\n{METHODS_HELP}")
@click.argument("data")
@click.option("--method", default="head")
@output_option
@click.option("--dataset", help="The layout of DATA.  [default: recognised from its files]")
@click.option("--task", type=click.Choice(["pair", "trio"]), help="[default: the data set's own]")
@descriptor_option
@settings_option
@seed_option
@cache_option
@json_option
def train_model(data: str, method: str, output: str, as_json: bool, **options: Any) -> None:
    """Fit a method to families, for use as --model."""
    trained = kinlens.train(data, import_method(method), progress=ProgressBars(), **options)
    trained.model.save(output)
    print_result(trained, as_json, errors=trained.left_out)


COMMANDS = [run_benchmark, train_model]
