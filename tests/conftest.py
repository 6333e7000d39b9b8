import json
import os
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from fakes import FAKE_NETWORKS
from hypothesis import settings
from PIL import Image
from required_tools import skip_missing_tool

import kinlens
from kinlens.cli import main
from kinlens.detection.context import NETWORKS

pytest_plugins = ["album_fixtures"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _isolate_cache(tmp_path_factory):
    os.environ["KINLENS_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def hopper():
    return kinlens.demo_portraits()["Grace Hopper"]


@pytest.fixture(scope="session")
def collins():
    return kinlens.demo_portraits()["Eileen Collins"]


@pytest.fixture(scope="session")
def face_crops(hopper, collins):
    """The two portraits, cut to 160x160 about the face."""
    crops = [(hopper, (90, 40, 430, 380)), (collins, (135, 30, 315, 210))]
    return [
        np.asarray(Image.open(p).convert("RGB").crop(box).resize((160, 160))) for p, box in crops
    ]


@pytest.fixture(scope="session")
def group(face_crops, tmp_path_factory):
    path = tmp_path_factory.mktemp("group") / "reunion.png"
    Image.fromarray(np.hstack(face_crops)).save(path)
    return path


@pytest.fixture
def fake_networks():
    with NETWORKS.set(FAKE_NETWORKS):
        yield FAKE_NETWORKS


@pytest.fixture
def blank(tmp_path):
    Image.new("RGB", (300, 200), "skyblue").save(path := tmp_path / "sky.png")
    return path


@pytest.fixture(scope="session")
def create_synthetic_face(face_crops):
    """A portrait under its family's distortion. Its tint is its own, unless `shared_tint`."""

    def create_face(family, member, shared_tint=False):
        shared, own = np.random.default_rng(family), np.random.default_rng([family, member])
        displacement = shared.normal(0, 3, (5, 5, 2)) + own.normal(0, 0.7, (5, 5, 2))
        grid = np.dstack(np.meshgrid(np.arange(160), np.arange(160)))
        field = (grid + cv2.resize(displacement, (160, 160), interpolation=cv2.INTER_CUBIC)).astype(
            "f"
        )
        warped = cv2.remap(
            face_crops[family % 2], field, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
        )
        tint = (shared if shared_tint else own).uniform(0.7, 1.1, 3) + own.normal(0, 0.015, 3)
        return Image.fromarray((warped * tint).clip(0, 255).astype(np.uint8)).resize((96, 96))

    return create_face


@pytest.fixture(scope="session")
def families(create_synthetic_face, tmp_path_factory):
    root = tmp_path_factory.mktemp("families")
    for family in range(30):
        (root / f"F{family}").mkdir()
        for member, role in enumerate(["father", "Mother", "son", "daughter 1"]):
            create_synthetic_face(family, member).save(
                root / f"F{family}" / f"{role}.jpg", quality=92
            )
    return root


@pytest.fixture(scope="session")
def invoke_cli():
    def invoke(*arguments, status=0, command=main):
        result = CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return json.loads(result.stdout) if "--json" in arguments and result.stdout else result

    return invoke


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    path = next(
        filter(None, map(shutil.which, ["chromium", "google-chrome", "chromium-browser"])), None
    )
    if not path:
        skip_missing_tool("Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=path, args=["--disable-background-networking"]
        )


@pytest.fixture
def page(browser):
    page, errors = browser.new_page(), []
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.set_default_timeout(20_000)
    yield page
    page.close()
    assert not errors


@pytest.fixture
def open_report(page):
    """Open a report, and check that it needs nothing from outside its own file."""

    def open_page(path):
        requested_urls = []
        page.on("request", lambda request: requested_urls.append(request.url))
        page.goto(Path(path).as_uri())
        assert [url for url in requested_urls if not url.startswith("data:")] == [
            Path(path).as_uri()
        ]
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        return page

    return open_page
