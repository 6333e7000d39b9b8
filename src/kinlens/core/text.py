"""Case-insensitive and accent-insensitive keys for names."""

import unicodedata


def fold_case(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


def fold_accents(text: str) -> str:
    if text.isascii():
        return text.lower()
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))
