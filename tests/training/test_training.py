from importlib.util import find_spec
from itertools import count, pairwise, repeat

import numpy as np
import pytest
from required_tools import skip_missing_tool

import kinlens
from kinlens.core.arrays import l2_normalize
from kinlens.errors import DataError, SettingError
from kinlens.inference.session import Network

pytestmark = pytest.mark.slow  # importing torch alone takes seconds


@pytest.fixture(autouse=True)
def torch():
    if not find_spec("torch"):
        skip_missing_tool("The `train` extra")
    import torch

    torch.manual_seed(0)
    return torch


@pytest.fixture
def workspace(torch, tmp_path):
    from kinlens.training.workspace import Workspace

    return Workspace(tmp_path, tmp_path, device=torch.device("cpu"))


@pytest.fixture
def fake_clock(torch, monkeypatch):
    """Each training step takes one second, so that the step count does not depend on the load."""
    monkeypatch.setattr("kinlens.training.schedule.monotonic", count().__next__)


@pytest.fixture(scope="module")
def faces(create_synthetic_face):
    """Twelve faces for training, then four that are held out."""
    return np.array(
        [create_synthetic_face(index % 4, index).resize((112, 112)) for index in range(16)]
    )


@pytest.mark.parametrize(
    ("name", "class_name"),
    [("compact", "CompactEmbedder"), ("detector", "Detector"), ("legacy", "LegacyEmbedder")],
)
def test_committed_checkpoint_loads_strictly(workspace, name, class_name):
    from safetensors.torch import load_file

    from kinlens.training import networks

    state = load_file(workspace.checkpoint_directory / f"{name}.safetensors")
    getattr(networks, class_name)().load_state_dict(state, strict=True)


def test_saved_checkpoint_takes_precedence_over_the_committed_one(workspace):
    from kinlens.training.networks import Detector

    workspace.save_checkpoint(saved := Detector(), "detector")
    assert (
        workspace.load_checkpoint(Detector(), "detector").heads[0].bias.equal(saved.heads[0].bias)
    )


def test_distillation_lowers_the_error_on_held_out_faces(torch, faces, fake_clock, monkeypatch):
    from kinlens.training.devices import to_pixels
    from kinlens.training.distillation import train_student
    from kinlens.training.networks import CompactEmbedder, make_conv, make_stage
    from kinlens.training.teacher_labels import TeacherLabels

    # A narrow student at a high learning rate: the full one takes over a second per step.
    monkeypatch.setattr("kinlens.training.distillation.LEARNING_RATE", 0.05)
    network, widths = CompactEmbedder(), pairwise([3, 8, 8, 96, 192])
    network.body = torch.nn.Sequential(*(make_stage(*pair, 0) for pair in widths))
    network.neck = make_conv(192, 2, 1)
    network.projection, network.attributes = torch.nn.Linear(98, 512), torch.nn.Linear(98, 3)
    targets = torch.nn.functional.normalize(torch.randn(2, 512)).repeat(8, 1)  # one per portrait
    middle, last = np.zeros((16, 14, 14, 64), np.int8), np.zeros((16, 7, 7, 128), np.int8)
    labels = TeacherLabels(faces, middle, last, None)

    @torch.no_grad()
    def compute_error():
        outputs = network.eval()(to_pixels(torch.tensor(faces[12:])))
        return (outputs[:, :512] - targets[12:]).square().sum(1).mean()

    initial_error, rng = compute_error(), np.random.default_rng(0)
    batches = (rng.permutation(12)[:8] for _ in repeat(None))
    list(train_student(network, labels, targets, -torch.ones(16, 3), batches, seconds=35))
    assert compute_error() < initial_error / 4


def test_detector_loss_falls_on_held_out_crops(torch, workspace, face_crops, fake_clock):
    from kinlens.training.crops import sample_crops
    from kinlens.training.detector import compute_losses, make_grid, train_on_crops
    from kinlens.training.detector_data import Sample, stack_samples
    from kinlens.training.networks import Detector

    detected = [kinlens.faces(head)[0] for head in face_crops]
    labels = [np.append(face.box, face.points)[None] for face in detected]
    samples = [Sample(head, label, 1) for head, label in zip(face_crops, labels, strict=True)]
    photos, indices = stack_samples(samples, workspace.device), torch.arange(32) % 2
    crops, *truth = sample_crops(
        photos.canvas, indices, photos.labels[indices], photos.sizes[indices], 0 * indices, 96
    )
    network = Detector()

    @torch.no_grad()
    def compute_loss():
        return compute_losses(network.eval()(crops), *truth, *make_grid(96, workspace.device)).sum()

    initial_loss = compute_loss()
    list(train_on_crops(network, photos, seconds=80, crop_side=96, batch_size=8))
    assert compute_loss() < initial_loss / 3


def test_tensor_crop_sampling_matches_opencv(torch, face_crops):
    from kinlens.training.crops import sample_pixels
    from kinlens.training.packs import CANVAS_SIDE

    canvas = torch.zeros(2, CANVAS_SIDE, CANVAS_SIDE, 3, dtype=torch.uint8)
    canvas[:, :160, :160] = torch.tensor(np.array(face_crops))
    indices, (x, y) = torch.tensor([1, 0]), torch.randint(-40, 700, (2, 2, 16, 16)) / 4
    expected = sample_pixels(face_crops, indices, x, y)
    assert (sample_pixels(canvas, indices, x, y) - expected).abs().max() <= 1


def test_quantized_embedder_matches_float_embedder(torch, workspace, faces, tmp_path):
    from kinlens.training.devices import embed_faces
    from kinlens.training.export import export_network
    from kinlens.training.networks import CompactEmbedder

    network = workspace.load_checkpoint(CompactEmbedder(), "compact")
    export_network(network, [faces[:12]], path := tmp_path / "embedder.onnx")
    expected = embed_faces(network, torch.tensor(faces[12:]), dtype=torch.float32).numpy()
    actual = Network(path)(faces[12:])[0]
    assert (l2_normalize(actual[:, :512]) * l2_normalize(expected[:, :512])).sum(1).min() > 0.98


def test_face_pack_returns_its_faces_and_attributes(workspace, faces):
    from kinlens.training import packs

    sheet = np.zeros((packs.SHEET_COLUMNS**2, 112, 112, 3), np.uint8)
    sheet[:3] = faces[:3]
    workspace.pack_directory.mkdir()
    packs.write_pack(
        workspace.pack_directory / "sample.npz",
        [packs.encode_webp(packs.tile_images(sheet, packs.SHEET_COLUMNS), 88)],
        counts=[3],
        identity=np.array(["?20-29|Female|", "?more than 70|Male|", "F0001/MID1"], "S"),
    )
    assert np.abs(packs.load_faces(workspace, "sample").float().numpy() - faces[:3]).mean() < 4
    expected = [[20, 30, 0], [70, 95, 1], [-1, -1, -1]]
    assert packs.load_attributes(workspace, ["sample"]).tolist() == expected


def test_missing_input_error_names_prerequisite_stage(workspace):
    from kinlens.training.stages import TIMED_STAGES

    with pytest.raises(DataError, match="`label` stage"):
        TIMED_STAGES["distill"](workspace, 1)


def test_embedder_stage_requires_cuda(workspace):
    from kinlens.training.stages import TIMED_STAGES

    with pytest.raises(SettingError, match="CUDA"):
        TIMED_STAGES["embedder"](workspace, 1000)


@pytest.mark.parametrize("stage", ["direct=5", "distill", "distill=0", "label=5"])
def test_invalid_stage_is_rejected_before_any_stage_runs(invoke_cli, tmp_path, stage):
    from kinlens.training.__main__ import main

    result = invoke_cli(tmp_path, tmp_path / "work", "packs", stage, status=2, command=main)
    assert f"`{stage}` is not among" in result.output
    assert not (tmp_path / "work").exists()
