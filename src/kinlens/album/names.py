"""The keys by which names are compared."""

import re

from kinlens.core.text import fold_accents, fold_case
from kinlens.io.regions import normalize_name

# Letters that Unicode does not decompose into a base letter and an accent.
BASE_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "\u0131": "i", "æ": "ae", "œ": "oe", "þ": "th"}
)


def compute_name_key(name: str) -> str:
    return fold_case(normalize_name(name))


def compute_search_key(name: str) -> str:
    """Ignore accents and punctuation, as well as letter case."""
    folded = fold_accents(normalize_name(name)).translate(BASE_LETTERS)
    return " ".join(re.sub(r"[-,.]", " ", re.sub("['\u2019\"]", "", folded)).split()) or folded
