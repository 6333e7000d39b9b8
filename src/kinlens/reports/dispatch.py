"""The generic functions that render a result as text or HTML."""

from functools import singledispatch
from importlib import import_module
from importlib.util import find_spec
from typing import Any, Literal

from kinlens.errors import SettingError

# The module prefix of each package whose renderers are not named after it.
MODULE_PREFIXES = {"detection": "kinship", "evaluation": "bench", "eigenfaces": "eigen"}


@singledispatch
def render_text(result: object, **options: Any) -> str:
    raise SettingError(f"result of type {type(result).__name__} has no text form.", "result")


@singledispatch
def render_page(result: object, **options: Any) -> object:
    raise SettingError(f"result of type {type(result).__name__} has no HTML report.", "result")


def render_result(result: Any, form: Literal["text", "page"], prior: float | None = None) -> object:
    """Render a result, or a list by the type of its first item."""
    item = result[0] if isinstance(result, list) and result else result
    # Import only this package's renderers: the others would slow the cold start.
    package = type(item).__module__.removeprefix("kinlens.").partition(".")[0]
    if find_spec(module := f"kinlens.reports.{MODULE_PREFIXES.get(package, package)}_{form}"):
        import_module(module)
    if prior is not None and not callable(getattr(result, "probability", None)):
        raise SettingError(f"prior applies only to Evidence, got {type(result).__name__}.", "prior")
    renderer = (render_text if form == "text" else render_page).dispatch(type(item))
    return renderer(result) if prior is None else renderer(result, prior=prior)
