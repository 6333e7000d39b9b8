"""What the public functions accept, and the errors for what they do not."""

import io
import pickle
from importlib.metadata import version
from typing import get_args

import numpy as np
import pandas as pd
import pytest
from fakes import draw_fake_face
from PIL import Image

import kinlens
from kinlens.kinship.results import SAME_PERSON, Verdict, get_verdict

pytestmark = pytest.mark.usefixtures("fake_networks")

FACES = np.stack([draw_fake_face(person) for person in range(3)])
GROUP = np.hstack(FACES[:2])


@pytest.fixture
def paths(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for index, pixels in enumerate(FACES):
        Image.fromarray(pixels).save(f"{index}.png")
    return [tmp_path / f"{index}.png" for index in range(len(FACES))]


def open_files(paths):
    for path in paths:
        with path.open("rb") as file:
            yield file


@pytest.mark.parametrize("convert", [iter, open_files, np.array, pd.Series, lambda paths: FACES])
def test_collections_give_the_result_of_a_list_of_paths(paths, convert):
    def run_all(create):
        return [
            [row.log10_lr for row in kinlens.rank(paths[0], create(paths))],
            [row.similarity for row in kinlens.similarities(paths[0], create(paths))],
            [row.faces for row in kinlens.describe(create(paths))],
            [row.faces for row in kinlens.faces_of_each(create(paths))],
            kinlens.compare(create(paths), paths[0]).log10_lr,
            kinlens.verify(paths[0], create(paths)).log10_lr,
            kinlens.trio(paths[0], paths[1], create(paths)).log10_lr,
        ]

    assert run_all(convert) == run_all(list)


def test_failed_candidate_of_a_generator_keeps_its_name(paths):
    ranking = kinlens.rank(paths[0], (iter([name]) for name in ["missing.png", "1.png"]))
    assert [(row.candidate, bool(row.error)) for row in ranking] == [
        ("1.png", False),
        ("missing.png", True),
    ]


def test_score_accepts_a_dataframe_and_a_file_object(paths):
    frame = pd.DataFrame({"a": ["0.png", paths[1]], "b": ["1.png", None]})
    scored = kinlens.score(frame)
    assert scored.rows[0].log10_lr == kinlens.compare(*paths[:2]).log10_lr
    assert "`b` is empty" in scored.rows[1].error
    assert kinlens.score(io.StringIO(frame.to_csv(index=False))) == scored


@pytest.mark.usefixtures("paths")
def test_score_keeps_input_columns_named_like_its_results():
    text = "a,b,verdict,Error,input_verdict\n0.png,1.png,mine,typo,older\n"
    (record,) = kinlens.score(io.StringIO(text)).records()
    kept = {name: record[name] for name in ("input_input_verdict", "input_Error", "input_verdict")}
    assert list(kept.values()) == ["mine", "typo", "older"]
    assert (record["verdict"], record["error"]) == (kinlens.compare(*FACES[:2]).verdict, None)


@pytest.mark.parametrize(
    ("call", "parameter"),
    [
        (lambda: kinlens.compare(FACES[0], None), "second"),
        (lambda: kinlens.compare({"a": 1}, FACES[0]), "first"),
        (lambda: kinlens.compare([], FACES[0]), "first"),
        (lambda: kinlens.verify(FACES[0], np.ones(384)), "second"),
        (lambda: kinlens.trio(FACES[0], 3, FACES[1]), "mother"),
        (lambda: kinlens.compare(*FACES[:2], relation=["parent"]), "relation"),
        (lambda: kinlens.compare(*FACES[:2], model=3), "model"),
        (lambda: kinlens.compare(*FACES[:2]).probability("0.5"), "prior"),
        (lambda: kinlens.rank(FACES[0], FACES[1]), "candidates"),
        (lambda: kinlens.rank(FACES[0], FACES, prior=None), "prior"),
        (lambda: kinlens.rank(FACES[0], FACES, progress=True), "progress"),
        (lambda: kinlens.similarities(FACES[0], 3), "others"),
        (lambda: kinlens.describe(FACES, descriptor=3), "descriptor"),
        (lambda: kinlens.score(3), None),
        (lambda: kinlens.render([kinlens.compare(*FACES[:2])]), "result"),
        (lambda: kinlens.report(kinlens.rank(FACES[0], FACES)[0]), "result"),
        (lambda: kinlens.render(kinlens.rank(FACES[0], FACES), prior=0.1), "prior"),
        (lambda: kinlens.faces(GROUP, boxes=(1, 2, 3, 4)), "boxes"),
        (lambda: kinlens.draw_faces(GROUP, [(1, 2, 3, 4)]), "faces"),
        (lambda: kinlens.nearest("photo.jpg"), "vectors"),
        (lambda: kinlens.nearest(np.ones((2, 3)), [object()]), "gallery"),
    ],
)
def test_wrong_argument_raises_a_kinlens_error_with_its_parameter(call, parameter):
    with pytest.raises(kinlens.KinlensError) as raised:
        call()
    assert raised.value.parameter == parameter


@pytest.mark.parametrize(
    ("photo", "error_type"),
    [
        (GROUP, kinlens.SeveralFacesError),
        ([GROUP, GROUP], kinlens.SeveralFacesError),
        (kinlens.FaceIn(GROUP, 3), kinlens.NoFaceError),
    ],
)
def test_face_error_carries_the_argument_and_the_faces(photo, error_type):
    with pytest.raises(error_type) as raised:
        kinlens.compare(FACES[2], photo)
    for error in (raised.value, pickle.loads(pickle.dumps(raised.value))):  # as from a worker
        assert (error.parameter, list(error.faces)) == ("second", kinlens.faces(GROUP))


def test_version_is_that_of_the_distribution():
    assert kinlens.__version__ == version("kinlens")


def test_verdict_type_lists_exactly_the_verdicts():
    hypotheses = [("kinship", "no kinship"), ("one person", "two people")]
    verdicts = {get_verdict(x, pair) for x in np.linspace(-3, 3, 25) for pair in hypotheses}
    assert set(get_args(Verdict.__value__)) == verdicts | {SAME_PERSON}
