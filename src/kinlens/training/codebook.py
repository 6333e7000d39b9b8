"""Fit the codebook of the LE descriptor to FIW's training faces."""

from pathlib import Path

import numpy as np
from sklearn.cluster import MiniBatchKMeans

from kinlens.core.arrays import l2_normalize
from kinlens.detection.context import get_networks
from kinlens.detection.extraction import align_crop
from kinlens.features.texture import CODE_COUNT, sample_rings
from kinlens.io.files import atomic_write


def fit_codebook(data_directory: Path, output_directory: Path) -> None:
    networks = get_networks()
    paths = sorted(data_directory.glob("fiw/Train/train-faces/F*/MID1/*.jpg"))[::12]
    samples = np.concatenate([sample_rings(align_crop(path, networks))[::7] for path in paths])
    codes = l2_normalize(MiniBatchKMeans(CODE_COUNT, random_state=0).fit(samples).cluster_centers_)
    with atomic_write(output_directory / "codebook.npy") as file:
        np.save(file, codes.astype(np.float32))
