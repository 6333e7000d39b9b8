from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pypdfium2
import pytest
import tifffile
from PIL import Image

import kinlens
from kinlens import read_photo
from kinlens.io.images import list_pages, open_image
from kinlens.io.page_paths import split_page_path

COLORS = [(200, 30, 30), (30, 200, 30), (30, 30, 200)]
SIZES = [(90, 61), (70, 113), (401, 300)]


def write_pages(path, images=None, **options):
    first, *rest = images or map(Image.new, ["RGB"] * 3, SIZES, COLORS, strict=True)
    first.save(path, save_all=True, append_images=rest, **options)
    return path


@pytest.mark.parametrize("dpi", [72, 300, 601])
@pytest.mark.parametrize("suffix", ["pdf", "tif"])
def test_each_page_is_read_at_its_scan_resolution(tmp_path, suffix, dpi):
    pages = list_pages(write_pages(tmp_path / f"scan.{suffix}", dpi=(dpi, dpi)))
    assert [page.name for page in pages] == [f"scan.{suffix}#page={n}" for n in (1, 2, 3)]
    with ThreadPoolExecutor(4) as executor:
        photos = list(executor.map(read_photo, pages * 4))
    for photo, size, color in zip(photos, SIZES * 4, COLORS * 4, strict=True):
        assert photo.shape[1::-1] == size
        assert np.abs(photo.astype(int) - color).max() < 4


@pytest.mark.parametrize("suffix", ["pdf", "tif"])
@pytest.mark.parametrize("fragment", ["", "#page=0", "#page=4", "#2"])
def test_missing_page_number_is_an_error_that_lists_the_pages(tmp_path, suffix, fragment):
    path = write_pages(tmp_path / f"scan.{suffix}")
    with pytest.raises(kinlens.PhotoError, match=f"3 pages.*#page=1 to .*scan.{suffix}#page=3"):
        kinlens.compare(f"{path}{fragment}", f"{path}{fragment}")


def test_single_page_file_needs_no_page_number(tmp_path):
    path = write_pages(tmp_path / "one.pdf", [Image.new("RGB", (50, 40))])
    assert list_pages(path) == [path]
    assert read_photo(path).shape == read_photo(f"{path}#page=1").shape == (40, 50, 3)
    with pytest.raises(kinlens.PhotoError, match="only 1 page"):
        read_photo(f"{path}#page=2")


def test_existing_path_is_not_split(tmp_path):
    (path := tmp_path / "a.pdf#page=2").touch()
    assert split_page_path(path) == (path, None)
    assert split_page_path(tmp_path / "a.pdf#page=3") == (tmp_path / "a.pdf", 3)


def test_rotated_pdf_page_is_upright(tmp_path):
    with pypdfium2.PdfDocument(write_pages(tmp_path / "scan.pdf")) as document:
        document[0].set_rotation(90)
        document.save(tmp_path / "rotated.pdf")
    with open_image(tmp_path / "rotated.pdf#page=1") as image:
        assert (image.size, dict(image.getexif())) == ((61, 90), {})
    assert read_photo(tmp_path / "rotated.pdf#page=1").shape == (90, 61, 3)


@pytest.mark.parametrize("subfile_type", [0, 1])
def test_tiff_thumbnail_is_not_a_page(tmp_path, subfile_type):
    with tifffile.TiffWriter(path := tmp_path / "scan.tif") as writer:
        writer.write(np.zeros((30, 40, 3), np.uint8), subfiletype=subfile_type)
        writer.write(np.zeros((300, 400, 3), np.uint8))
    assert list_pages(path) == [path]
    assert read_photo(path).shape == (300, 400, 3)


def test_damaged_pdf_is_an_error_row(tmp_path):
    (path := tmp_path / "bad.pdf").write_bytes(b"%PDF-1.4\nnothing")
    (row,) = kinlens.faces_of_each([path])
    assert "bad.pdf cannot be read" in row.error


def test_faces_covers_every_page_and_a_face_is_addressable(tmp_path, face_crops):
    path = write_pages(tmp_path / "scan.pdf", [Image.fromarray(crop) for crop in face_crops[:2]])
    for source in (path, tmp_path):
        rows = kinlens.faces_of_each([source])
        assert [(row.photo, len(row.faces)) for row in rows] == [
            (f"{path}#page=1", 1),
            (f"{path}#page=2", 1),
        ]
    (similarity,) = kinlens.similarities(f"{path}#page=2#1", [face_crops[1]])
    assert similarity.similarity > 0.9


def test_output_never_overwrites_the_file_of_an_input_page(tmp_path):
    path = write_pages(tmp_path / "scan.tif")
    with pytest.raises(kinlens.SettingError, match="originals"):
        kinlens.write_picture(path, np.zeros((2, 2), np.uint8), [f"{path}#page=2"])
