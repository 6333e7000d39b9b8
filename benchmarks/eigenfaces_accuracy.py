"""`python -m benchmarks.eigenfaces_accuracy DATA`: figures of docs/eigenfaces.md."""

import sys
from pathlib import Path

import numpy as np
from sklearn.decomposition import PCA
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import kinlens
from kinlens.core.boxes import compute_areas, compute_iou
from kinlens.datasets.wider import read_wider_boxes

TOP, MIN_SIDE, MIN_IOU = 3, 56, 0.3
SCORES = {"published": {"score": "published"}, "no skin": {"skin": False}, "default": {}}


def measure_agreement(orl: kinlens.FaceSet, k: int) -> str:
    agreements = []
    for train, test in map(orl.split, range(20)):
        gallery, probes = (subset.faces.reshape(len(subset), -1) for subset in (train, test))
        reference = make_pipeline(PCA(k, svd_solver="full"), KNeighborsClassifier(1))
        space = kinlens.Eigenfaces(k).fit(train.faces)
        predictions = (
            kinlens.UserBase().fit(space, train.faces, train.people).predict(space, test.faces)
        )
        agreements += list(predictions == reference.fit(gallery, train.people).predict(probes))
    return f"K = {k}: {sum(agreements):,} of {len(agreements):,} predictions are scikit-learn's"


def measure_search(orl: kinlens.FaceSet, wider: Path) -> str:
    model = kinlens.train_eigenfaces(orl.resize_faces((25, 25)), kinlens.Eigenfaces(10)).product
    matches: dict[str, list[bool]] = {name: [] for name in SCORES}
    for path, boxes in read_wider_boxes(wider, test=True).items():
        if np.count_nonzero(compute_areas(boxes) >= MIN_SIDE**2) >= TOP:
            for name, options in SCORES.items():
                regions = kinlens.find_regions(path, model, top=TOP, **options).regions
                predicted = np.array([region.box for region in regions], float)
                matches[name] += list(compute_iou(predicted, boxes).max(1) >= MIN_IOU)
    return "\n".join(f"{name}: {np.mean(m):.1%} of {len(m)} boxes" for name, m in matches.items())


if __name__ == "__main__":
    data = Path(sys.argv[1])
    faces = kinlens.read_faces(data / "orl/ORL_32x32.mat")
    print(*(measure_agreement(faces, k) for k in (10, 20, 100)), sep="\n", flush=True)
    print(measure_search(faces, data / "wider"))
