"""Face regions in XMP. Four schemas are read and renamed; new regions are written in MWG's."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from kinlens.errors import DataError
from kinlens.io import rdf
from kinlens.io.rdf import AREA, IPTC, KINLENS, MWG, RDF, SIZE, Node, get_value, parse_floats
from kinlens.io.regions import (
    Box,
    Region,
    create_region,
    match_boxes,
    normalize_imported_name,
    normalize_name,
)

type Size = tuple[int, int]  # width and height of the stored pixels
type Item = tuple[Node, str, Box]  # a list item, the key of its name, and its box

MAX_REGIONS = 3000
ID_FIELDS = "PersonId", "TreeId", "TreeName"
MICROSOFT = [f"{{{s}://ns.microsoft.com/photo/1.2/t/Region#}}" for s in ("http", "https")]
MICROSOFT_ITEMS = f".//{{*}}RegionInfo//{{*}}Regions/*/{RDF}li"
ACDSEE, ACDSEE_AREA = "{http://ns.acdsee.com/regions/}", "{http://ns.acdsee.com/sType/Area#}"
IPTC_PERSON_TYPES = "imageregiontype/human", "imageregiontype/face"


@dataclass(frozen=True, slots=True)
class FaceNode:
    item: Node
    name_key: str
    region: Region


def find_faces(root: Node, size: Size | None, name: object) -> list[list[FaceNode]]:
    """Return the faces of each schema, in order of precedence. Regions in pixels need `size`."""
    schemas = [
        list(_find_mwg_items(root)),
        list(_find_microsoft_items(root)),
        list(_find_acdsee_items(root)),
        list(_find_iptc_items(root, size)),
    ]
    if max(map(len, schemas)) > MAX_REGIONS:
        raise DataError(f"{name} lists over {MAX_REGIONS:,} faces.")
    return [[face for item in items if (face := _read_face(*item))] for items in schemas]


def read_aspect_ratio(root: Node) -> float | None:
    """Return the aspect ratio of the picture that the regions were drawn on."""
    for prefix, fields in ((MWG, SIZE), (ACDSEE, "{http://ns.acdsee.com/sType/Dimensions#}")):
        size = root.find(f".//{prefix}AppliedToDimensions")
        width, height = parse_floats([get_value(size, fields + side) for side in "wh"]) or (0, 0)
        if width > 0 and height > 0:
            return width / height
    return None


def _read_centered_box(area: Node | None, prefix: str) -> Box:
    if not (numbers := parse_floats([get_value(area, prefix + part) for part in "xywh"])):
        return ()
    x, y, width, height = numbers
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2


def _find_mwg_items(root: Node) -> Iterator[Item]:
    for item in root.iterfind(f".//{MWG}RegionList/*/{RDF}li"):
        if get_value(item, f"{MWG}Type").lower() in ("face", ""):
            yield item, f"{MWG}Name", _read_centered_box(item.find(f".//{MWG}Area"), AREA)


def _find_microsoft_items(root: Node) -> Iterator[Item]:
    for item in root.iterfind(MICROSOFT_ITEMS):
        for prefix in MICROSOFT:
            if len(area := parse_floats(get_value(item, f"{prefix}Rectangle").split(","))) == 4:
                x, y, width, height = area
                yield item, f"{prefix}PersonDisplayName", (x, y, x + width, y + height)


def _find_acdsee_items(root: Node) -> Iterator[Item]:
    for item in root.iterfind(f".//{ACDSEE}RegionList/*/{RDF}li"):
        is_denied = get_value(item, f"{ACDSEE}NameAssignType") == "denied"
        if get_value(item, f"{ACDSEE}Type").lower() in ("face", "") and not is_denied:
            # The displayed area, which the user can move, and then the detector's.
            areas = (item.find(f".//{ACDSEE}{key}") for key in ("DLYArea", "ALGArea"))
            boxes = (_read_centered_box(area, ACDSEE_AREA) for area in areas)
            yield item, f"{ACDSEE}Name", next(filter(None, boxes), ())


def _find_iptc_items(root: Node, size: Size | None) -> Iterator[Item]:
    for item in root.iterfind(f".//{IPTC}ImageRegion/*/{RDF}li"):
        types = [text.strip() for text in map(str, item.itertext())]
        if len(item.findall(f".//{IPTC}PersonInImage/*/{RDF}li")) > 1:
            continue
        if get_value(item, f"{IPTC}PersonInImage"):
            yield item, f"{IPTC}PersonInImage", _read_iptc_box(item, size)
        elif any(text.endswith(IPTC_PERSON_TYPES) for text in types):
            yield item, f"{IPTC}Name", _read_iptc_box(item, size)


def _read_iptc_box(item: Node, size: Size | None) -> Box:
    def read_numbers(node: Node | None, *keys: str) -> Box:
        return parse_floats([get_value(node, f"{IPTC}rb{key}") for key in keys])

    boundary = item.find(f".//{IPTC}RegionBoundary")
    is_relative = get_value(boundary, f"{IPTC}rbUnit").lower() != "pixel"
    if boundary is None or not (size or is_relative):
        return ()
    width, height = size or (1, 1)
    vertices = boundary.iterfind(f".//{IPTC}rbVertices/*/{RDF}li")
    points = [point for vertex in vertices if (point := read_numbers(vertex, "X", "Y"))]
    if rectangle := read_numbers(boundary, "X", "Y", "W", "H"):
        x, y, box_width, box_height = rectangle
        points = [(x, y), (x + box_width, y + box_height)]
    elif circle := read_numbers(boundary, "X", "Y", "Rx"):
        x, y, radius = circle
        radius_y = radius * width / height if is_relative else radius  # Rx is along the x axis
        points = [(x - radius, y - radius_y), (x + radius, y + radius_y)]
    if not points:
        return ()
    scale_x, scale_y = (1, 1) if is_relative else (width, height)
    xs, ys = [p[0] / scale_x for p in points], [p[1] / scale_y for p in points]
    return min(xs), min(ys), max(xs), max(ys)


def _get_name(item: Node, key: str) -> str:
    """Only a direct field counts: IPTC's content type has a `Name` too."""
    container = rdf.get_container(item)
    return normalize_name(container.get(key) or get_value(container.find(key), key))


def _read_face(item: Node, key: str, box: Box) -> FaceNode | None:
    name = _get_name(item, key)
    if not (box and all(map(math.isfinite, box)) and (region := create_region(name, box))):
        return None
    # The ids are stale if another program has changed the name since they were written.
    if name and name == get_value(item, f"{KINLENS}PersonName"):
        person_id, tree_id, tree_name = (get_value(item, KINLENS + k) or None for k in ID_FIELDS)
        region = replace(region, person_id=person_id, tree_id=tree_id, tree_name=tree_name)
        return FaceNode(item, key, region)
    name = normalize_imported_name(name)
    return FaceNode(item, key, replace(region, name=name, is_whole_person=key.startswith(IPTC)))


def update_faces(root: Node, regions: list[Region], size: Size, name: object) -> set[str]:
    """Write `regions`; one with an empty name is removed. Return the names that were replaced."""
    boxes, replaced_names = [region.box for region in regions], set()
    schemas = find_faces(root, size, name)
    matches = [match_boxes(boxes, [face.region.box for face in faces]) for faces in schemas]
    for faces, pairs in zip(schemas, matches, strict=True):
        for new_index, old_index in pairs.items():
            old, new = faces[old_index], regions[new_index]
            if old.region.name != new.name:
                replaced_names.add(old.region.name)
            _update_face(old, new)
    # A person's region at another position was written before the photo was cropped or rotated.
    person_ids, matched = {region.person_id for region in regions} - {None}, {*matches[0].values()}
    for index, face in enumerate(schemas[0]):
        if index not in matched and face.region.person_id in person_ids:
            _update_face(face, Region("", face.region.box))
    if added := [r for index, r in enumerate(regions) if r.name and index not in matches[0]]:
        bag = _ensure_region_list(root, size)
        for region in added:
            _add_region(bag, region)
    # digiKam stops reading at the first region without a name.
    for faces in find_faces(root, size, name)[:2] if any(r.name for r in regions) else ():
        for face in faces:
            if not _get_name(face.item, face.name_key):
                next(face.item.iterancestors()).append(face.item)
    return replaced_names


def _update_face(old: FaceNode, new: Region) -> None:
    old_name = _get_name(old.item, old.name_key)
    if new.name:
        if old_name != new.name:
            rdf.set_field(old.item, old.name_key, new.name)
        if old.name_key == f"{MWG}Name":
            _set_ids(old.item, new)
    elif old.region.name or not old_name:  # a placeholder is the other program's own decision
        next(old.item.iterancestors()).remove(old.item)


def _set_ids(item: Node, region: Region) -> None:
    values = dict(zip(ID_FIELDS, (region.person_id, region.tree_id, region.tree_name), strict=True))
    values["PersonName"] = region.name if any(values.values()) else None
    for key, text in values.items():
        if get_value(item, KINLENS + key) != (value := normalize_name(text or "")):
            if (extensions := item.find(f".//{MWG}Extensions")) is None:
                extensions = rdf.add_struct(rdf.get_container(item), f"{MWG}Extensions", {})
            rdf.set_field(extensions, KINLENS + key, value)


def _ensure_region_list(root: Node, size: Size) -> Node:
    if (regions := root.find(f".//{MWG}Regions")) is None:
        regions = rdf.add_struct(rdf.ensure_description(root), f"{MWG}Regions", {})
    regions = rdf.get_container(regions)
    if regions.find(f"{MWG}AppliedToDimensions") is None:  # Immich ignores regions without it
        fields = {f"{SIZE}w": str(size[0]), f"{SIZE}h": str(size[1]), f"{SIZE}unit": "pixel"}
        rdf.add_struct(regions, f"{MWG}AppliedToDimensions", fields)
    if (container := regions.find(f"{MWG}RegionList")) is None:
        container = rdf.add_element(regions, f"{MWG}RegionList")
    bag = container.find("*")
    return rdf.add_element(container, f"{RDF}Bag") if bag is None else bag


def _add_region(bag: Node, region: Region) -> None:
    left, top, right, bottom = region.box
    area = {"x": (left + right) / 2, "y": (top + bottom) / 2, "w": right - left, "h": bottom - top}
    fields = {AREA + key: f"{value:.6f}" for key, value in area.items()}
    item = rdf.add_struct(bag, f"{RDF}li", {f"{MWG}Name": region.name, f"{MWG}Type": "Face"})
    rdf.add_struct(item, f"{MWG}Area", fields | {f"{AREA}unit": "normalized"})
    _set_ids(item, region)
