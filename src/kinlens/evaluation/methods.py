"""What `bench` and `train` accept as a method, and the options that modify it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from kinlens.errors import SettingError
from kinlens.features.all import Embedding, OnnxDescriptor
from kinlens.features.base import Describer
from kinlens.io.files import PathLike
from kinlens.kinship.methods import Method, method_named
from kinlens.kinship.model import Model
from kinlens.scorers.adapters import ScorerSource, get_display_name
from kinlens.scorers.all import Cosine

type MethodSource = str | Method | Model | Describer | ScorerSource


def _build_method(source: MethodSource) -> Method:
    match source:
        case str():
            return method_named(source)
        case Method():
            return source
        case Model():
            return Method.from_model(source)
        case Describer():
            return Method(get_display_name(source), source, Cosine())
    return Method(get_display_name(source), Embedding(), source)


def accepts_any_embedding(method: Method) -> bool:
    """Return whether another network's vectors can replace those of the method's describer."""
    is_tied = method.pretrained or method.name == "relative"
    return not is_tied and type(method.describer) is Embedding


def resolve_methods(
    sources: Sequence[MethodSource], settings: Mapping[str, Any], descriptor: PathLike | None
) -> list[Method]:
    methods, unused = [], set(settings)
    for method in map(_build_method, sources):
        if not method.pretrained and (names := settings.keys() & method.scorer.get_params().keys()):
            scorer = method.scorer.clone().set_params(**{name: settings[name] for name in names})
            method, unused = replace(method, scorer=scorer), unused - names
        if descriptor is not None:
            if not accepts_any_embedding(method):
                message = f"descriptor needs the method `head` or `cosine`, got `{method.name}`."
                raise SettingError(message, parameter="descriptor")
            method = replace(method, describer=OnnxDescriptor.at(descriptor))
        methods.append(method)
    if unused:
        known = {name for m in methods if not m.pretrained for name in m.scorer.get_params()}
        accepted = ", ".join(sorted(known)) or "none"
        raise SettingError(f"Unknown setting `{min(unused)}`. These methods accept: {accepted}.")
    return methods


def create_unique_name(name: str, taken: Collection[str]) -> str:
    candidates = [name, *(f"{name} {number}" for number in range(2, len(taken) + 2))]
    return next(candidate for candidate in candidates if candidate not in taken)
