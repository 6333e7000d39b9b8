"""The page in Chromium, from a user's action until the answer and its pictures are on screen."""

import shutil
import sqlite3
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import psutil
from PIL import Image, ImageOps
from playwright.sync_api import Browser, Page, sync_playwright

import kinlens
from benchmarks.album import build_synthetic_album
from benchmarks.timing import KINLENS_EXECUTABLE, Row

ROUNDS = 5
# Timed inside the page, so that the driver's own round trips do not count.
WAIT_UNTIL_VISIBLE = """async (selector) => {
    const isInViewport = (image) => image.getBoundingClientRect().top < innerHeight;
    const isVisible = () => document.querySelector(selector)
        && [...document.images].filter(isInViewport).every((image) => image.complete);
    while (!isVisible()) {
        if (performance.now() > 60000) throw new Error(document.body.innerText);
        await new Promise(requestAnimationFrame);
    }
    return (performance.now() - (window.startTime ?? 0)) / 1000;
}"""


def run_benchmarks(data: Path) -> Iterator[Row]:
    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    with tempfile.TemporaryDirectory() as directory, sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--disable-background-networking"]
        )
        yield from benchmark_compare(browser, Path(directory))
        for faces in (10_000, 100_000):
            yield from benchmark_album(browser, Path(directory), faces)


@contextmanager
def start_server(browser: Browser, *options: object) -> Iterator[tuple[Page, str, psutil.Popen]]:
    command = [KINLENS_EXECUTABLE, "serve", "--port", "0", *options]
    with psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            with browser.new_page() as page:
                yield page, server.stdout.readline().decode().split()[-1], server
        finally:
            server.terminate()


def create_row(label: str, seconds: list[float], server: psutil.Popen, note: str = "") -> Row:
    note = f"{note}{'; ' * bool(note)}{seconds[0]:.2f} s the first time"
    return Row(label, min(seconds), megabytes=server.memory_info().rss / 1e6, note=note)


def benchmark_compare(browser: Browser, directory: Path) -> Iterator[Row]:
    for width, height in [(512, 600), (4500, 5400)]:
        paths = [directory / "a.jpg", directory / "b.jpg"]
        for portrait, path in zip(kinlens.demo_portraits().values(), paths, strict=True):
            ImageOps.fit(Image.open(portrait).convert("RGB"), (width, height)).save(
                path, quality=90
            )
        with start_server(browser) as (page, url, server):
            seconds = []
            for _ in range(ROUNDS):
                page.goto("about:blank")
                page.goto(f"{url}#compare")
                page.evaluate(
                    "addEventListener('input', () => (window.startTime = performance.now()))"
                )
                page.locator("input[type=file]").first.set_input_files(paths)
                seconds.append(page.evaluate(WAIT_UNTIL_VISIBLE, ".result"))
            size = f"{width * height / 1e6:.1f}".removesuffix(".0")
            yield create_row(f"page: compare two photos of {size} megapixels", seconds, server)


def benchmark_album(browser: Browser, directory: Path, faces: int) -> Iterator[Row]:
    _, people = build_synthetic_album(path := directory / str(faces), faces)
    portrait = kinlens.Scan(kinlens.demo_portraits()["Grace Hopper"])
    with closing(sqlite3.connect(path, autocommit=True)) as db:
        thumbnail = kinlens.jpeg_bytes(portrait.portrait(portrait.face().box, 112))
        db.execute("UPDATE crops SET jpeg = ?", [thumbnail])
    shutil.copy(portrait.path, kinlens.open_album(path).face(1).path)
    start = time.perf_counter()
    with start_server(browser, "--album", path) as (page, url, server):
        yield Row(f"`kinlens serve` starts, {faces:,} faces", time.perf_counter() - start)
        load_seconds, identification_seconds, grid_seconds = [], [], []
        for _ in range(ROUNDS):
            page.goto("about:blank")
            page.goto(url, wait_until="commit")
            load_seconds.append(page.evaluate(WAIT_UNTIL_VISIBLE, ".tile"))
            page.evaluate("window.startTime = performance.now(); location.hash = '#album/face/1'")
            identification_seconds.append(page.evaluate(WAIT_UNTIL_VISIBLE, ".relative"))
            page.evaluate("window.startTime = performance.now(); location.hash = '#album/photos'")
            grid_seconds.append(page.evaluate(WAIT_UNTIL_VISIBLE, ".photo"))
        yield create_row(f"page: first screen, {faces:,} faces", load_seconds, server)
        yield create_row(f"page: all photos, {faces:,} faces", grid_seconds, server)
        yield create_row(
            f"page: who is this, with the tree, {faces:,} faces",
            identification_seconds,
            server,
            people,
        )
