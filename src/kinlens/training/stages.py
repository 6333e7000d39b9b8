"""The stages of the recipe, by name."""

from collections.abc import Callable, Sequence
from pathlib import Path

from kinlens.inference.registry import Role
from kinlens.training.album import fit_album
from kinlens.training.codebook import fit_codebook
from kinlens.training.detector import train_detector
from kinlens.training.distillation import distill_embedder
from kinlens.training.embedder import train_embedder
from kinlens.training.evidence import fit_evidence
from kinlens.training.export_stages import export_detector, export_embedder
from kinlens.training.manifest import record_weights
from kinlens.training.packing import build_packs
from kinlens.training.skin import fit_adaptation, fit_taggers
from kinlens.training.teacher_labels import fit_traits, label_faces
from kinlens.training.workspace import Workspace

type Stage = Callable[[Workspace], None]


def make_recorded_stage(stage: Stage, *patterns: str, roles: Sequence[Role] = ()) -> Stage:
    """`patterns` match the files that `stage` writes, and `roles` the networks that it runs."""

    def run_stage(workspace: Workspace) -> None:
        stage(workspace)
        for pattern in patterns:
            record_weights(workspace.output_directory, pattern, roles)

    return run_stage


def make_fitting_stage(fit: Callable[[Path, Path], None], *patterns: str) -> Stage:
    return make_recorded_stage(
        lambda workspace: fit(workspace.data_directory, workspace.output_directory),
        *patterns,
        roles=("detector", "embedder"),
    )


TIMED_STAGES: dict[str, Callable[[Workspace, float], None]] = {
    "distill": distill_embedder,
    "embedder": train_embedder,
    "detector": train_detector,
}
UNTIMED_STAGES: dict[str, Stage] = {
    "packs": build_packs,
    "label": label_faces,
    "traits": fit_traits,
    "export-embedder": make_recorded_stage(export_embedder, "embedder.onnx"),
    "export-detector": make_recorded_stage(export_detector, "detector.onnx"),
    "codebook": make_recorded_stage(
        # Stored models hold features coded by it, so it stays when a network changes.
        lambda workspace: fit_codebook(workspace.data_directory, workspace.output_directory),
        "codebook.npy",
    ),
    "skin": make_fitting_stage(fit_adaptation, "skin.npz"),
    "people": make_fitting_stage(fit_taggers, "people-*.npz"),
    "evidence": make_fitting_stage(fit_evidence, "kinship.npz", "identity.npz", "age.npz"),
    "album": make_fitting_stage(fit_album, "album.npz"),
}
