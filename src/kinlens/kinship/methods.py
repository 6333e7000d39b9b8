"""The registry of methods: named pairs of a describer and a scorer."""

from collections.abc import Callable
from dataclasses import dataclass, fields

from kinlens.errors import SettingError
from kinlens.features.all import (
    Embedding,
    FangFeatures,
    Hog,
    Lbp,
    LearnedCodes,
    MeanColour,
    Pixels,
    Sift,
    ThreePatchLbp,
    Views,
)
from kinlens.features.base import Describer
from kinlens.features.fang import FEATURE_LENGTHS
from kinlens.kinship.model import Model, load_bundled_model
from kinlens.scorers.adapters import ScorerSource, adapt_scorer
from kinlens.scorers.all import (
    Bilinear,
    ChromaDistance,
    Cosine,
    FaceSpaceDistance,
    FeatureNeighbours,
    Fusion,
    KinshipHead,
    MultiTask,
    Nrml,
    Relative,
)
from kinlens.scorers.base import Scorer

type Recipe = tuple[Describer, Scorer]


@dataclass(frozen=True, slots=True, eq=False, init=False)
class Method:
    """A describer and a scorer, for `bench` and `train`.

    Parameters
    ----------
    name : str
        The label in results and model files.
    describer : Describer
        Maps an aligned face to a feature vector.
    scorer : Scorer, callable or scikit-learn classifier
        Maps a pair or trio of feature vectors to a raw score. A callable receives two vectors,
        child and parent. A classifier is fitted to their absolute difference and their product.
    model : Model, optional
        The trained model that `describer` and `scorer` belong to. The scorer is then not refitted.
    """

    name: str
    describer: Describer
    scorer: Scorer
    model: Model | None

    def __init__(
        self, name: str, describer: Describer, scorer: ScorerSource, model: Model | None = None
    ) -> None:
        if not isinstance(describer, Describer):
            message = f"describer must be a Describer instance, got {describer!r:.60}."
            raise SettingError(message, "describer")
        values = name, describer, adapt_scorer(scorer), model
        for field, value in zip(fields(self), values, strict=True):
            object.__setattr__(self, field.name, value)

    @property
    def pretrained(self) -> bool:
        """Whether the method wraps a trained model."""
        return self.model is not None

    @property
    def learns(self) -> bool:
        """Whether the scorer must be fitted to training trials."""
        return not (self.scorer.is_fixed or self.pretrained)

    @classmethod
    def from_model(cls, model: Model) -> Method:
        """Wrap a trained model as a method.

        Parameters
        ----------
        model : Model

        Returns
        -------
        Method
        """
        return cls(model.method, model.describer, model.scorer, model)

    def get_pretrained_model(self, seen_in_calibration: bool) -> Model | None:
        """Return `model`, or None if its calibration data include the test set."""
        return None if seen_in_calibration else self.model


def fuse_recipes(*recipes: Recipe) -> Recipe:
    describers, scorers = zip(*recipes, strict=True)
    views = Views(describers)
    return views, Fusion(scorers, views.lengths)


def _build_mnrml() -> Recipe:
    views = Views((Lbp(), LearnedCodes(), Sift(), ThreePatchLbp()))
    return views, Nrml(lengths=views.lengths)


def _build_mmtl() -> Recipe:
    return fuse_recipes(*((view, MultiTask()) for view in (Lbp(), Sift(), Hog(), Embedding())))


def _build_fusion() -> Recipe:
    return fuse_recipes(
        (Embedding(), load_bundled_model().scorer),
        (Embedding(), KinshipHead(alike=0.0)),
        (Sift(), MultiTask()),
        (Lbp(), MultiTask()),
        (MeanColour(6), KinshipHead(shrinkage=0.05, alike=0.0)),
        (MeanColour(), ChromaDistance()),
    )


RECIPES: dict[str, Callable[[], Recipe]] = {
    "head": lambda: (Embedding(), KinshipHead()),
    "cosine": lambda: (Embedding(), Cosine()),
    "colour-only": lambda: (MeanColour(), ChromaDistance()),
    "fang": lambda: (FangFeatures(), FeatureNeighbours(lengths=FEATURE_LENGTHS)),
    "sbm": lambda: (Sift(), Bilinear(kind="sbm")),
    "abm": lambda: (Sift(), Bilinear(kind="abm")),
    "rsbm": lambda: (Sift(), Bilinear(kind="rsbm", blocks=True, selection="voting")),
    "relative": lambda: (Embedding(), Relative(load_bundled_model().scorer)),
    "mtl": lambda: (Sift(), MultiTask()),
    "mmtl": _build_mmtl,
    "nrml": lambda: (Lbp(), Nrml()),
    "mnrml": _build_mnrml,
    "eigenfaces": lambda: (Pixels(), FaceSpaceDistance()),
    "fusion": _build_fusion,
}


def method_names() -> list[str]:
    """List the names that `method_named` accepts.

    Returns
    -------
    list of str
        "learned", the bundled model, comes first.
    """
    return ["learned", *RECIPES]


def method_named(name: str) -> Method:
    """Create a built-in method.

    Parameters
    ----------
    name : str
        One of `method_names`, in any case. "color" is accepted for "colour".

    Returns
    -------
    Method

    Raises
    ------
    SettingError
        If `name` is unknown.
    """
    if (key := name.lower().replace("color", "colour")) == "learned":
        return Method.from_model(load_bundled_model())
    if key not in RECIPES:
        raise SettingError(f"method must be one of {', '.join(method_names())}, got {name!r}.")
    return Method(key, *RECIPES[key]())
