"""The `packs` stage: select the training images of each data set, align them and pack them."""

import shutil
from collections.abc import Sequence
from functools import partial
from itertools import batched
from pathlib import Path

import numpy as np

from kinlens.core.arrays import Floats
from kinlens.core.parallel import map_parallel
from kinlens.datasets.wider import read_wider_boxes
from kinlens.detection.geometry import (
    SIDE,
    TEMPLATE,
    estimate_similarity_transform,
    resize_long_side,
    warp_image,
)
from kinlens.errors import DataError, PhotoError
from kinlens.io.files import create_directory, read_text
from kinlens.io.images import read_photo
from kinlens.io.tables import read_table
from kinlens.training.dino import pack_dino_weights
from kinlens.training.labeller import Labeller
from kinlens.training.packs import (
    CANVAS_SIDE,
    MAX_FACES,
    SHEET_COLUMNS,
    PhotoKind,
    encode_webp,
    get_row_limit,
    tile_images,
    write_pack,
)
from kinlens.training.workspace import Workspace, log_message

type FaceRow = tuple[Path, str]  # a file and its label; attribute labels begin with "?"
type PhotoRow = tuple[Path, int, Floats, PhotoKind]  # a file, its longest side and its boxes

# Copied beside the packs, so that training needs nothing from the data directory.
COPIED_FILES = (
    "esp-face/mbf.espdl",
    "yunet/yunet_n_dynamic.onnx",
    "fiw/Train/train-pairs.csv",
    "fiw/Track1/val_choose.txt",
)


def find_paths(data_directory: Path, pattern: str) -> list[Path]:
    if not (paths := sorted(data_directory.glob(pattern))):
        raise DataError(f"{data_directory} has no file that matches {pattern}.")
    return paths


def list_faces(data_directory: Path) -> dict[str, tuple[int, list[FaceRow]]]:
    """Return the WebP quality and the rows of each face pack."""
    find = partial(find_paths, data_directory)

    def list_members(directory: str) -> list[FaceRow]:
        return [(p, "/".join(p.parts[-3:-1])) for p in find(f"fiw/{directory}/*/MID*/*.jpg")]

    lines = read_text(data_directory / "celeba/identity_CelebA.txt").splitlines()
    identities = dict(map(str.split, lines))
    celeba = [
        (path, f"c{name}")
        for path in find("celeba/*/**/*.*")
        if (name := identities.pop(f"{path.stem[-6:]}.jpg", None))  # the first copy only
    ]
    table = read_table(
        data_directory / "fairface/fairface_label_train.csv", ("file", "age", "gender")
    )
    fairface = [
        (data_directory / "fairface" / row.cells["file"], "?{age}|{gender}|".format(**row.cells))
        for row in table.rows
    ]
    return {
        "fiw_val": (88, list_members("Validation/val-faces")),
        "fiw_train": (88, list_members("Train/train-faces")),
        "fiw_other": (78, [(p, "") for p in find("fiw/Train/train-faces/*/unrelated*/*.jpg")]),
        "cfp": (78, [(p, f"p{p.parts[-4]}{p.parts[-3]}") for p in find("cfp/Images/*/*/*/*.jpg")]),
        "celeba": (78, celeba),
        "utk": (72, [(p, "?" + "|".join(p.name.split("_")[:3])) for p in find("utkface/*.jpg")]),
        "fairface": (75, fairface),
    }


def list_photos(data_directory: Path) -> list[PhotoRow]:
    no_boxes = np.zeros((0, 4))
    rows: list[PhotoRow] = [
        (path, CANVAS_SIDE, boxes, PhotoKind.TRUE_BOXES)
        for path, boxes in read_wider_boxes(data_directory / "wider", test=False).items()
        if len(boxes) <= MAX_FACES
    ]
    for pattern, side in (("helen/trainset/*.jpg", 448), ("afw/*_1.jpg", 640)):
        paths = find_paths(data_directory, f"landmarks/{pattern}")
        rows += [(path, side, no_boxes, PhotoKind.UNLABELLED) for path in paths]
    # Not `voc_people`, which omits the photos whose only people are marked difficult.
    voc = data_directory / "voc2007/VOCdevkit/VOC2007"
    for line in read_text(voc / "ImageSets/Main/person_train.txt").splitlines():
        name, label = line.split()
        kind = PhotoKind.NO_PERSON if label == "-1" else PhotoKind.UNLABELLED
        rows.append((voc / f"JPEGImages/{name}.jpg", 448, no_boxes, kind))
    return rows


def encode_sheet(
    labeller: Labeller, quality: int, rows: Sequence[FaceRow]
) -> tuple[bytes, list[FaceRow]]:
    """Return one sheet of aligned faces, and the rows in which a face was found."""
    sheet = np.zeros((SHEET_COLUMNS**2, SIDE, SIDE, 3), np.uint8)
    kept: list[FaceRow] = []
    for row in rows:
        try:
            photo = read_photo(row[0])
        except PhotoError:
            continue
        if (points := labeller.find_central_points(photo)) is not None:
            sheet[len(kept)] = warp_image(
                photo, estimate_similarity_transform(points, TEMPLATE), SIDE
            )
            kept.append(row)
    return encode_webp(tile_images(sheet, SHEET_COLUMNS), quality), kept


def encode_photo(row: PhotoRow) -> tuple[bytes, Floats, PhotoKind]:
    path, max_side, boxes, kind = row
    photo = read_photo(path)
    small = resize_long_side(photo, min(max_side, max(photo.shape[:2])))
    return encode_webp(small, 45), boxes * small.shape[1] / photo.shape[1], kind


def pack_faces(workspace: Workspace) -> None:
    labeller = Labeller(workspace.find_pack("yunet_n_dynamic.onnx"))
    for name, (quality, rows) in list_faces(workspace.data_directory).items():
        rows = rows[: get_row_limit(workspace, name)]
        batches = list(batched(rows, SHEET_COLUMNS**2, strict=False))
        sheets = map_parallel(partial(encode_sheet, labeller, quality), batches)
        files, kept = zip(*sheets, strict=True)
        paths, labels = zip(*(row for sheet in kept for row in sheet), strict=True)
        write_pack(
            workspace.pack_directory / f"{name}.npz",
            files,
            counts=list(map(len, kept)),
            identity=np.array(labels, "S"),
            name=np.array([path.name * name.startswith("fiw") for path in paths], "S"),
        )
        log_message(f"{name}: aligned {len(paths)} of {len(rows)} faces")


def pack_photos(workspace: Workspace) -> None:
    rows = list_photos(workspace.data_directory)[: get_row_limit(workspace, "photos")]
    files, boxes, kinds = zip(*map_parallel(encode_photo, rows), strict=True)
    write_pack(
        workspace.pack_directory / "photos.npz",
        files,
        boxes=np.concatenate(boxes).astype(np.float32),
        box_ends=np.cumsum(list(map(len, boxes))),
        kind=kinds,
    )
    log_message(f"photos: {len(files)}")


def build_packs(workspace: Workspace) -> None:
    directory = create_directory(workspace.pack_directory)
    for name in COPIED_FILES:
        (source,) = find_paths(workspace.data_directory, name)
        shutil.copyfile(source, directory / source.name)
    pack_faces(workspace)
    pack_photos(workspace)
    pack_dino_weights(directory / "vit.npz")  # last, since only the GPU route needs the download
