"""An advisory screen: the logical OR of a skin classifier and a text classifier."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from kinlens.core.arrays import Booleans, Floats, sigmoid
from kinlens.detection.context import Networks
from kinlens.errors import FILE_ERRORS, DataError
from kinlens.io.images import read_photo
from kinlens.io.pages import PAGE_SUFFIXES, read_page
from kinlens.ml.classifier import SmallClassifier
from kinlens.ml.estimator import Estimator
from kinlens.skin.colour import has_usable_colour
from kinlens.skin.masks import NO_COLOUR_NOTE, find_source_faces
from kinlens.skin.regions import extract_skin_features

MIN_EXAMPLES = 5  # per class, for a branch to be trained
MAX_VOCABULARY_SIZE = 50_000


@dataclass(frozen=True, slots=True, eq=False)
class Document:
    """The features of a photo, or of a page and the photos saved with it."""

    path: Path
    images: dict[Path, Floats]
    words: Counter[str] | None
    notes: tuple[str, ...]


def read_document(path: Path, networks: Networks, *, discount_faces: bool) -> Document:
    is_page = path.suffix.lower() in PAGE_SUFFIXES
    text, photos = read_page(path) if is_page else (None, [path])
    images, notes = {}, []
    for photo in photos:
        try:
            pixels = read_photo(photo)
        except FILE_ERRORS as error:
            if not is_page:
                raise
            notes.append(str(error))
            continue
        if has_usable_colour(pixels):
            faces = find_source_faces(photo, pixels, networks) if discount_faces else []
            images[photo.resolve()] = extract_skin_features(pixels, faces)
        else:
            notes.append(f"{photo} {NO_COLOUR_NOTE}")
    words = None if text is None else Counter(re.findall(r"\w{2,30}", text.casefold()))
    return Document(path, images, words, tuple(notes))


@dataclass(eq=False)
class WordClassifier(Estimator):
    """Logistic regression on a page's log word counts."""

    def fit(self, pages: Sequence[Counter[str]], labels: Booleans) -> Self:
        from sklearn.feature_extraction import DictVectorizer
        from sklearn.linear_model import LogisticRegression

        page_counts = Counter(word for page in pages for word in page)
        if not (vocabulary := dict(page_counts.most_common(MAX_VOCABULARY_SIZE))):
            raise DataError("The pages hold no words to learn from.")
        features, vectorizer = map(_compute_word_features, pages), DictVectorizer()
        rows = [{word: x for word, x in row.items() if word in vocabulary} for row in features]
        model = LogisticRegression(alpha=0.05, class_weight="balanced")
        model.fit(vectorizer.fit_transform(rows), labels)
        self.weights_ = dict(zip(vectorizer.feature_names_, model.coef_[0].tolist(), strict=True))
        self.bias_ = float(model.intercept_[0])
        return self

    def predict_probability(self, page: Counter[str]) -> float:
        features = _compute_word_features(page)
        log_odds = sum(self.weights_.get(word, 0) * x for word, x in features.items())
        return float(sigmoid(np.array(log_odds + self.bias_)))


def _compute_word_features(page: Counter[str]) -> dict[str, float]:
    log_counts = np.log1p(list(page.values()))
    return dict(zip(page, (log_counts / (np.linalg.norm(log_counts) or 1)).tolist(), strict=True))


@dataclass(eq=False, kw_only=True)
class Screen(Estimator):
    """An advisory content screen with an image branch and a text branch.

    `train_screen` fits one, and `screen` applies it.

    Parameters
    ----------
    discount_faces : bool
        Exclude the skin of heads, so that a close-up portrait is not flagged.

    Attributes
    ----------
    image_, text_ : Estimator or None
        Each branch's classifier. None if it had too few examples.
    """

    discount_faces: bool = True

    def fit(
        self, documents: Sequence[Document], labels: Booleans, min_examples: int = MIN_EXAMPLES
    ) -> Self:
        """Fit each branch that has enough examples.

        Parameters
        ----------
        documents : sequence of Document
        labels : (n,) ndarray of bool
            True for a document to flag.
        min_examples : int
            The minimum per class for a branch to be fitted.

        Returns
        -------
        self

        Raises
        ------
        DataError
            If neither branch can be fitted.
        """
        images = [row for document in documents for row in document.images.values()]
        pages = [document.words for document in documents if document.words is not None]
        image_labels = np.repeat(labels, [len(document.images) for document in documents])
        page_labels = np.repeat(labels, [document.words is not None for document in documents])
        self.image_ = self.text_ = None
        if np.bincount(image_labels, minlength=2).min() >= min_examples:
            self.image_ = SmallClassifier().fit(np.array(images), image_labels)
        if np.bincount(page_labels, minlength=2).min() >= min_examples:
            self.text_ = WordClassifier().fit(pages, page_labels)
        if not (self.image_ or self.text_):
            raise DataError(f"Each folder needs at least {MIN_EXAMPLES} colour photos or pages.")
        return self

    def predict_scores(self, document: Document) -> tuple[float | None, float | None]:
        """Compute each branch's probability that a document should be flagged.

        Parameters
        ----------
        document : Document

        Returns
        -------
        image_score, text_score : float or None
            None if the branch is not fitted or the document has no input for it.
        """
        image_score = text_score = None
        if self.image_ and document.images:
            rows = np.array(list(document.images.values()))
            image_score = float(self.image_.predict_probabilities(rows).max())
        if self.text_ and document.words is not None:
            text_score = self.text_.predict_probability(document.words)
        return image_score, text_score
