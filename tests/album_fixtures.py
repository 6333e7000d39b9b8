"""Fixtures and file builders for the album's tests."""

import json
import os
import shutil
import subprocess
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

import numpy as np
import pytest
from fakes import FAKE_NETWORKS, draw_fake_face
from PIL import Image
from required_tools import skip_missing_tool

import kinlens
from kinlens.detection.context import get_networks

ORIENTATION_TRANSPOSES = {  # from an upright image to the stored pixels of each EXIF orientation
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


@pytest.fixture
def album(tmp_path):
    return kinlens.open_album(tmp_path / "family.kinlens")


@pytest.fixture
def photos(tmp_path):
    (tmp_path / "photos").mkdir()
    return tmp_path / "photos"


@pytest.fixture
def write_photo(face_crops, photos):
    """Save a photo of these people side by side. Under `fake_networks`, the faces are fake."""
    rng = np.random.default_rng(0)

    def save_photo(name, *people, orientation=1, exif=None, **options):
        get_face = draw_fake_face if get_networks() is FAKE_NETWORKS else face_crops.__getitem__
        pixels = np.hstack(list(map(get_face, people))) * rng.uniform(0.85, 1)  # unique bytes
        pixels = np.pad(pixels.astype(np.uint8), [(0, 60), (0, 0), (0, 0)], "edge")
        # Dark blocks, which the fake detector ignores, keep two photos from being near-duplicates.
        blocks = rng.integers(0, 2, (2, 8, 1), np.uint8) * 20
        pixels[-54:] = blocks.repeat(27, 0).repeat(pixels.shape[1] // 8, 1)
        image = Image.fromarray(pixels)
        tags = Image.Exif()
        tags[0x0112] = orientation
        tags.get_ifd(0x8769).update(exif or {})
        image = image.transpose(ORIENTATION_TRANSPOSES[orientation]) if orientation > 1 else image
        (photos / name).parent.mkdir(exist_ok=True)
        image.save(photos / name, exif=tags.tobytes(), quality=92, **options)
        return photos / name

    return save_photo


@pytest.fixture(scope="session")
def exiftool():
    if not shutil.which("exiftool"):
        skip_missing_tool("ExifTool")

    def run_exiftool(*arguments):
        process = subprocess.run(
            ["exiftool", *map(str, arguments)], capture_output=True, check=True
        )
        return json.loads(process.stdout) if "-j" in arguments else None

    return run_exiftool


def build_xmp(*regions, size=None, extra=""):
    """MWG regions in Lightroom's form, each a name and a centre, width and height."""
    items = "".join(
        f'<rdf:li><rdf:Description m:Name="{name}" m:Type="{kind[0] if kind else "Face"}">'
        f'<m:Area a:x="{x}" a:y="{y}" a:w="{w}" a:h="{h}"/></rdf:Description></rdf:li>'
        for name, x, y, w, h, *kind in regions
    )
    applied = f'<m:AppliedToDimensions d:w="{size[0]}" d:h="{size[1]}"/>' if size else ""
    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/">'
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        '<rdf:Description rdf:about="" xmlns:a="http://ns.adobe.com/xmp/sType/Area#" '
        'xmlns:m="http://www.metadataworkinggroup.com/schemas/regions/" '
        'xmlns:photoshop="http://ns.adobe.com/photoshop/1.0/" '
        'xmlns:d="http://ns.adobe.com/xap/1.0/sType/Dimensions#">'
        f'{extra}<m:Regions rdf:parseType="Resource">{applied}<m:RegionList><rdf:Bag>{items}'
        "</rdf:Bag></m:RegionList></m:Regions></rdf:Description></rdf:RDF></x:xmpmeta>"
    ).encode()


@contextmanager
def make_unreadable(directory):
    """Simulate mode 000, which does not apply to root."""

    def wrap_function(function):
        def call_or_deny(path=".", *arguments, **options):
            is_listed = function.__name__ == "scandir" and str(path) == str(directory)
            if is_listed or str(path).startswith(f"{directory}/"):
                raise PermissionError(13, "Permission denied")
            return function(path, *arguments, **options)

        return call_or_deny

    with ExitStack() as stack:
        for name in ("stat", "lstat", "scandir"):
            stack.enter_context(patch.object(os, name, wrap_function(getattr(os, name))))
        yield


def get_confirmed_names(album, photo):
    return [face.name if face.confirmed else None for face in album.photo(photo).faces]


def build_gedcom(*records, head="1 CHAR UTF-8"):
    """Records with `|` for each line end."""
    return "\n".join(["0 HEAD", head, *records, "0 TRLR", ""]).replace("|", "\n")


LEFT_AREA, RIGHT_AREA, CENTER_AREA = (
    (0.25, 0.37, 0.27, 0.45),
    (0.75, 0.37, 0.27, 0.45),
    (0.5, 0.37, 0.55, 0.45),
)


@pytest.fixture
def import_gedcom(album, tmp_path):
    def import_records(*records):
        (tmp_path / "tree.ged").write_text(build_gedcom(*records), "utf-8")
        return album.import_tree(tmp_path / "tree.ged")

    return import_records
