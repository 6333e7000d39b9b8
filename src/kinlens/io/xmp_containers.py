"""Replacing the XMP packet inside an image file. The encoded pixels are copied byte for byte."""

import struct
import zlib

from kinlens.errors import PhotoError

JPEG_HEADER, MAX_JPEG_SEGMENT_BYTES = b"http://ns.adobe.com/xap/1.0/\0", 0xFFFF
PNG_SIGNATURE, PNG_KEYWORD = b"\x89PNG\r\n\x1a\n", b"XML:com.adobe.xmp\0"
TIFF_XMP_TAG = 700
WEBP_XMP_FLAG, WEBP_ALPHA_FLAG = 0x04, 0x10
PACKET_START = '<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>\n'.encode()


def embed_xmp(content: bytes, packet: bytes, size: tuple[int, int], name: object) -> bytes | None:
    """Return None unless `content` is a JPEG, PNG, TIFF or WebP file that can hold `packet`."""
    if b"<?xpacket" not in packet:
        packet = PACKET_START + packet + b'<?xpacket end="w"?>'
    try:
        if content.startswith(b"\xff\xd8"):
            return _embed_in_jpeg(content, packet)
        if content.startswith(PNG_SIGNATURE):
            return _embed_in_png(content, packet)
        if content.startswith((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")):
            return _embed_in_tiff(content, packet)
        if content.startswith(b"RIFF") and content[8:12] == b"WEBP":
            return _embed_in_webp(content, packet, size)
    except (struct.error, ValueError, IndexError) as error:
        raise PhotoError(f"{name} has a damaged structure, so it was not copied.") from error
    return None


def _build_jpeg_segment(marker: int, payload: bytes) -> bytes:
    return struct.pack(">BBH", 0xFF, marker, len(payload) + 2) + payload


def _embed_in_jpeg(content: bytes, packet: bytes) -> bytes | None:
    if len(JPEG_HEADER + packet) + 2 > MAX_JPEG_SEGMENT_BYTES:
        return None
    segments, offset, has_offsets = [], 2, False
    while (marker := content[(offset := content.index(b"\xff", offset)) + 1]) != 0xDA:  # the scan
        if marker in (0x00, 0xFF):  # padding
            offset += 1
            continue
        end = offset + 2 + struct.unpack_from(">H", content, offset + 2)[0]
        payload = content[offset + 4 : end]
        has_offsets |= marker == 0xE2 and payload.startswith(b"MPF\0")
        if marker != 0xE1 or not payload.startswith(JPEG_HEADER):
            segments.append(content[offset:end])
        elif has_offsets:  # MPF locates further images relative to itself, so none may move
            segments.append(_build_jpeg_segment(0xEF, bytes(len(payload))))
        offset = end
    # JFIF and EXIF must stay first.
    index = next(
        (i for i, s in enumerate(segments) if s[1] != 0xE0 and s[4:9] != b"Exif\0"), len(segments)
    )
    segments.insert(index, _build_jpeg_segment(0xE1, JPEG_HEADER + packet))
    return b"".join([content[:2], *segments, content[offset:]])


def _embed_in_png(content: bytes, packet: bytes) -> bytes:
    chunks, offset, kind = [], len(PNG_SIGNATURE), b""
    while kind != b"IEND" and offset < len(content):
        length, kind = struct.unpack_from(">I4s", content, offset)
        is_text = kind in (b"iTXt", b"tEXt", b"zTXt")
        if not (is_text and content.startswith(PNG_KEYWORD, offset + 8)):
            chunks.append(content[offset : offset + length + 12])
        offset += length + 12
    body = b"iTXt" + PNG_KEYWORD + bytes(4) + packet  # uncompressed, with no language
    chunks.insert(1, struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body)))
    return b"".join([PNG_SIGNATURE, *chunks, content[offset:]])


def _embed_in_tiff(content: bytes, packet: bytes) -> bytes:
    """Append the packet and a new first directory, so that every stored offset stays valid."""
    order, is_big = "<" if content.startswith(b"II") else ">", b"+" in content[2:4]
    count, pointer, entry = (
        struct.Struct(order + code)
        for code in (("Q", "Q", "HHQQ") if is_big else ("H", "I", "HHII"))
    )
    (directory_offset,) = pointer.unpack_from(content, pointer.size)
    start = directory_offset + count.size
    end = start + count.unpack_from(content, directory_offset)[0] * entry.size
    entries = {fields[0]: fields for fields in entry.iter_unpack(content[start:end])}
    output = bytearray(content + bytes(len(content) % 2))
    # The old packet is erased, for readers that scan a file for packets.
    if (old := entries.get(TIFF_XMP_TAG)) and old[2] > pointer.size:
        output[old[3] : old[3] + old[2]] = bytes(len(output[old[3] : old[3] + old[2]]))
    entries[TIFF_XMP_TAG] = TIFF_XMP_TAG, 1, len(packet), len(output)
    output += packet + bytes(len(packet) % 2)
    pointer.pack_into(output, pointer.size, len(output))
    output += count.pack(len(entries))
    output += b"".join(entry.pack(*entries[tag]) for tag in sorted(entries))
    return bytes(output + content[end : end + pointer.size])


def _build_webp_chunk(kind: bytes, payload: bytes) -> bytes:
    return struct.pack("<4sI", kind, len(payload)) + payload + bytes(len(payload) % 2)


def _embed_in_webp(content: bytes, packet: bytes, size: tuple[int, int]) -> bytes:
    chunks, offset = [], 12
    while offset < 8 + struct.unpack_from("<I", content, 4)[0]:
        kind, length = struct.unpack_from("<4sI", content, offset)
        if kind != b"XMP ":
            chunks.append((kind, content[offset + 8 : offset + 8 + length]))
        offset += 8 + length + length % 2
    kind, payload = chunks[0]
    if kind == b"VP8X":
        chunks[0] = kind, bytes([payload[0] | WEBP_XMP_FLAG]) + payload[1:]
    else:  # only the extended format can hold metadata
        has_alpha = kind == b"VP8L" and payload[4] & 0x10
        flags = WEBP_XMP_FLAG | (WEBP_ALPHA_FLAG if has_alpha else 0)
        canvas = b"".join((side - 1).to_bytes(3, "little") for side in size)
        chunks.insert(0, (b"VP8X", struct.pack("<I", flags) + canvas))
    body = b"".join(_build_webp_chunk(*chunk) for chunk in [*chunks, (b"XMP ", packet)])
    return _build_webp_chunk(b"RIFF", b"WEBP" + body)
