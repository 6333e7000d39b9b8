"""Kinship and identity metrics on FIW's validation families."""

import numpy as np
import torch
import torch.nn.functional as F
from sklearn.linear_model import LogisticRegression
from torch import Tensor

from kinlens.core.arrays import Booleans, Floats, Integers
from kinlens.io.files import read_text
from kinlens.ml.logistic import fit_balanced_logistic
from kinlens.ml.metrics import Roc
from kinlens.training.networks import split_blocks
from kinlens.training.packs import load_faces, load_labels
from kinlens.training.pairs import list_face_pairs
from kinlens.training.workspace import Workspace


class Validation:
    """Every method takes embeddings with one row for each of `faces`."""

    def __init__(self, workspace: Workspace) -> None:
        self.faces, identities = load_faces(workspace, "fiw_val"), load_labels(workspace, "fiw_val")
        lines = map(str.split, read_text(workspace.find_pack("val_choose.txt")).splitlines())
        links = {
            (_get_identity(first), _get_identity(second)): relation
            for _, first, second, relation, is_kin in lines
            if is_kin == "1"
        }
        rows = list_face_pairs(workspace, "fiw_val", list(links), 12)
        relations = np.array(list(links.values()))[rows[:, 2]]
        rng, shuffled = np.random.default_rng(0), []
        for relation in [*np.unique(relations)] * 3:
            chosen = rows[relations == relation]
            shuffled.append(np.column_stack([chosen[:, 0], rng.permutation(chosen[:, 1])]))
        negatives: Integers = np.concatenate(shuffled)
        first_family, second_family = identities.astype("U5")[negatives].T
        is_unrelated: Booleans = first_family != second_family
        negatives = negatives[is_unrelated]
        self.pairs = torch.tensor(np.concatenate([rows[:, :2], negatives]), device=workspace.device)
        self.is_kin = np.arange(len(self.pairs)) < len(rows)
        identity_indexes = np.unique(identities, return_inverse=True)[1]
        self.identities = torch.tensor(identity_indexes, device=workspace.device)

    def score_pairs(self, *blocks: Tensor) -> Floats:
        """Return each pair's dot product, in one column for each block."""
        first, second = self.pairs.T
        scores = torch.stack([(block[first] * block[second]).sum(1) for block in blocks], 1)
        return scores.float().cpu().numpy()

    def fuse_scores(self, *blocks: Tensor) -> tuple[float, Floats]:
        """Return the AUC of the logistic fusion of the blocks' dot products, and its weights."""
        scores = self.score_pairs(*blocks)
        weights = LogisticRegression().fit(10 * scores, self.is_kin).coef_[0] * 10
        return round(Roc.from_scores(scores @ weights, self.is_kin).auc, 4), weights.round(2)

    def evaluate_kinship(self, outputs: Tensor) -> tuple[float, float]:
        """Return the AUC, and the balanced accuracy at a likelihood ratio of 1."""
        identity, traits = split_blocks(outputs)
        scores = self.score_pairs(F.normalize(identity), traits)
        weights, bias = fit_balanced_logistic(scores, self.is_kin)
        log_ratios = scores @ weights + bias
        accuracy = (
            (log_ratios[self.is_kin] > 0).mean() + (log_ratios[~self.is_kin] <= 0).mean()
        ) / 2
        return Roc.from_scores(log_ratios, self.is_kin).auc, float(accuracy)

    def compute_identity_recall(self, embeddings: Tensor, false_match_rate: float = 1e-3) -> float:
        embeddings = F.normalize(embeddings)
        scores, is_same = embeddings @ embeddings.T, self.identities[:, None] == self.identities
        impostors = scores[~is_same]
        threshold = impostors.topk(int(len(impostors) * false_match_rate) + 1).values[-1]
        return (scores[is_same.fill_diagonal_(False)] > threshold).float().mean().item()

    def format_report(self, outputs: Tensor, targets: Tensor) -> str:
        blocks = split_blocks(outputs)
        identity, trait = (
            F.cosine_similarity(block, expected).mean()
            for block, expected in zip(blocks, split_blocks(targets), strict=True)
        )
        return (
            f"cosine to the targets: identity {identity:.3f}, traits {trait:.3f}; "
            f"kinship AUC {self.fuse_scores(*blocks)[0]}; "
            f"identity recall {self.compute_identity_recall(blocks[0]):.4f}"
        )


def _get_identity(path: str) -> str:
    return "/".join(path.split("/")[2:4])
