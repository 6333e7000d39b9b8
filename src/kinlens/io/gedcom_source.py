"""The text of an imported tree, which is kept so that an export has all of its records."""

from collections.abc import Collection

from kinlens.io.files import PathLike
from kinlens.io.gedcom import get_record_id, is_version_7
from kinlens.io.gedcom_lines import Node, open_gedcom
from kinlens.io.gedcom_media import Portrait, decode_file_reference, find_picture, read_portrait
from kinlens.io.gedcom_writing import format_lines


def read_source(
    path: PathLike,
    encoding: str | None,
    omitted_people: Collection[str],
    omitted_links: Collection[tuple[str, Portrait]],
) -> tuple[bytes, str | None]:
    """Return the text and its encoding. Each of `omitted_links` has the key of its `Media`."""
    with open_gedcom(path, encoding) as source:
        if not omitted_people and not omitted_links:
            source.stream.seek(0)
            return source.stream.read(), encoding
        content, has_version_7 = bytearray(), False
        for index, record in enumerate(source.read_records()):
            has_version_7 = is_version_7(record) if record.tag == "HEAD" else has_version_7
            if record.tag in ("INDI", "FAM"):
                record.id = get_record_id(record, index)
            if record.tag == "INDI":
                if record.id in omitted_people:
                    continue
                record.children = [
                    node
                    for node in record.children
                    if node.tag != "OBJE"
                    or (_get_media_key(node, has_version_7), read_portrait(record.id, node))
                    not in omitted_links
                ]
            content += "".join(format_lines(record)).encode()
    return bytes(content), "utf-8"


def _get_media_key(link: Node, has_version_7: bool) -> str:
    file = find_picture(link)
    return link.pointer or (decode_file_reference(file.text, has_version_7) if file else "")
