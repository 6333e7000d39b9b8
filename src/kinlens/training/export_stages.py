"""The export stages: choose the checkpoint and the calibration inputs, and check the result."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from torch import Tensor

from kinlens.detection.geometry import resize_image
from kinlens.errors import ModelError
from kinlens.inference.session import Network
from kinlens.io.files import atomic_write
from kinlens.training.devices import embed_faces
from kinlens.training.export import export_network
from kinlens.training.networks import CompactEmbedder, Detector, Embedder
from kinlens.training.packs import decode_images, load_faces, load_labels
from kinlens.training.teacher_data import PACK_NAMES
from kinlens.training.validation import Validation
from kinlens.training.workspace import Workspace, log_message

CALIBRATION_FACE_COUNT, FACE_BATCH_SIZE = 512, 32
CALIBRATION_PHOTO_COUNT, PHOTO_BATCH_SIZE = 64, 8
MAX_ACCURACY_LOSS = 0.003


def load_calibration_faces(workspace: Workspace) -> Tensor:
    """Return evenly spaced training faces, in whole batches."""
    total = sum(len(load_labels(workspace, name)) for name in PACK_NAMES)
    step = max(1, total // CALIBRATION_FACE_COUNT)
    # The clone releases each pack before the next one is decoded.
    faces = torch.cat([load_faces(workspace, name)[::step].clone() for name in PACK_NAMES]).cpu()
    return faces[: len(faces) - len(faces) % FACE_BATCH_SIZE]


def export_embedder(workspace: Workspace) -> None:
    has_deep_student = (workspace.work_directory / "embedder.safetensors").exists()
    name = "embedder" if has_deep_student else "compact"
    network = workspace.load_checkpoint(Embedder() if has_deep_student else CompactEmbedder(), name)
    log_message("exporting", workspace.find_checkpoint(f"{name}.safetensors"))
    batches = [batch.numpy() for batch in load_calibration_faces(workspace).split(FACE_BATCH_SIZE)]
    validation = Validation(workspace)
    with TemporaryDirectory() as directory:
        export_network(network, batches, path := Path(directory, "embedder.onnx"))
        quantized, content = Network(path), path.read_bytes()
        parts = validation.faces.cpu().split(FACE_BATCH_SIZE)
        outputs = np.concatenate([quantized(part.numpy())[0] for part in parts])
    expected = embed_faces(network, validation.faces, dtype=torch.float32)
    float_auc, float_accuracy = validation.evaluate_kinship(expected)
    auc, accuracy = validation.evaluate_kinship(expected.new_tensor(outputs))
    log_message(f"validation AUC: float {float_auc:.4f}, 8-bit {auc:.4f}")
    log_message(f"validation accuracy: float {float_accuracy:.2%}, 8-bit {accuracy:.2%}")
    if float_accuracy - accuracy >= MAX_ACCURACY_LOSS:
        raise ModelError(
            f"Quantization lowers the accuracy by {100 * (float_accuracy - accuracy):.2f} points; "
            f"the limit is {100 * MAX_ACCURACY_LOSS:g}. embedder.onnx was not written."
        )
    with atomic_write(workspace.output_directory / "embedder.onnx") as file:
        file.write(content)


def export_detector(workspace: Workspace) -> None:
    network = workspace.load_checkpoint(Detector(), "detector")
    log_message("exporting", workspace.find_checkpoint("detector.safetensors"))
    count = PHOTO_BATCH_SIZE if workspace.is_rehearsal else CALIBRATION_PHOTO_COUNT
    with np.load(workspace.find_pack("photos.npz")) as pack:
        step = max(1, len(pack["ends"]) // count)
        photos = [
            resize_image(p, 640, 480) for p in decode_images(pack, slice(0, step * count, step))
        ]
    batches = np.split(np.array(photos), count // PHOTO_BATCH_SIZE)
    export_network(network, batches, workspace.output_directory / "detector.onnx")
