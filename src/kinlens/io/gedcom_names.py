"""Every name under which a GEDCOM record knows a person."""

import re
import unicodedata
from collections.abc import Iterator

from kinlens.io.gedcom_lines import Node
from kinlens.io.regions import normalize_name

MAX_NAME_LENGTH = 500
LITERAL_SLASH = "\u2215"  # stands for `/` inside a name, where `/` delimits the surname
VARIANT_TAGS = ("TRAN", "ROMN", "FONE", "_AKA", "_AKAN", "_ALIA", "ALIA", "_HEB", "_BIRN")
MARRIED_NAME_TAGS = ("_MARNM", "_MARN", "_MARRNAME")
NICKNAME_TAGS = ("NICK", "_RUFNAME")
NICKNAME_PATTERN = re.compile(r'["“„(]([^"“”„()]+)["”“)]')


def read_names(person: Node) -> list[str]:
    """Return the distinct names of an INDI record, with the preferred one first."""
    nodes = person.find_all("NAME")
    parts = [_split_name(node) for node in nodes]
    first_given = next((given for given, _, _ in parts if given), "")
    first_surname = next((surname for _, surname, _ in parts if surname), "")
    names: list[str] = []
    for node, (given, surname, suffix) in zip(nodes, parts, strict=True):
        if names and surname and not given and not suffix:  # a married surname alone
            given = first_given
        if surname and not given and suffix:  # the surname comes first: /王/小明
            first_given = first_given or suffix
            names += [_join_parts(surname, suffix), f"{surname} {suffix}", f"{suffix} {surname}"]
        else:
            names.append(_join_parts(given, surname, suffix))
            if surname:
                names.append(_join_parts(NICKNAME_PATTERN.sub("", given).strip(), surname))
                names += [_join_parts(nick, surname) for nick in NICKNAME_PATTERN.findall(given)]
        if (piece := node.get_text("GIVN")) and surname:
            names.append(_join_parts(piece, surname))
        names += _list_variants(node, given or first_given, surname or first_surname)
    names += _list_variants(person, first_given, first_surname)
    return [name for name in dict.fromkeys(map(_clean_name, dict.fromkeys(names))) if name]


def _split_name(node: Node) -> tuple[str, str, str]:
    """Return the text before, inside and after the slashes, or else the name pieces."""
    text = re.sub(r"@[NP]\.N\.", "", node.text[:MAX_NAME_LENGTH])  # webtrees' placeholders
    given, surname, suffix = (part.strip() for part in [*text.split("/", 2), "", ""][:3])
    if node.children and ("/" in text or not text):
        given = given or ("" if suffix else node.get_text("GIVN"))
        surname = surname or _join_parts(node.get_text("SPFX"), node.get_text("SURN"))
    return given, surname, suffix.replace("/", " ").strip()


def _list_variants(node: Node, given: str, surname: str) -> Iterator[str]:
    for child in node.find_all(*MARRIED_NAME_TAGS, *NICKNAME_TAGS, *VARIANT_TAGS):
        if child.pointer or not child.text:
            continue
        before, inside, after = _split_name(child)
        name = _join_parts(before, inside, after)
        if child.tag in NICKNAME_TAGS:
            yield _join_parts(name, "" if name.endswith(surname) else surname)
        elif child.tag in MARRIED_NAME_TAGS and not (inside and (before or after)):
            # Programs write either the married surname or the whole name.
            is_whole = given.split()[:1] == name.split()[:1]
            yield name if is_whole else _join_parts(given, name)
        else:
            yield name


def _join_parts(*parts: str) -> str:
    """Join with spaces, except before a comma and between Chinese, Japanese or Korean letters."""
    name = ""
    for part in filter(None, parts):
        is_wide = all(unicodedata.east_asian_width(c) == "W" for c in name[-1:] + part[0])
        name += part if not name or is_wide or part[0] == "," else f" {part}"
    return name


def _clean_name(name: str) -> str:
    if name.isascii() and name.isprintable():
        return " ".join(name.split())
    return normalize_name(name).replace(LITERAL_SLASH, "/")
