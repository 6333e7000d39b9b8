import csv
from contextlib import suppress

import numpy as np
import pytest
from album_fixtures import (
    CENTER_AREA,
    LEFT_AREA,
    ORIENTATION_TRANSPOSES,
    RIGHT_AREA,
    build_xmp,
    get_confirmed_names,
)
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import kinlens
from kinlens.io.picasa import read_picasa
from kinlens.io.regions import Region
from kinlens.io.xmp import read_xmp, update_xmp

MICROSOFT_REGIONS = (
    '<MP:RegionInfo xmlns:MP="http://ns.microsoft.com/photo/1.2/" rdf:parseType="Resource" '
    'xmlns:I="http://ns.microsoft.com/photo/1.2/t/RegionInfo#" '
    'xmlns:R="http://ns.microsoft.com/photo/1.2/t/Region#"><I:Regions><rdf:Bag>'
    '<rdf:li R:PersonDisplayName="Grace" R:Rectangle="0.12, 0.15, 0.27, 0.45"/>'
    '<rdf:li rdf:parseType="Resource"><R:PersonDisplayName>Eileen</R:PersonDisplayName>'
    "<R:Rectangle>0.62, 0.15, 0.27, 0.45</R:Rectangle></rdf:li>"
    "</rdf:Bag></I:Regions></MP:RegionInfo>"
)


def compute_stored_area(box, orientation):
    """The centre and size of an upright box in the stored frame, found by transposing a mask."""
    mask = Image.new("1", (320, 220))
    mask.paste(1, tuple(round(edge) for edge in box))
    mask = mask.transpose(ORIENTATION_TRANSPOSES[orientation]) if orientation > 1 else mask
    low, high = np.reshape(mask.getbbox(), (2, 2)) / mask.size
    return (*(low + high) / 2, *(high - low)), mask.size


@pytest.mark.parametrize("location", ["embedded", "a.jpg.xmp", "A.XMP"])
@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.usefixtures("fake_networks")
def test_imported_region_matches_one_face_in_every_orientation(
    album, write_photo, photos, orientation, location
):
    area, size = compute_stored_area((25, 15, 135, 145), orientation)
    packet = build_xmp(("Grace", *area), ("Rex", 0.5, 0.5, 0.1, 0.1, "Pet"), size=size)
    photo = write_photo(
        "a.jpg", 0, 1, orientation=orientation, xmp=packet * (location == "embedded")
    )
    if location != "embedded":
        (photos / location).write_bytes(packet)
    assert not album.add(photos).warnings
    assert get_confirmed_names(album, photo) == ["Grace", None]
    assert album.face(f"{photo}#1").box == pytest.approx(kinlens.faces(photo)[0].box, abs=0.2)


@pytest.mark.parametrize("suffix", ["png", "tif", "webp"])
@pytest.mark.usefixtures("fake_networks")
def test_region_matches_in_rotated_non_jpeg_photo(album, write_photo, photos, suffix):
    photo = write_photo(f"a.{suffix}", 0, 1, orientation=6)
    photo.with_suffix(".xmp").write_bytes(
        build_xmp(("Grace", *compute_stored_area((25, 15, 135, 145), 6)[0]))
    )
    album.add(photos)
    assert get_confirmed_names(album, photo) == ["Grace", None]


@pytest.mark.usefixtures("fake_networks")
def test_mwg_overrides_microsoft_and_sidecar_overrides_embedded_xmp(album, write_photo, photos):
    photo = write_photo("a.jpg", 0, 1, xmp=build_xmp(("Old", *RIGHT_AREA)))
    date = "<photoshop:DateCreated>1984-03</photoshop:DateCreated>"
    photo.with_suffix(".xmp").write_bytes(
        build_xmp(("Åse", *LEFT_AREA), extra=MICROSOFT_REGIONS + date)
    )
    album.add(photos)
    assert (get_confirmed_names(album, photo), album.photo(photo).date) == (
        ["Åse", "Eileen"],
        "1984-03",
    )


def test_region_without_detected_face_keeps_its_name(album, blank):
    blank.with_suffix(".xmp").write_bytes(build_xmp(("Joe", 0.5, 0.5, 0.2, 0.3)))
    album.add(blank)
    assert album.face(blank).box == (120, 70, 180, 130)
    assert album.search(person="Joe", has_people=True).total == 1
    with pytest.raises(kinlens.NoFaceError, match="named region"):
        album.who(blank)


@pytest.mark.usefixtures("fake_networks")
def test_region_aspect_ratio_mismatch_warns(album, write_photo, photos):
    write_photo("a.jpg", 0, 1, xmp=build_xmp(("Grace", 0.5, 0.9, 0.1, 0.1), size=(1000, 1000)))
    assert "another shape" in album.add(photos).warnings[0]
    assert album.summary().faces == 2


@pytest.mark.usefixtures("fake_networks")
def test_picasa_regions_and_contacts_are_imported(album, write_photo, photos):
    photo = write_photo("Å.JPG", 0, 1, 0)
    (photos / ".picasa.ini").write_text(
        "\ufeff[Contacts2]\r\n0abc=Åse Grå;;\r\nbroken\r\n[å.jpg]\r\n[å.jpg]\r\n"
        "faces=rect64(f0020004800a000),abc;rect64(640020009c00a000),def;"
        "rect64(b9002000f100a000),ffffffffffffffff\r\n[b.jpg]\r\nfaces=rect64(200080006000),abc",
        "utf-8",
    )
    (photos / "contacts.xml").write_text('<contacts><contact id="def" name="Eileen"/></contacts>')
    album.add(photos)
    assert get_confirmed_names(album, photo) == ["Åse Grå", "Eileen", None]
    (region,) = read_picasa(photos / ".picasa.ini")["b.jpg"]
    assert region.box == pytest.approx((0, 0.125, 0.5, 0.375), abs=1e-4)


@pytest.mark.usefixtures("fake_networks")
@pytest.mark.slow
def test_exiftool_reads_exported_regions_in_every_orientation(album, write_photo, photos, exiftool):
    originals = {write_photo(f"{n}.jpg", 0, 1, orientation=n): n for n in range(1, 9)}
    original_bytes = [path.read_bytes() for path in originals]
    album.add(photos)
    album.name("Åse <&> 李", faces=[f"{path}#1" for path in originals])
    assert album.export(xmp=True).sidecars == 8
    records = exiftool(
        "-j", "-struct", "-RegionInfo", "-validate", *(f"{p}.xmp" for p in originals)
    )
    for (path, orientation), tags in zip(originals.items(), records, strict=True):
        area, size = compute_stored_area(album.face(f"{path}#1").box, orientation)
        (region,), applied = (
            tags["RegionInfo"]["RegionList"],
            tags["RegionInfo"]["AppliedToDimensions"],
        )
        assert (region["Name"], region["Type"], tags["Validate"]) == ("Åse <&> 李", "Face", "OK")
        assert [region["Area"][key] for key in "XYWH"] == pytest.approx(area, abs=0.006)
        assert (applied["W"], applied["H"]) == size
    assert album.export(xmp=True).sidecars == 0
    assert [path.read_bytes() for path in originals] == original_bytes
    other = kinlens.open_album(photos / "other")
    other.add(photos)
    assert all(get_confirmed_names(other, path) == ["Åse <&> 李", None] for path in originals)


@pytest.mark.usefixtures("fake_networks")
@pytest.mark.slow
def test_export_preserves_other_sidecar_tags(album, write_photo, photos, exiftool):
    photo = write_photo("a.jpg", 0, 1)
    city = "<photoshop:City>Jönköping</photoshop:City>"
    sidecar = photo.with_suffix(".xmp")
    sidecar.write_bytes(
        build_xmp(
            ("Grace", *LEFT_AREA), ("Rex", *CENTER_AREA, "Pet"), extra=city + MICROSOFT_REGIONS
        )
    )
    album.add(photos)
    album.name("Grace Hopper", group=album.group("Grace").id)
    album.export(xmp=True)
    (tags,) = exiftool("-j", sidecar)
    assert (tags["City"], tags["RegionName"]) == ("Jönköping", ["Grace Hopper", "Rex", "Eileen"])
    assert tags["RegionPersonDisplayName"] == ["Grace Hopper", "Eileen"]
    assert sorted(path.name for path in photos.iterdir()) == ["a.jpg", "a.xmp"]


@pytest.mark.usefixtures("fake_networks")
def test_export_applies_undo_and_preserves_external_edits(album, write_photo, photos):
    photo = write_photo("a.jpg", 0, 1)
    sidecar = photos / "a.jpg.xmp"
    sidecar.write_bytes(build_xmp(("Eileen", *RIGHT_AREA)))
    album.add(photos)
    album.name("Wrong", faces=[f"{photo}#1"])
    album.export(xmp=True)
    album.undo()
    album.add(photos)
    sidecar.write_bytes(sidecar.read_bytes().replace(b"Eileen", b"Eileen Collins"))
    album.export(xmp=True)
    assert [r.name for r in read_xmp(sidecar.read_bytes(), "").regions] == ["Eileen Collins"]
    assert get_confirmed_names(album, photo) == [None, "Eileen Collins"]
    sidecar.write_text("<half")
    assert "a.jpg.xmp" in album.export(xmp=True).errors[0]
    assert sidecar.read_text() == "<half"


@pytest.mark.usefixtures("fake_networks")
def test_csv_escapes_formulas_and_separates_suggestions(
    album, write_photo, photos, tmp_path, invoke_cli
):
    write_photo("a.jpg", 0, xmp=build_xmp(("=1+1", *CENTER_AREA)))
    write_photo("b.jpg", 0)
    album.add(photos)
    invoke_cli("album", "export", "--csv", tmp_path / "out.csv", "--album", album.path)
    rows = csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert [(row["name"], row["suggested"]) for row in rows] == [("'=1+1", ""), ("", "'=1+1")]
    with pytest.raises(kinlens.SettingError, match=r"csv must end in \.csv"):
        album.export(csv=photos / "a.jpg")


@pytest.mark.slow
@given(
    st.lists(st.tuples(st.integers(0, 999), st.integers(0, 9), st.binary(max_size=3)), max_size=5)
)
def test_readers_raise_only_kinlens_errors_on_fuzzed_input(tmp_path_factory, edits):
    def mutate_content(content):
        for index, length, new in edits:
            content = (
                content[: index % len(content)] + new + content[index % len(content) + length :]
            )
        return content

    path = tmp_path_factory.getbasetemp() / "mutated"
    packet = build_xmp(("Grace", *LEFT_AREA), size=(3, 2), extra=MICROSOFT_REGIONS)
    for content, read in (
        (b"[Contacts2]\nab=A;;\n[a.jpg]\nfaces=rect64(200080006000),ab", lambda: read_picasa(path)),
        (packet, lambda: read_xmp(path.read_bytes(), path)),
        (
            packet,
            lambda: update_xmp(path.read_bytes(), [Region("A", (0, 0, 1, 1))], (3, 2), path),
        ),
    ):
        path.write_bytes(mutate_content(content))
        with suppress(kinlens.KinlensError):
            assert read() is not None
