"""Reading and editing XMP properties, which RDF may serialize as attributes or as elements."""

from lxml import etree

from kinlens.errors import DataError

type Node = etree._Element

NAMESPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "mwg-rs": "http://www.metadataworkinggroup.com/schemas/regions/",
    "stArea": "http://ns.adobe.com/xmp/sType/Area#",
    "stDim": "http://ns.adobe.com/xap/1.0/sType/Dimensions#",
    "Iptc4xmpExt": "http://iptc.org/std/Iptc4xmpExt/2008-02-29/",
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
    "tiff": "http://ns.adobe.com/tiff/1.0/",
    "kinlens": "urn:kinlens:xmp:1.0/",
}
RDF, MWG, AREA, SIZE, IPTC, PHOTOSHOP, TIFF, KINLENS = (f"{{{uri}}}" for uri in NAMESPACES.values())
PREFIXES = {f"{{{uri}": {prefix: uri} for prefix, uri in NAMESPACES.items()}


def parse_xml(content: bytes, name: object) -> Node:
    parser = etree.XMLParser(resolve_entities=False, no_network=True, remove_blank_text=True)
    try:
        return etree.fromstring(content, parser)
    except etree.XMLSyntaxError as error:
        raise DataError(f"{name} is not well-formed XML: {error.msg}.") from error


def get_value(node: Node | None, key: str) -> str:
    """Return the first value of `key` at any depth below `node`."""
    for part in () if node is None else node.iter("*"):
        if value := _get_text(part) if part.tag == key else part.get(key):
            return value.strip()
    return ""


def get_property(rdf: Node, key: str) -> str:
    """Return a top-level property: a struct may hold `key` for another document."""
    for description in rdf.iterchildren("*"):
        if value := description.get(key) or get_value(description.find(key), key):
            return value.strip()
    return ""


def get_items(rdf: Node, key: str) -> list[str]:
    """Return the items of a top-level array. A simple value counts as one item."""
    items = [_get_text(item).strip() for item in rdf.iterfind(f"*/{key}/*/{RDF}li")]
    return list(filter(None, items or [get_property(rdf, key)]))


def _get_text(node: Node) -> str:
    """Return the text of a simple value, or of the first item of an array."""
    return "".join(map(str, next(node.iterfind(f"*/{RDF}li"), node).itertext()))


def parse_floats(texts: list[str]) -> tuple[float, ...]:
    """Return an empty tuple unless every text is a number."""
    try:
        return tuple(float(text.replace(",", ".")) for text in texts)
    except ValueError:
        return ()


def get_container(struct: Node) -> Node:
    """Return the node whose children are the fields of `struct`."""
    return next(struct.iterchildren(f"{RDF}Description"), struct)


def add_element(parent: Node, key: str) -> Node:
    """Append an element with the customary prefix of its namespace."""
    return etree.SubElement(parent, key, nsmap=PREFIXES.get(key.partition("}")[0]))


def add_struct(parent: Node, key: str, fields: dict[str, str]) -> Node:
    node = add_element(parent, key)
    node.set(f"{RDF}parseType", "Resource")
    for name, value in fields.items():
        add_element(node, name).text = value
    return node


def set_field(struct: Node, key: str, value: str) -> None:
    """Set a field of a struct, or the first item of an array field. An empty value removes it."""
    container = get_container(struct)
    if value and (item := container.find(f"{key}/*/{RDF}li")) is not None:
        item.text = value
        return
    container.attrib.pop(key, "")
    for element in container.findall(key):
        container.remove(element)
    if value and container is struct and struct.get(f"{RDF}parseType") is None:
        container.set(key, value)  # the short form, which may hold no elements
    elif value:
        add_element(container, key).text = value


def ensure_description(rdf: Node) -> Node:
    if (description := rdf.find(f"{RDF}Description")) is None:
        description = etree.SubElement(rdf, f"{RDF}Description", {f"{RDF}about": ""})
    return description


def remove_property(rdf: Node, key: str) -> None:
    for description in rdf.iterchildren(f"{RDF}Description"):
        description.attrib.pop(key, "")
        for element in description.findall(key):
            description.remove(element)


def set_property(rdf: Node, key: str, value: str) -> None:
    """Set a top-level property. An empty value removes it."""
    if get_property(rdf, key) != value:
        remove_property(rdf, key)
        if value:
            add_element(ensure_description(rdf), key).text = value


def set_items(rdf: Node, key: str, values: list[str]) -> None:
    """Set a top-level bag. An empty list removes it."""
    if get_items(rdf, key) != values:
        remove_property(rdf, key)
        if values:
            bag = add_element(add_element(ensure_description(rdf), key), f"{RDF}Bag")
            for value in values:
                add_element(bag, f"{RDF}li").text = value
