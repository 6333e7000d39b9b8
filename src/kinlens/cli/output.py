"""What all commands share: results on stdout, progress on stderr, errors without a traceback."""

import io
import json
import sys
from collections.abc import Callable, Iterable
from functools import reduce
from pathlib import Path
from typing import Any

import click

import kinlens


class CommandGroup(click.Group):
    """Converts library errors. Nested groups use it too, since each knows its own subcommand."""

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
        try:
            return super().invoke(ctx)
        except kinlens.KinlensError as error:
            is_usage = isinstance(error, kinlens.SettingError)
            message = f"{error}{self._format_flag(ctx, error.parameter)}"
            raise (click.UsageError if is_usage else click.ClickException)(message) from error

    def _format_flag(self, ctx: click.Context, parameter: str | None) -> str:
        """Format the running command's flag for a library parameter, if it has one."""
        if parameter and ctx.invoked_subcommand:
            flag = f"--{parameter.replace('_', '-')}"
            for option in self.commands[ctx.invoked_subcommand].params:
                if flag in option.opts:
                    return f" ({flag})"
                if isinstance(option, click.Option) and option.name == parameter:
                    return f" ({max(option.opts, key=len)})"
        return ""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


def require_suffix(*suffixes: str) -> Callable[[click.Context, click.Parameter, Any], Any]:
    """Create a callback that validates an output path early, so no photo is overwritten."""

    def check_names(ctx: click.Context, parameter: click.Parameter, value: Any) -> Any:
        for name in value if isinstance(value, tuple) else [value] * (value is not None):
            if Path(name).suffix.lower() not in suffixes:
                raise click.BadParameter(f"{name} must end in {' or '.join(suffixes)}.")
            if not Path(name).parent.is_dir():
                raise click.BadParameter(f"the directory {Path(name).parent} does not exist.")
        return value

    return check_names


json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON value.")
report_option = click.option(
    "--report",
    metavar="FILE.html",
    callback=require_suffix(".html", ".htm"),
    help="Also write a page with pictures.",
)
seed_option = click.option(
    "--seed", type=click.IntRange(0, 2**31), default=0, help="Fixes every random draw."
)


descriptor_option = click.option(
    "--descriptor",
    metavar="NETWORK",
    help="Another face descriptor: an ONNX file, its folder, or sface or auraface (downloads it).",
)


def check_model_option(ctx: click.Context, parameter: click.Parameter, value: str) -> str:
    kinlens.check_model_path(value)
    return value


PROBABILITY = click.FloatRange(0, 1, min_open=True, max_open=True)
POSITIVE = click.FloatRange(0, min_open=True)
output_option = click.option(
    "-o",
    "--output",
    metavar="MODEL",
    required=True,
    callback=check_model_option,
    help="The model file to write.",
)
pictures_option = click.option(
    "--pictures", metavar="FOLDER", help="Also save each picture as a PNG."
)


def combine_options(*decorators: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda command: reduce(lambda inner, outer: outer(inner), reversed(decorators), command)


class ProgressBars:
    """One bar for each stage, shown on a terminal once the stage takes over a second."""

    def __init__(self) -> None:
        self.bar: Any = None

    def __call__(self, stage: str, done: int, total: int) -> None:
        if not sys.stderr.isatty():
            return
        if self.bar is None:
            from tqdm import tqdm

            self.bar = tqdm(desc=stage, total=total, delay=1, leave=False)
        self.bar.update(done - self.bar.n)
        if done == total:
            self.bar.close()
            self.bar = None


def print_result(
    result: Any,
    as_json: bool,
    report: str | None = None,
    *,
    errors: Iterable[object] = (),
    data: Any = None,
    **options: Any,
) -> None:
    """Print a result, or `data` as JSON. Exit with status 1 if there are `errors`."""
    if as_json:
        click.echo(json.dumps(kinlens.plain(result if data is None else data), indent=2))
    else:
        click.echo(kinlens.render(result, **options))
    if report:
        kinlens.write_report(result, report, **options)
        click.echo(f"Wrote {report}", err=True)
    if failed := sum(map(bool, errors)):
        click.echo(f"{failed:,} of the inputs could not be used.", err=True)
        sys.exit(1)
