import io
import struct
import sys

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms, PngImagePlugin

import kinlens
from kinlens import read_photo
from kinlens.io.images import open_image, read_reduced

RAMP = np.arange(256, dtype=np.uint8).reshape(8, 32)
PICTURE = np.dstack([RAMP, RAMP[::-1], RAMP[:, ::-1]])


def encode(pixels, image_format, **options):
    Image.fromarray(pixels).save(file := io.BytesIO(), image_format, **options)
    return file.getvalue()


def encode_tiff(samples, **options):
    tifffile.imwrite(file := io.BytesIO(), samples, **options)
    return file.getvalue()


def scale_to_bits(pixels, bits):
    return (pixels / 255 * (2**bits - 1)).round().astype(np.uint16)


def compute_max_error(content, expected):
    return np.abs(read_photo(content).astype(int) - np.atleast_3d(expected)).max()


def test_orientation_is_applied_beside_a_mistyped_exif_tag():
    exif = b"".join(
        [
            b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2),
            struct.pack("<HHII", 0x0112, 3, 1, 6) + struct.pack("<HHIII", 0x8825, 4, 1, 38, 0),
            struct.pack("<HHHI4sI", 1, 0, 2, 4, b"2.2\0", 0),  # GPSVersionID as ASCII
        ]
    )
    content = encode(PICTURE, "jpeg", exif=exif)
    expected = np.rot90(read_photo(encode(PICTURE, "jpeg")), -1)
    assert compute_max_error(content, expected) == 0
    assert compute_max_error(Image.open(io.BytesIO(content)), expected) == 0
    assert read_reduced(content, 8)[1] == (8, 32)


@pytest.mark.parametrize("progressive", [False, True])
def test_jpeg_without_end_marker_is_read(face_crops, progressive):
    content = encode(face_crops[0], "jpeg", progressive=progressive)
    assert compute_max_error(content[:-2], read_photo(content)) == 0
    assert (read_reduced(content[:-2], 20)[0] == read_reduced(content, 20)[0]).all()


def test_avif_of_brand_mif1_needs_no_heic_plugin(monkeypatch):
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    content = encode(PICTURE, "avif")
    assert compute_max_error(content[:8] + b"mif1" + content[12:], read_photo(content)) == 0


@pytest.mark.parametrize("compressed", [False, True])
def test_png_with_large_xmp_is_read(compressed):
    info = PngImagePlugin.PngInfo()
    info.add_itxt("XML:com.adobe.xmp", "x" * 3_000_000, zip=compressed)
    content = encode(PICTURE, "png", pnginfo=info)
    assert compute_max_error(content, PICTURE) == 0
    with open_image(content) as image:
        assert len(image.info["xmp"]) == 3_000_000


@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize("byteorder", ["<", ">"])
class TestDeepTiff:
    @pytest.mark.parametrize("extra_sample", ["unassalpha", "unspecified"])
    def test_grey_with_extra_sample(self, byteorder, compression, extra_sample):
        alpha = np.where(RAMP < 32, 0, 255)
        content = encode_tiff(
            np.dstack([scale_to_bits(RAMP, 12), scale_to_bits(alpha, 16)]),
            photometric="minisblack",
            extrasamples=[extra_sample],
            byteorder=byteorder,
            compression=compression,
        )
        expected = np.where(alpha, RAMP, 255) if extra_sample == "unassalpha" else RAMP
        assert compute_max_error(content, expected) == 0

    def test_white_is_zero(self, byteorder, compression):
        options = {"photometric": "miniswhite", "byteorder": byteorder, "compression": compression}
        assert compute_max_error(encode_tiff(scale_to_bits(255 - RAMP, 16), **options), RAMP) == 0

    @pytest.mark.parametrize("bits", [10, 12, 14, 16])
    def test_rgb_with_unused_bits(self, byteorder, compression, bits):
        content = encode_tiff(
            scale_to_bits(np.rot90(PICTURE), bits),
            byteorder=byteorder,
            compression=compression,
            extratags=[(0x0112, "H", 1, 6, True)],
        )
        assert compute_max_error(content, PICTURE) == 0


def test_48_bit_png_with_unused_bits():
    content = cv2.imencode(".png", scale_to_bits(PICTURE, 12)[..., ::-1])[1].tobytes()
    assert compute_max_error(content, PICTURE) == 0


def test_linear_icc_profile_is_applied_and_srgb_changes_nothing():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    start = srgb.index(b"para")  # the tone curve, which the three channels share
    linear = srgb[:start] + b"curv" + bytes(8) + srgb[start + 12 :]
    light = np.where(PICTURE > 10, ((PICTURE / 255 + 0.055) / 1.055) ** 2.4, PICTURE / 255 / 12.92)
    content = encode_tiff(scale_to_bits(light * 255, 16), iccprofile=linear)
    assert compute_max_error(content, PICTURE) <= 1
    assert compute_max_error(encode(PICTURE, "png", icc_profile=srgb), PICTURE) == 0


@pytest.mark.parametrize("run_length", [False, True])
@pytest.mark.parametrize("extra_count", [0, 1, 2])
def test_extra_psd_channels_are_ignored(extra_count, run_length):
    planes = [*PICTURE.transpose(2, 0, 1), *[np.zeros_like(RAMP)] * extra_count]
    rows = [b"\x1f" * run_length + row.tobytes() for plane in planes for row in plane]
    header = struct.pack(">4sH6xHIIHH12xH", b"8BPS", 1, len(planes), 8, 32, 8, 3, run_length)
    byte_counts = struct.pack(">H", 33) * len(rows) * run_length
    assert compute_max_error(header + byte_counts + b"".join(rows), PICTURE) == 0


def write_tiff_with_child(path, samples, photometric):
    with tifffile.TiffWriter(path) as writer:
        writer.write(PICTURE[::4, ::4], subfiletype=1, subifds=1)
        writer.write(samples, photometric=photometric)
    return path


def test_picture_below_a_thumbnail_is_read(tmp_path):
    assert (
        compute_max_error(write_tiff_with_child(tmp_path / "a.tif", PICTURE, "rgb"), PICTURE) == 0
    )


def test_dng_is_counted_and_never_read_as_its_thumbnail(tmp_path, caplog):
    path = write_tiff_with_child(tmp_path / "a.dng", scale_to_bits(RAMP, 16), "cfa")
    directory_row, file_row = kinlens.faces_of_each([tmp_path, path])
    assert "a.dng" in caplog.text
    assert "holds no photos" in directory_row.error
    assert "a.dng is a camera raw file" in file_row.error
