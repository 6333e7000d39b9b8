"""Fit the bundled face-adapted skin model and people taggers."""

from itertools import product
from pathlib import Path

import cv2
import numpy as np

from kinlens.core.arrays import Floats
from kinlens.core.parallel import map_parallel
from kinlens.datasets.voc import read_voc_labels
from kinlens.detection.context import get_networks
from kinlens.detection.extraction import extract_faces
from kinlens.io.images import read_photo
from kinlens.ml.classifier import CLASSIFIER_KINDS, SmallClassifier
from kinlens.skin.adapted import FaceAdapted, extract_pixel_features
from kinlens.skin.colour import load_published_model
from kinlens.skin.people import PeopleTagger, extract_people_features, get_tagger_file_name
from kinlens.skin.regions import extract_skin_features
from kinlens.skin.sources import list_masked_photos

TRAIN_SLICE = np.s_[::3]  # of Pratheepan's photos, sorted by path; the rest are the test set


def fit_adaptation(data_directory: Path, output_directory: Path) -> None:
    networks, examples, masks = get_networks(), [], []
    for pair in list_masked_photos(data_directory / "pratheepan", None)[TRAIN_SLICE]:
        photo, is_skin = pair.read_pixels()
        if faces := extract_faces(photo, networks).faces:
            examples.append(extract_pixel_features(photo, faces, load_published_model()))
            mask, size = is_skin.view(np.uint8), examples[-1].thumbnail.shape[1::-1]
            masks.append(cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST_EXACT) > 0)
    FaceAdapted().fit(examples, masks).save(output_directory / "skin.npz")


def fit_taggers(data_directory: Path, output_directory: Path) -> None:
    detector = get_networks().detector
    labels_by_path = read_voc_labels(data_directory / "voc2007", "train")
    paths, labels = list(labels_by_path), np.array(list(labels_by_path.values()))

    def extract_features(index: int) -> Floats:
        photo = read_photo(paths[index])
        if index % 8 == 0:  # augmentation: old photos are greyscale
            photo = read_photo(cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY))
        return extract_people_features(photo, detector, faces=True)

    rows = np.array(list(map_parallel(extract_features, range(len(paths)))))
    skin_rows = rows[:, : len(extract_skin_features(np.zeros((1, 1, 3), np.uint8)))]
    for faces, kind in product((True, False), CLASSIFIER_KINDS):
        classifier = SmallClassifier(kind).fit(rows if faces else skin_rows, labels)
        path = output_directory / get_tagger_file_name(faces=faces, kind=kind)
        PeopleTagger(classifier=classifier, faces=faces).save(path)
