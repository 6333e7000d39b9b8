"""The public functions that weigh kinship and identity."""

import os
from collections.abc import Iterable
from dataclasses import replace
from importlib.util import find_spec
from itertools import batched
from pathlib import Path

import numpy as np

from kinlens.core.parallel import Progress
from kinlens.core.results import ResultList
from kinlens.detection.context import get_networks
from kinlens.errors import ModelError, check_prior, check_type
from kinlens.features.embedding import Embedding
from kinlens.features.external import OnnxDescriptor
from kinlens.io.files import PathLike, resolve_listed_path
from kinlens.io.sources import check_collection
from kinlens.io.tables import TableSource, read_table
from kinlens.kinship.evidence import (
    compute_identity_evidence,
    compute_pair_evidence,
    compute_raw_scores,
    compute_trio_evidence,
    explain_pair,
)
from kinlens.kinship.model import Model, load_bundled_model
from kinlens.kinship.results import (
    Evidence,
    IdentityEvidence,
    Ranked,
    Relation,
    ScoredRow,
    ScoredTable,
    TrioEvidence,
)
from kinlens.kinship.subjects import Person, load_arguments, load_subjects, resolve_person
from kinlens.ml.calibration import compute_posteriors

type ModelSource = Model | PathLike | None

ROW_BATCH_SIZE = 2000


def load_model(model: ModelSource = None, descriptor: PathLike | None = None) -> Model:
    """Load a model file that `train` wrote.

    Parameters
    ----------
    model : path or Model, optional
        By default, the bundled model.
    descriptor : path, optional
        The current location of the external network that the model was fitted to.

    Returns
    -------
    Model
    """
    check_type("model", model, Model | str | os.PathLike | None, "a path or a Model")
    check_type("descriptor", descriptor, str | os.PathLike | None, "a path")
    if not isinstance(model, Model):
        model = load_bundled_model() if model is None else Model.load(model)
    if descriptor is not None:
        if not (describer := OnnxDescriptor.at(descriptor)).can_replace(model.describer):
            raise ModelError(
                f"The model is not calibrated for {descriptor}, so it can give no evidence. Fit "
                "one to that descriptor with `kinlens train`, and pass it as the model.",
                "model",
            )
        return replace(model, describer=describer)
    if isinstance(model.describer, OnnxDescriptor):
        model.describer.check_output()
    return model


def compare(
    first: Person,
    second: Person,
    *,
    relation: Relation = "any",
    model: ModelSource = None,
) -> Evidence:
    """Weigh how much likelier two faces are for relatives than for unrelated people.

    Parameters
    ----------
    first, second : person
        A photo (a path, bytes, a file object, an RGB array or a Pillow image), one face of a group
        photo (``"reunion.jpg#2"``, or a `FaceIn`), a face of a `Gallery`, or a directory or
        iterable of these that all show one person.
    relation : {"any", "parent", "sibling", "grandparent"}
    model : path or Model, optional
        By default, the bundled model.

    Returns
    -------
    Evidence

    Raises
    ------
    PhotoError, NoFaceError, SeveralFacesError
        If a person has no usable photo. `parameter` names the argument, and a face error's
        `faces` lists the photo's faces.
    """
    model, networks = load_model(model), get_networks()
    _check_relation(relation, model)
    pair = load_arguments({"first": first, "second": second}, model.describer, networks, "photos")
    return explain_pair(pair, model, relation)


def verify(first: Person, second: Person) -> IdentityEvidence:
    """Weigh how much likelier two faces are for one person than for strangers, or for relatives.

    Parameters
    ----------
    first, second : person
        As for `compare`.

    Returns
    -------
    IdentityEvidence
    """
    pair = load_arguments({"first": first, "second": second}, Embedding(), get_networks(), "photos")
    return compute_identity_evidence(pair)


def trio(
    father: Person, mother: Person, child: Person, *, model: ModelSource = None
) -> TrioEvidence:
    """Weigh how much likelier three faces are if the child is the couple's than if it is unrelated.

    Parameters
    ----------
    father, mother, child : person
        As for `compare`.
    model : path or Model, optional

    Returns
    -------
    TrioEvidence
    """
    model, networks = load_model(model), get_networks()
    people = {"child": child, "father": father, "mother": mother}
    subjects = load_arguments(people, model.describer, networks, "photos")
    return compute_trio_evidence([subjects], model)[0]


def rank(
    person: Person,
    candidates: Iterable[Person],
    *,
    relation: Relation = "any",
    prior: float = 0.5,
    model: ModelSource = None,
    progress: Progress | None = None,
) -> list[Ranked]:
    """Order candidates by the evidence that each is a person's relative.

    Parameters
    ----------
    person : person
        As for `compare`.
    candidates : iterable of person
    relation : {"any", "parent", "sibling", "grandparent"}
    prior : float
        The probability that one of the candidates is the relative. They share it, since the best
        of many strangers always looks like kin.
    model : path or Model, optional
    progress : callable, optional
        Called with the stage's name, the items done and the items in all.

    Returns
    -------
    list of Ranked
        Best first. Candidates that cannot be used come last, with an `error`.
    """
    model, networks, prior = load_model(model), get_networks(), check_prior(prior)
    _check_relation(relation, model)
    resolved = list(map(resolve_person, check_collection("candidates", candidates)))
    (probe,) = load_arguments({"person": person}, model.describer, networks, "faces")
    outcomes = load_subjects(resolved, model.describer, networks, "faces", progress)
    pairs = [(probe, outcome.value) for outcome in outcomes if outcome.value]
    evidence = compute_pair_evidence(pairs, model, relation)
    log10_lrs = np.array([item.log10_lr for item in evidence])
    priors = np.full(len(pairs), prior / max(1, len(pairs)))
    posteriors = compute_posteriors(log10_lrs, priors, 1 - prior)
    ranked = [
        Ranked(
            candidate=pairs[index][1].name,
            log10_lr=evidence[index].log10_lr,
            verdict=evidence[index].verdict,
            probability=float(posteriors[index]),
            cautions=evidence[index].cautions,
            evidence=evidence[index],
        )
        for index in np.lexsort([-compute_raw_scores(pairs, model), -log10_lrs])
    ]
    failed = [
        Ranked(candidate=candidate.name, error=str(outcome.error))
        for candidate, outcome in zip(resolved, outcomes, strict=True)
        if outcome.error
    ]
    return ResultList(ranked + failed)


def score(
    table: TableSource,
    *,
    relation: Relation = "any",
    model: ModelSource = None,
    progress: Progress | None = None,
) -> ScoredTable:
    """Weigh each row of a table.

    Parameters
    ----------
    table : path, file object or DataFrame
        A CSV table with the columns ``a,b`` or ``father,mother,child``. Each cell is a person, as
        a path relative to the file's directory, or for a DataFrame to the working directory.
    relation : {"any", "parent", "sibling", "grandparent"}
    model : path or Model, optional
    progress : callable, optional
        Called with the stage's name, the items done and the items in all.

    Returns
    -------
    ScoredTable
        A row that cannot be used has an `error`.
    """
    model, networks = load_model(model), get_networks()
    _check_relation(relation, model)
    parsed = read_table(table, ("child", "father", "mother"), ("a", "b"))
    cells = [
        [] if row.problem else [row.cells[key] for key in parsed.layout] for row in parsed.rows
    ]
    names = list(dict.fromkeys(name for row in cells for name in row))
    paths = [resolve_listed_path(name, parsed.directory) for name in names]
    outcomes = load_subjects(paths, model.describer, networks, "features", progress)
    subjects = dict(zip(names, outcomes, strict=True))
    headings = dict(parsed.headings)
    for key in headings.keys() & ScoredTable.ADDED:  # the table's own column is kept too
        while headings[key].lower() in (key, *map(str.lower, parsed.headings.values())):
            headings[key] = f"input_{headings[key]}"
    rows = []
    for row, people in zip(parsed.rows, cells, strict=True):
        errors = " ".join(str(subjects[name].error or "") for name in people).split()
        kept = {text: row.cells[key] for key, text in headings.items()}
        rows.append(ScoredRow(cells=kept, error=row.problem or " ".join(errors) or None))
    usable = [index for index, row in enumerate(rows) if not row.error]
    for indexes in batched(usable, ROW_BATCH_SIZE, strict=False):
        groups = [[subjects[name].unwrap() for name in cells[index]] for index in indexes]
        results = (
            compute_trio_evidence(groups, model)
            if len(parsed.layout) == 3
            else compute_pair_evidence(groups, model, relation)
        )
        for index, result in zip(indexes, results, strict=True):
            rows[index] = replace(rows[index], log10_lr=result.log10_lr, verdict=result.verdict)
    return ScoredTable(columns=tuple(headings.values()), rows=tuple(rows))


def _check_relation(relation: Relation, model: Model) -> None:
    check_type("relation", relation, str, "a string")
    model.get_calibration(relation)


def demo_portraits() -> dict[str, Path]:
    """Locate two public-domain portraits of unrelated people, which the dependencies ship.

    Returns
    -------
    dict of str to Path
        Each portrait, by its subject's name.
    """

    def find_package(name: str) -> Path:
        spec = find_spec(name)
        assert spec is not None
        return Path(str(spec.origin)).parent

    return {
        "Grace Hopper": find_package("matplotlib") / "mpl-data/sample_data/grace_hopper.jpg",
        "Eileen Collins": find_package("skimage") / "data/astronaut.png",
    }
