import csv
import io
import shutil
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import kinlens
from kinlens.io.tables import read_table


@pytest.fixture
def directory(hopper, collins, tmp_path):
    (tmp_path / "old").mkdir()
    shutil.copy(hopper, tmp_path / "old" / "Åse.jpg")
    shutil.copy(collins, tmp_path / "b.png")
    return tmp_path


def test_demo_prints_disclaimer(invoke_cli):
    assert "not a DNA test" in invoke_cli("demo").stdout


def test_compare_equals_the_api(invoke_cli, hopper, collins):
    evidence = kinlens.compare(hopper, collins, relation="sibling")
    output = invoke_cli(
        "compare", hopper, collins, "--relation", "Sibling", "--prior", 0.1, "--json"
    )
    assert (output["log10_lr"], output["probability"]) == (
        evidence.log10_lr,
        evidence.probability(0.1),
    )
    assert {"verdict", "relation", "cautions"} <= output.keys()


def test_trio_and_rank_print_results(invoke_cli, hopper, collins):
    assert invoke_cli("trio", hopper, collins, hopper, "--json")["resemblance"].keys() == {
        "father",
        "mother",
    }
    assert "mother alone" in invoke_cli("trio", hopper, collins, hopper).stdout
    assert invoke_cli("rank", hopper, collins, hopper, "--json")[0]["candidate"] == str(hopper)


def test_input_error_exits_1_and_usage_error_exits_2(invoke_cli, hopper):
    result = invoke_cli("compare", hopper, "nowhere.jpg", status=1)
    assert "nowhere.jpg" in result.stderr
    assert not result.stdout
    assert "--prior" in invoke_cli("compare", hopper, hopper, "--prior", 3, status=2).stderr


def test_a_report_cannot_overwrite_a_photo(invoke_cli, directory):
    before = (photo := directory / "b.png").read_bytes()
    result = invoke_cli("compare", photo, photo, "--report", photo, status=2)
    assert "b.png must end in .html or .htm" in result.stderr
    assert photo.read_bytes() == before


def test_faces_draws_one_photo_and_never_overwrites_it(invoke_cli, group, tmp_path):
    photo, output = shutil.copy(group, tmp_path / "group.png"), tmp_path / "drawn.png"
    assert len(invoke_cli("faces", photo, "-o", output, "--json")[0]["faces"]) == 2
    assert kinlens.read_photo(output).tolist() == kinlens.draw_faces(group).tolist()
    assert "one of the originals" in invoke_cli("faces", photo, "-o", photo, status=2).stderr
    assert "takes one photo" in invoke_cli("faces", tmp_path, "-o", output, status=2).stderr
    assert photo.read_bytes() == group.read_bytes()


def test_faces_continues_after_unreadable_file(invoke_cli, directory, blank):
    rows = invoke_cli("faces", "nowhere.jpg", directory / "old", blank, "--json", status=1)
    assert [(bool(row["error"]), len(row["faces"])) for row in rows] == [
        (True, 0),
        (False, 1),
        (False, 0),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "a,b\nold/Åse.jpg,b.png\n",
        "a,b\nold/A\u030ase.jpg#1,b.png\n",
        "\ufeffA;B\r\n\r\nold\\Åse.jpg;b.png\r\n;\r\n",
        "My pairs, 1950\n\n b \ta\t\nb.png\t old/Åse.jpg\t\n",
        'sep=,\r"a", "b"\r"old", "b.png#1"',
    ],
)
def test_score_accepts_csv_dialects(invoke_cli, directory, hopper, collins, text):
    (directory / "pairs.csv").write_text(text, encoding="utf-8", newline="")
    (row,) = invoke_cli("score", directory / "pairs.csv", "--json")
    assert row["log10_lr"] == kinlens.compare(hopper, collins).log10_lr


def test_score_keeps_failed_rows_and_escapes_formulas(invoke_cli, directory):
    (directory / "t.csv").write_text(
        "father,mother,child,note\nold,b.png,old,=1+1\nold,gone.jpg,old,-3\nold,,old,\n"
    )
    valid, missing, empty = csv.DictReader(
        io.StringIO(invoke_cli("score", directory / "t.csv", status=1).stdout)
    )
    assert (valid["note"], valid["error"], missing["note"]) == ("'=1+1", "", "-3")
    assert "gone.jpg" in missing["error"]
    assert "line 4: `mother` is empty" in empty["error"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"x,y\n1,2", "`a,b`"), (b'a,b\n"x,y\n', "quote is not closed"), (b"a,b,A\n", "two columns")],
)
def test_unreadable_table_names_the_cause(invoke_cli, tmp_path, content, cause):
    (tmp_path / "t.csv").write_bytes(content)
    assert cause in invoke_cli("score", tmp_path / "t.csv", status=1).stderr


@given(text=st.text('ab,;"\t\r\n\0 ', max_size=40))
def test_arbitrary_table_parses_or_raises_data_error(tmp_path_factory, text):
    (path := tmp_path_factory.getbasetemp() / "any.csv").write_text("a,b\n" + text)
    try:
        outcome = all(row.cells.keys() >= {"a", "b"} for row in read_table(path, ("a", "b")).rows)
    except kinlens.DataError as error:
        outcome = "any.csv" in str(error)
    assert outcome


@pytest.mark.parametrize(
    ("arguments", "parameter", "suffix"),
    [
        ("eigen isface a.png --model m", "max_mse", " (--max-mse)"),
        ("eigen isface a.png --model m", "as_json", " (--json)"),  # by the option's name
        ("eigen isface a.png --model m", "json", " (--json)"),  # by its flag
        ("eigen isface a.png --model m", "photo", ""),  # an argument has no flag
        ("eigen isface a.png --model m", "top", ""),  # an option of another command
        ("eigen isface a.png --model m", None, ""),
        ("verify a.png b.png", "prior", " (--prior)"),
    ],
)
@pytest.mark.parametrize(("error_name", "status"), [("SettingError", 2), ("DataError", 1)])
def test_error_ends_with_the_flag_of_its_parameter(
    invoke_cli, monkeypatch, arguments, parameter, suffix, error_name, status
):
    def raise_error(*args, **kwargs):
        raise getattr(kinlens, error_name)("Invalid value.", parameter=parameter)

    monkeypatch.setattr(kinlens, "is_face", raise_error)
    monkeypatch.setattr(kinlens, "verify", raise_error)
    result = invoke_cli(*arguments.split(), status=status)
    assert result.stderr.endswith(f"Error: Invalid value.{suffix}\n")


def test_result_without_a_renderer_raises_setting_error(tmp_path):
    with pytest.raises(kinlens.SettingError, match="dict has no HTML report"):
        kinlens.write_report({}, tmp_path / "report.html")
    assert not (tmp_path / "report.html").exists()
    with pytest.raises(kinlens.SettingError, match="list has no text form"):
        kinlens.render([])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("call", "absent"),
    [
        ("--help", "numpy"),
        ("demo", "sklearn scipy matplotlib torch jinja2 kinlens.album kinlens.evaluation"),
    ],
)
def test_commands_import_only_what_they_need(call, absent):
    code = (
        f"import sys; from kinlens.cli import main; main(['{call}'], standalone_mode=False); "
        "print(*sys.modules)"
    )
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not set(absent.split()) & set(loaded)


@pytest.mark.browser
def test_report_escapes_file_names(invoke_cli, open_report, hopper, collins, tmp_path):
    markup_path = shutil.copy(hopper, tmp_path / "&lt;b&gt; 'x'.jpg")
    output = invoke_cli("compare", markup_path, collins, "--json", "--report", tmp_path / "r.html")
    page = open_report(tmp_path / "r.html")
    assert page.inner_text("h1").lower() == output["verdict"]
    assert "&lt;b&gt; 'x'.jpg" in page.inner_text("figcaption")
    assert [
        page.locator(part).count() for part in (".photo rect", "img.face", ".chart polygon")
    ] == [2, 2, 2]


@pytest.mark.browser
@pytest.mark.parametrize(("command", "pictures"), [("trio", 3), ("rank", 3), ("faces", 3)])
def test_report_shows_every_face(
    invoke_cli, open_report, hopper, collins, tmp_path, command, pictures
):
    invoke_cli(command, hopper, collins, hopper, "--report", tmp_path / "r.html")
    assert (
        open_report(tmp_path / "r.html")
        .locator(".photo" if command == "faces" else "img.face")
        .count()
        == pictures
    )
