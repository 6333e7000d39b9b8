from pathlib import Path

import click
import torch

from kinlens.errors import KinlensError
from kinlens.io.files import create_directory
from kinlens.training.stages import TIMED_STAGES, UNTIMED_STAGES, Stage
from kinlens.training.workspace import Workspace

STAGE_NAMES = ", ".join([*(f"{name}=SECONDS" for name in TIMED_STAGES), *UNTIMED_STAGES])


def parse_stage(text: str) -> Stage:
    if text in UNTIMED_STAGES:
        return UNTIMED_STAGES[text]
    name, _, seconds = text.partition("=")
    if name in TIMED_STAGES and seconds.isdecimal() and int(seconds):
        return lambda workspace: TIMED_STAGES[name](workspace, int(seconds))
    raise click.UsageError(f"`{text}` is not among: {STAGE_NAMES}.")


@click.command(epilog=f"Stages: {STAGE_NAMES}.")
@click.argument("data_directory", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("work_directory", type=click.Path(file_okay=False, path_type=Path))
@click.argument("stages", nargs=-1, required=True)
@click.option(
    "--rehearse", is_flag=True, help="Train on a few images, and write weights to WORK_DIRECTORY."
)
def main(
    data_directory: Path, work_directory: Path, stages: tuple[str, ...], rehearse: bool
) -> None:
    """Run STAGES in order. WORK_DIRECTORY keeps the packs and the checkpoints."""
    parsed_stages = [parse_stage(text) for text in stages]
    torch.backends.cudnn.benchmark = True
    torch.compiler.config.recompile_limit = 64
    torch.set_float32_matmul_precision("high")
    try:
        workspace = Workspace(data_directory, create_directory(work_directory), rehearse)
        for stage in parsed_stages:
            stage(workspace)
    except KinlensError as error:
        raise click.ClickException(str(error)) from error


if __name__ == "__main__":
    main()
