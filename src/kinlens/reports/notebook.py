"""Any result as an HTML fragment, whose styles and scripts do not affect the notebook around it."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from kinlens.core.results import plain
from kinlens.detection.results import Face
from kinlens.errors import SettingError
from kinlens.kinship.results import ScoredTable
from kinlens.reports.dispatch import render_result
from kinlens.reports.page import get_environment, render_template

MAX_ROWS = 50


def render_fragment(result: Any) -> str:
    """Show the result's report, or else its text, or else a table of its fields."""
    # The page's own rules for its root element apply to the fragment's element.
    style = get_environment().get_template("style.css").render()
    style = re.sub(r"^(:root|body) \{", "& {", style, flags=re.MULTILINE)
    values: dict[str, Any] = {"frame": None, "body": None, "text": None, "rows": [], "crops": []}
    return render_template("fragment", style=style, **values | _select_view(result))


def _select_view(result: Any) -> dict[str, Any]:
    if isinstance(result, ScoredTable):
        return {"rows": _format_rows(result.records()[:MAX_ROWS]), "count": len(result.rows)}
    with suppress(SettingError):
        page = str(render_result(result, "page"))
        if "<script" in page:
            return {"frame": page}
        return {"body": page.partition("<main>")[2].rpartition("</main>")[0]}
    with suppress(SettingError):
        return {"text": render_result(result, "text")}
    items = result if isinstance(result, list) else [result]
    shown = items[:MAX_ROWS]
    crops = [item for item in shown if isinstance(item, Face) and item.crop is not None]
    return {"rows": _format_rows(plain(shown)), "count": len(items), "crops": crops}


def _format_rows(records: list[dict[str, Any]]) -> list[Mapping[str, object]]:
    """Omit each column that is None in every row."""
    columns = {key for record in records for key, value in record.items() if value is not None}
    return [
        {key: "" if value is None else value for key, value in record.items() if key in columns}
        for record in records
    ]
