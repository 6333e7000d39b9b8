import io
import struct
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms

import kinlens
from kinlens import read_photo
from kinlens.io.images import open_image

TRANSPOSE_BY_ORIENTATION = {
    2: "FLIP_LEFT_RIGHT",
    3: "ROTATE_180",
    4: "FLIP_TOP_BOTTOM",
    5: "TRANSPOSE",
    6: "ROTATE_90",
    7: "TRANSVERSE",
    8: "ROTATE_270",
}


def compute_mean_error(a, b):
    return np.abs(a.astype(int) - b).mean()


@pytest.mark.parametrize("suffix", ["png", "tiff", "jpg"])
@pytest.mark.parametrize("orientation", TRANSPOSE_BY_ORIENTATION)
def test_every_exif_orientation_reads_upright(face_crops, tmp_path, orientation, suffix):
    upright = face_crops[0][:, :120]
    exif = Image.Exif()
    exif[0x0112] = orientation
    stored = Image.fromarray(upright).transpose(
        Image.Transpose[TRANSPOSE_BY_ORIENTATION[orientation]]
    )
    stored.save(path := tmp_path / f"stored.{suffix}", exif=exif)
    assert compute_mean_error(read_photo(path), upright) < 6
    with Image.open(path) as image:
        assert compute_mean_error(read_photo(image), upright) < 6


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [
        *(("RGB", suffix) for suffix in ["webp", "avif", "tga", "bmp", "heic"]),
        *[
            ("L", "pgm"),
            ("P", "gif"),
            ("RGBA", "png"),
            ("LA", "png"),
            ("CMYK", "jpg"),
            ("CMYK", "tif"),
        ],
    ],
)
def test_formats_give_the_same_picture_and_face(face_crops, tmp_path, mode, suffix):
    import pillow_heif

    pillow_heif.register_heif_opener()
    image = Image.fromarray(face_crops[0]).convert(mode)
    image.save(path := tmp_path / f"가족 é.{suffix.upper()}")
    assert compute_mean_error(read_photo(path), np.asarray(image.convert("RGB"))) < 6
    assert kinlens.faces(path)[0].box == pytest.approx(kinlens.faces(face_crops[0])[0].box, abs=8)


@pytest.mark.parametrize("bits", [12, 16])
@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_high_bit_depth_grey_is_scaled_not_clipped(tmp_path, bits, suffix):
    ramp = np.arange(256).reshape(16, 16)
    deep = (ramp / 255 * (2**bits - 1)).round().astype(np.uint16)
    Image.fromarray(deep).save(path := tmp_path / f"scan.{suffix}")
    assert (read_photo(path) == ramp[..., None]).all()


def test_transparency_is_composited_on_white():
    assert read_photo(np.zeros((2, 2, 4), np.uint8)).min() == 255


def test_cmyk_with_mismatched_icc_profile_is_converted(tmp_path):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    Image.new("CMYK", (8, 8), (0, 255, 255, 0)).save(
        path := tmp_path / "red.tif", icc_profile=profile
    )
    assert read_photo(path)[0, 0].tolist() == [255, 0, 0]


def test_all_source_types_give_equal_evidence(hopper, collins):
    pixels = read_photo(hopper)
    sources = [
        str(hopper),
        hopper.read_bytes(),
        Image.open(hopper),
        pixels,
        pixels / 255,
        pixels * np.uint16(257),
    ]
    assert {kinlens.compare(s, collins).log10_lr for s in sources} == {
        kinlens.compare(hopper, collins).log10_lr
    }


@pytest.mark.parametrize(
    ("content", "cause"), [(b"", "not a photo"), (b"words", "not a photo"), (None, "truncated")]
)
def test_decode_error_names_file_and_cause(hopper, tmp_path, content, cause):
    (path := tmp_path / "bad.jpg").write_bytes(
        hopper.read_bytes()[:9000] if content is None else content
    )
    with pytest.raises(kinlens.PhotoError, match=f"bad.jpg.*{cause}"):
        read_photo(path)


def test_heic_without_its_plugin_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(kinlens.PhotoError, match="`heic` extra"):
        read_photo(b"\0\0\0\x18ftypheic" + bytes(40))


def create_png_header(side):
    Image.new("L", (1, 1)).save(file := io.BytesIO(), "png")
    png = file.getvalue()
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    return png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]


@pytest.mark.parametrize("side", [20_000, 90_000])
def test_oversized_image_is_rejected_before_decoding(side):
    with pytest.raises(kinlens.LimitError, match="300 megapixels"):
        read_photo(create_png_header(side))


@pytest.mark.filterwarnings("error")
def test_pillow_limit_still_applies_to_the_host_process():
    png = create_png_header(15_000)
    with open_image(png) as image, ThreadPoolExecutor(1) as executor:
        assert image.size == (15_000, 15_000)
        assert Image.MAX_IMAGE_PIXELS == 2**30 // 12
        error = executor.submit(Image.open, io.BytesIO(png)).exception()
    assert isinstance(error, Image.DecompressionBombError)
    with pytest.raises(Image.DecompressionBombError):
        Image.open(io.BytesIO(png))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("image_format", ["png", "jpeg", "tiff", "gif", "webp", "avif"])
def test_pillow_limit_does_not_apply_to_read_photo(monkeypatch, image_format):
    Image.new("RGB", (64, 48)).save(file := io.BytesIO(), image_format)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert read_photo(file.getvalue()).shape == (48, 64, 3)


@pytest.mark.filterwarnings("ignore")
@given(
    st.sampled_from(["png", "jpeg", "tiff", "gif", "webp"]),
    st.integers(0, 10**6),
    st.binary(min_size=1, max_size=3),
)
def test_corrupt_file_decodes_or_raises_kinlens_error(image_format, offset, damage):
    Image.linear_gradient("L").resize((24, 24)).save(file := io.BytesIO(), image_format)
    data = bytearray(file.getvalue())
    data[offset % len(data) : offset % len(data) + len(damage)] = damage
    try:
        outcome = read_photo(bytes(data)).shape[2] == 3
    except kinlens.KinlensError as error:
        outcome = "the image" in str(error)
    assert outcome
