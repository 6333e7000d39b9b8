"""The text and the local images of a saved HTML page. Nothing is fetched."""

import os
from pathlib import Path
from urllib.parse import unquote

from kinlens.io.files import read_bytes, resolve_listed_path
from kinlens.io.images import SUFFIXES

PAGE_SUFFIXES = frozenset({".html", ".htm", ".xhtml"})
MAX_BYTES = 20_000_000


def read_page(path: Path) -> tuple[str, list[Path]]:
    from bs4 import BeautifulSoup

    page = BeautifulSoup(read_bytes(path, MAX_BYTES), "lxml")
    attributes = [
        tag.get(name)
        for tag_name, name in (("meta", "content"), ("img", "alt"))
        for tag in page(tag_name)
    ]
    text = " ".join([page.get_text(" "), *(str(value) for value in attributes if value)])
    directory = path.parent.resolve()
    names = (unquote(str(tag.get("src", "")).partition("?")[0]) for tag in page("img"))
    # Filter by name before any stat call: on `//host/x`, even that is a network request.
    paths = (resolve_listed_path(name, directory) for name in names)
    linked = dict.fromkeys(Path(os.path.normpath(path)) for path in paths)
    local = [p for p in linked if p.is_relative_to(directory) and p.suffix.lower() in SUFFIXES]
    return text, [photo for photo in local if os.path.isfile(photo)]  # noqa: PTH113 - never raises
