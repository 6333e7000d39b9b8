"""Text, reports and notebook fragments of kinship results."""

import io
import re
from dataclasses import replace

import numpy as np
import pytest
from bs4 import BeautifulSoup
from fakes import draw_fake_face
from PIL import Image

import kinlens
from kinlens.kinship.results import SAME_PERSON, get_verdict

pytestmark = pytest.mark.usefixtures("fake_networks")

FACES = [draw_fake_face(person) for person in range(3)]
MARKUP_NAME = "<img src=x onerror=alert(1)>.png"
ZERO_OR_CERTAIN = re.compile(r"(?<![\d.])(0|100)(\.0+)?%|\de-\d")


def extract_text(html):
    return BeautifulSoup(html, "lxml").body.get_text(" ")


def create_named_photo():
    Image.fromarray(FACES[1]).save(file := io.BytesIO(), "PNG")
    file.name = MARKUP_NAME
    return file


@pytest.mark.parametrize("function", [kinlens.compare, kinlens.verify])
@pytest.mark.parametrize("log10_lr", [-4, -0.5, 0, 1.2, 4])
@pytest.mark.parametrize("is_same_person", [False, True])
def test_report_and_text_agree_and_never_say_zero_percent(function, log10_lr, is_same_person):
    verdict = SAME_PERSON if is_same_person else get_verdict(log10_lr)
    evidence = replace(function(*FACES[:2]), log10_lr=log10_lr, verdict=verdict)
    text = kinlens.render(evidence, prior=0.5)
    ratio = re.search(r"Likelihood ratio .*\)", text)[0]
    for view in (text, *map(extract_text, (kinlens.report(evidence), evidence._repr_html_()))):
        assert verdict.capitalize() in view
        assert ratio in view
        assert not ZERO_OR_CERTAIN.search(view)
        assert log10_lr < 4 or "under 1% of strangers" in view


def test_ranking_never_says_zero_percent():
    ranking = kinlens.rank(FACES[0], FACES[1:], prior=1e-6)
    for view in (kinlens.render(ranking), extract_text(kinlens.report(ranking))):
        assert "under 0.1%" in view
        assert not ZERO_OR_CERTAIN.search(view)


@pytest.mark.parametrize(
    "create_result",
    [
        lambda photo: kinlens.compare(FACES[0], photo),
        lambda photo: kinlens.verify(FACES[0], photo),
        lambda photo: kinlens.trio(FACES[0], photo, FACES[2]),
        lambda photo: kinlens.rank(FACES[0], [photo]),
        lambda photo: kinlens.rank(FACES[0], [photo])[0],
        lambda photo: kinlens.similarities(FACES[0], [photo]),
        lambda photo: next(kinlens.describe([photo])),
        lambda photo: kinlens.score(io.StringIO(f"a,b\n{photo.name},b.png")),
    ],
)
def test_notebook_fragment_escapes_names(create_result):
    fragment = BeautifulSoup(create_result(create_named_photo())._repr_html_(), "lxml")
    assert MARKUP_NAME in fragment.select_one(".kinlens-result").text
    assert not fragment.select("[onerror], script")


def test_notebook_fragment_truncates_a_long_table():
    html = kinlens.score(io.StringIO("a,b\n" + "a.png,b.png\n" * 60))._repr_html_()
    assert "The first 50 of 60 rows." in html
    assert html.count("<tr>") == 51


def test_report_with_a_script_is_isolated_in_a_frame(monkeypatch):
    page = '<main><script>alert("a")</script></main>'
    monkeypatch.setattr("kinlens.reports.notebook.render_result", lambda *_: page)
    fragment = BeautifulSoup(kinlens.compare(*FACES[:2])._repr_html_(), "lxml")
    assert (fragment.iframe["srcdoc"], fragment.iframe["sandbox"]) == (page, ["allow-scripts"])
    assert not fragment.script


@pytest.mark.browser
def test_notebook_fragment_styles_only_itself(page):
    fragment = kinlens.compare(*FACES[:2])._repr_html_()
    page.set_content(f"<!doctype html><h1>Notebook</h1>{fragment}")
    sizes = page.eval_on_selector_all("h1", "all => all.map(h => getComputedStyle(h).fontSize)")
    assert sizes == ["32px", "30.4px"]
    assert page.evaluate("getComputedStyle(document.body).margin") == "8px"


def test_draw_faces_marks_each_box_on_a_copy():
    photo = np.hstack(FACES)
    drawn = kinlens.draw_faces(photo)
    np.testing.assert_array_equal(photo, np.hstack(FACES))
    assert drawn.shape == photo.shape
    for left, top, right, bottom in (np.int_(face.box) for face in kinlens.faces(photo)):
        assert drawn[top, (left + right) // 2].tolist() == [0x2F, 0xF0, 0xC2]
        assert (drawn[bottom + 2 :, left:right] == 255).all(-1).any()  # the number
    np.testing.assert_array_equal(kinlens.draw_faces(photo, []), photo)
