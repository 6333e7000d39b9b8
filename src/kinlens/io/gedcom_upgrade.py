"""Rewriting GEDCOM 5.5.1 records as GEDCOM 7 without losing a line's content.

What version 7 cannot express under a standard tag is kept under an extension tag.
"""

import re
from collections.abc import Callable
from urllib.parse import quote

from kinlens.io.dates import DateRange, parse_date
from kinlens.io.gedcom_lines import Node
from kinlens.io.gedcom_links import BIRTH_PEDIGREES
from kinlens.io.gedcom_media import URL_PATTERN, decode_file_reference, guess_media_type
from kinlens.io.gedcom_writing import (
    PEDIGREES,
    create_date_node,
    create_enumeration_node,
    create_text_node,
)

REMOVED_TAGS = ("AFN", "RFN", "RIN", "SUBN", "BLOB")
EXACT_DATE_PARENTS = ("HEAD", "CHAN", "CREA", "STAT")  # their dates take no PHRASE
EVENT_TAGS = ("BIRT", "CHR", "BAPM", "DEAT", "BURI", "CREM", "MARR", "DIV")
MEDIA_KINDS = "AUDIO BOOK CARD ELECTRONIC FICHE FILM MAGAZINE MANUSCRIPT MAP NEWSPAPER PHOTO \
TOMBSTONE VIDEO"
ENUMERATIONS = {
    ("FAMC", "PEDI"): PEDIGREES,
    ("NAME", "TYPE"): ("AKA", "BIRTH", "IMMIGRANT", "MAIDEN", "MARRIED", "PROFESSIONAL"),
    ("ASSO", "ROLE"): ("FRIEND", "CLERGY"),
    ("EVEN", "ROLE"): ("CHIL", "HUSB", "WIFE", "MOTH", "FATH", "SPOU"),
    ("FORM", "MEDI"): tuple(MEDIA_KINDS.split()),
    ("CALN", "MEDI"): tuple(MEDIA_KINDS.split()),
}
RENAMED_TAGS = {
    ("ASSO", "RELA"): "ROLE",
    ("FORM", "TYPE"): "MEDI",
    ("HEAD", "FILE"): "_FILE",
    ("NAME", "ROMN"): "TRAN",
    ("NAME", "FONE"): "TRAN",
    ("PLAC", "ROMN"): "TRAN",
    ("PLAC", "FONE"): "TRAN",
    ("TRAN", "TYPE"): "_TYPE",
}
AGE_PATTERN = re.compile(r"([<>] )?(?=\d)(\d+y ?)?(\d+m ?)?(\d+w ?)?(\d+d)?")


def upgrade_record(record: Node, allocate_id: Callable[[], str]) -> list[Node]:
    """Convert `record` in place. Return it, with a record for each inline OBJE or SOUR."""
    records = [record]
    if record.tag == "HEAD":
        record.children = [child for child in record.children if child.tag not in ("GEDC", "CHAR")]

    def upgrade_node(node: Node, parent_tag: str) -> None:
        is_pointer = node.is_pointer
        if node.tag == "NOTE" and (is_pointer or not parent_tag):
            node.tag = "SNOTE"
        elif node.tag in REMOVED_TAGS or (node.tag == "ALIA" and not is_pointer):
            node.tag = f"_{node.tag}"
        node.tag = RENAMED_TAGS.get((parent_tag, node.tag), node.tag)
        if node.tag == "OBJE":
            _move_file_details(node)
        for child in node.children:
            upgrade_node(child, "_" if node.tag.startswith("_") else node.tag)
        if is_pointer:
            node.value = node.value.strip()
        else:
            _upgrade_value(node, parent_tag)
        if node.tag in ("OBJE", "SOUR") and not is_pointer and parent_tag not in ("", "HEAD", "_"):
            records.append(_extract_record(node, allocate_id()))

    upgrade_node(record, "")
    return records


def _upgrade_value(node: Node, parent_tag: str) -> None:
    text, replacement = node.text, create_text_node(node.tag, node.value.replace("@@", "@"))
    if not text or parent_tag == "_":
        pass
    elif node.tag == "DATE":
        date = parse_date(text, prefer_century=True) or DateRange(text=text)
        replacement = create_date_node("DATE", date)
        if replacement.value == text.upper():
            replacement.children.clear()
        for phrase in replacement.children if parent_tag in EXACT_DATE_PARENTS else ():
            phrase.tag = "_PHRASE"
    elif node.tag in EVENT_TAGS and text != "Y":
        inline_date = None if node.find_all("DATE") else parse_date(text, prefer_century=True)
        child = (
            create_date_node("DATE", inline_date) if inline_date else create_text_node("NOTE", text)
        )
        replacement = Node(node.tag, "Y", [child])
    elif node.tag == "PEDI" and text.lower() == "unknown":  # OTHER would deny a birth link
        replacement.tag = "_PEDI"
    elif node.tag == "PEDI" and text.lower() in BIRTH_PEDIGREES:
        replacement.value = "BIRTH"
    elif values := ENUMERATIONS.get((parent_tag, node.tag)):
        replacement = create_enumeration_node(node.tag, text, values)
    elif node.tag in ("STAT", "RESN", "SEX") or (parent_tag, node.tag) == ("FAMC", "ADOP"):
        value = re.sub(r"[-/]", "_", text.upper())
        replacement = create_text_node(node.tag, value[0] if value in ("MALE", "FEMALE") else value)
    elif node.tag == "AGE" and not AGE_PATTERN.fullmatch(text):
        replacement = Node("AGE", f"{text}y" if text.isdecimal() else "")
        replacement.children.append(create_text_node("PHRASE", text))
    elif node.tag == "LANG":  # version 5 has the language's English name
        replacement.tag = "_LANG"
    elif node.tag == "FILE":
        file = decode_file_reference(text, is_version_7=False)
        replacement = create_text_node("FILE", encode_file_reference(file))
    if node.tag == "TRAN":
        replacement.children.append(Node("LANG", "und"))
    node.tag, node.value = replacement.tag, replacement.value
    node.children += replacement.children


def encode_file_reference(file: str) -> str:
    if URL_PATTERN.match(file):
        return file
    if re.match(r"/|\w:", file):
        prefix = "file:" if file.startswith("//") else "file://" if file[0] == "/" else "file:///"
        return prefix + quote(file, "/:")
    return quote(file)


def _move_file_details(media: Node) -> None:
    """Version 7 has FORM and TITL under FILE, and FORM is a media type."""
    for file in media.find_all("FILE"):
        for tag in ("FORM", "TITL"):
            if not file.find_all(tag) and (siblings := media.find_all(tag)):
                file.children.append(siblings[0])
                media.children.remove(siblings[0])
        if not file.find_all("FORM"):
            file.children.append(Node("FORM"))
        form = file.find_all("FORM")[0]
        form.value = guess_media_type(file.text, form.text)


def _extract_record(link: Node, record_id: str) -> Node:
    """Turn an inline OBJE or SOUR into a pointer, and return its new record."""
    if link.tag == "SOUR":
        moved = link.find_all("TEXT")
        children = [Node("TITL", link.value)] * bool(link.text) + moved
    else:
        children = moved = [child for child in link.children if child.tag != "CROP"]
    moved_ids = set(map(id, moved))
    link.value, link.children = record_id, [c for c in link.children if id(c) not in moved_ids]
    return Node(link.tag, "", children, record_id)
