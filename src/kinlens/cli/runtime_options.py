"""The options that choose the detector, the device and the cluster."""

from typing import Any

import click

import kinlens


def _apply_setting(ctx: click.Context, parameter: click.Parameter, value: Any) -> None:
    if value is not None and not ctx.resilient_parsing:
        ctx.with_resource(kinlens.using(**{str(parameter.name): value}))


def _create_option(name: str, **settings: Any) -> click.Option:
    return click.Option([name], expose_value=False, callback=_apply_setting, **settings)


NETWORK_OPTIONS = [
    _create_option(
        "--detector",
        metavar="NETWORK",
        help="Another face detector: an ONNX file, its folder, or yunet (downloads it).",
    ),
    _create_option(
        "--device",
        type=click.Choice(["cpu", "cuda"], case_sensitive=False),
        help="Where the networks run.  [default: cpu]",
    ),
]
SCHEDULER_OPTION = _create_option(
    "--scheduler", metavar="ADDRESS", is_eager=True, help="Share the work out on a Dask cluster."
)


def add_runtime_options(main: click.Group, *, local: list[str], distributed: list[str]) -> None:
    for path in local + distributed:
        command: Any = main
        for name in path.split():
            command = command.commands[name]
        command.params += [*NETWORK_OPTIONS, *[SCHEDULER_OPTION] * (path in distributed)]
