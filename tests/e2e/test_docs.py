"""Each `python` block, and each kinlens line of an `sh` block, runs as it is written."""

import re
import shlex
import shutil
from pathlib import Path

import click
import pytest
from PIL import Image

import kinlens
from kinlens.cli import main

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


@pytest.fixture
def example_directory(
    hopper, collins, group, families, create_synthetic_face, tmp_path, monkeypatch
):
    """Create the files that the examples reference, in the working directory."""
    shutil.copytree(families, tmp_path / "families")
    shutil.copytree(families / "F0", tmp_path / "grandmother")
    for name, source in {"grandfather": hopper, "unknown": collins, "reunion": group}.items():
        Image.open(source).convert("RGB").save(tmp_path / f"{name}.jpg")
    for member, name in enumerate(["father", "mother", "child"]):
        create_synthetic_face(member, member).save(tmp_path / f"{name}.jpg")
    (tmp_path / "scans").mkdir()
    for photo in tmp_path.glob("*.jpg"):
        shutil.copy(photo, tmp_path / "scans")
    (tmp_path / "pairs.csv").write_text("a,b\ngrandfather.jpg,unknown.jpg\n")
    monkeypatch.chdir(tmp_path)


def find_code_blocks(page):
    return re.findall(
        r"^```(python|sh)\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL
    )


@pytest.mark.slow
@pytest.mark.usefixtures("example_directory")
@pytest.mark.parametrize(
    "manual", [p for p in PAGES if find_code_blocks(p)], ids=lambda page: page.name
)
def test_documented_examples_run(invoke_cli, manual):
    run_count, namespace = 0, {"__name__": "example"}
    for language, text in find_code_blocks(manual):
        if language == "python":
            exec(compile(text, manual.name, "exec"), namespace)
            run_count += 1
            continue
        for line in re.findall(r"^(?:uv run )?kinlens (.*)", text, re.MULTILINE):
            invoke_cli(*shlex.split(re.sub(r"\s(#|>)\s.*", "", line)))
            run_count += 1
    assert run_count


@pytest.mark.slow
@pytest.mark.usefixtures("example_directory")
def test_kinlens_column_of_the_migration_table_runs():
    guide = (ROOT / "docs/guides/developers.md").read_text("utf-8")
    section = guide.partition("## From deepface")[2]
    namespace = {"kinlens": kinlens}
    exec(re.search(r"```python\n(.*?)```", section, re.DOTALL)[1], namespace)
    calls = re.findall(r"\| `([^`]+)` \|$", section, re.MULTILINE)
    assert len(calls) == section.count("\n| ") - 2  # every row but the header and its rule
    for call in calls:
        exec(call, namespace)


@pytest.mark.slow
@pytest.mark.parametrize("user", ["developer", "student", "researcher"])
def test_notebook_runs_from_top_to_bottom(user, tmp_path):
    import nbformat
    from nbclient import NotebookClient

    notebook = nbformat.read(ROOT / f"docs/notebooks/{user}.ipynb", as_version=4)
    nbformat.validate(notebook)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    client = NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}})
    client.execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
    results = [output.data for output in outputs if output.output_type == "execute_result"]
    assert any("kinlens-result" in result.get("text/html", "") for result in results)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("manual", PAGES, ids=lambda page: page.name)
def test_relative_link_targets_exist(manual):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", manual.read_text("utf-8"))
    assert [link for link in links if not (manual.parent / link).exists()] == []


def list_command_names(group):
    for name, command in group.commands.items():
        yield name
        if isinstance(command, click.Group):
            yield from list_command_names(command)


def test_every_command_and_public_name_is_documented():
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    words = set(re.findall(r"\w+", " ".join(re.findall(r"`+([^`]+)`+", manual))))
    assert {*list_command_names(main), *kinlens.__all__} - words == set()
