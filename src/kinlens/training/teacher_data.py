"""The real faces of the GPU route, with the identity teacher's embeddings of them."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from kinlens.training.devices import compile_on_gpu, embed_faces, to_device
from kinlens.training.espdl import EspdlNetwork
from kinlens.training.networks import IDENTITY_DIM
from kinlens.training.packs import load_attributes, load_faces, load_labels
from kinlens.training.pairs import TrainingPairs
from kinlens.training.projections import Projection, compute_top_axes
from kinlens.training.validation import Validation
from kinlens.training.workspace import Workspace

IDENTITY_PACKS = ("fiw_train", "cfp", "celeba")  # those whose labels name a person
PACK_NAMES = (*IDENTITY_PACKS, "fiw_other", "utk", "fairface")


class TeacherData:
    """`faces` begins with `family_count` faces of FIW, and with those that have `labels`."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, device = workspace, workspace.device
        self.validation, self.pairs = Validation(workspace), TrainingPairs(workspace)
        self.faces = torch.cat([load_faces(workspace, name) for name in PACK_NAMES])
        self.attributes = load_attributes(workspace, PACK_NAMES)
        names = [load_labels(workspace, name) for name in IDENTITY_PACKS]
        self.family_count = len(names[0])
        labels = np.unique(np.concatenate(names), return_inverse=True)[1]
        self.labels = torch.tensor(labels, device=device)
        self.network = to_device(EspdlNetwork(workspace.find_pack("mbf.espdl")), device).eval()
        self._forward = compile_on_gpu(self.network, device)
        raw = self._embed_raw(self.faces)
        axes = compute_top_axes(raw.T.cov(), IDENTITY_DIM)
        self._projection = Projection(raw[: len(labels)].mean(0), axes)
        self.identity = self._projection.project_embeddings(raw)
        self.validation_identity = self.embed_identity(self.validation.faces)

    def _embed_raw(self, faces: Tensor) -> Tensor:
        return F.normalize(embed_faces(self._forward, faces, mirror=True, dtype=torch.float16))

    def embed_identity(self, faces: Tensor) -> Tensor:
        return self._projection.project_embeddings(self._embed_raw(faces))

    def evaluate_traits(self, validation_traits: Tensor) -> float:
        """Return the validation AUC of a trait block fused with the identity block."""
        return self.validation.fuse_scores(self.validation_identity, validation_traits)[0]
