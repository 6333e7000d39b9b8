"""Kinship evidence in plain words."""

from kinlens.core.results import plain
from kinlens.detection.results import Face, PhotoFaces
from kinlens.errors import check_type
from kinlens.io.tables import format_csv
from kinlens.kinship.results import (
    NOT_DNA,
    RELATION_LABELS,
    Evidence,
    IdentityEvidence,
    Ranked,
    ScoredTable,
    Similarity,
    TrioEvidence,
)
from kinlens.reports.dispatch import render_text
from kinlens.reports.formatting import format_count, format_table, join_text


def _format_factor(log10_lr: float) -> str:
    ratio = 10 ** abs(log10_lr)
    return f"{ratio:.1f}" if ratio < 10 else f"{ratio:,.0f}"


def format_ratio(log10_lr: float) -> str:
    factor = _format_factor(log10_lr)
    return f"1/{factor}" if log10_lr < 0 and factor != "1.0" else factor


def format_meaning(evidence: Evidence) -> str:
    kin = RELATION_LABELS[evidence.relation]
    others = (
        "a couple and an unrelated child" if evidence.relation == "trio" else "unrelated people"
    )
    if (factor := _format_factor(evidence.log10_lr)) == "1.0":
        return f"These faces are about as likely for {kin} as for {others}."
    likelier, alternative = (kin, others) if evidence.log10_lr > 0 else (others, kin)
    return f"These faces are {factor} times as likely for {likelier} as for {alternative}."


def get_positive_label(evidence: Evidence) -> str:
    return "same-person pairs" if isinstance(evidence, IdentityEvidence) else "relatives"


def format_second_ratio(evidence: Evidence) -> str | None:
    """The second ratio, against the harder alternative."""
    others = "unrelated people of like ancestry and age, such as in-laws"
    ratio = evidence.log10_lr_among_alike
    if isinstance(evidence, IdentityEvidence):
        others, ratio = "a parent, child or sibling", evidence.log10_lr_against_relative
    return None if ratio is None else f"Against {others}, the ratio is {format_ratio(ratio)}."


def format_fraction(fraction: float) -> str:
    """Never 0% or 100%: a sample cannot show either."""
    return "under 1%" if fraction < 0.01 else "over 99%" if fraction > 0.99 else f"{fraction:.0%}"


def format_chance(probability: float) -> str:
    """Never 0.0% or 100.0%: a bounded ratio cannot give either."""
    if probability < 0.001:
        return "under 0.1%"
    return "over 99.9%" if probability > 0.999 else f"{probability:.1%}"


def format_population(evidence: Evidence) -> str:
    assert evidence.population
    positives, negatives = map(
        format_fraction, evidence.population.compute_tail_fractions(evidence.log10_lr).values()
    )
    return (
        f"{positives.capitalize()} of {get_positive_label(evidence)} and {negatives} of strangers "
        "look at least this alike."
    )


def format_age(face: Face) -> str:
    if face.age_range is None:
        return ""
    return f"age {face.age:.0f} ({face.age_range[0]:.0f} to {face.age_range[1]:.0f})"


def format_parent_resemblance(evidence: TrioEvidence) -> str:
    if evidence.takes_after == "neither clearly":
        return "The child takes after neither parent clearly more than the other."
    return f"The child takes after the {evidence.takes_after} more."


def _format_posterior(evidence: Evidence, prior: float) -> str:
    posterior = evidence.probability(prior)
    return f"If the chance was {prior * 100:.3g}% before, it is now {format_chance(posterior)}."


@render_text.register(Evidence)
def format_evidence(evidence: Evidence, prior: float | None = None) -> str:
    check_type("result", evidence, Evidence, "one Evidence")
    lines = [
        f"{evidence.verdict.capitalize()}.",
        format_meaning(evidence),
        f"Likelihood ratio {format_ratio(evidence.log10_lr)} (log10 {evidence.log10_lr:+.2f}).",
        format_second_ratio(evidence),
        format_population(evidence) if evidence.population else None,
        None if prior is None else _format_posterior(evidence, prior),
    ]
    if isinstance(evidence, TrioEvidence):
        lines.append(format_parent_resemblance(evidence))
        lines += [
            f"  {parent} alone: ratio {format_ratio(alone.log10_lr)}, {alone.verdict}"
            for parent, alone in evidence.resemblance.items()
        ]
        mean_ratio = format_ratio(evidence.mean_of_pairs_log10_lr)
        lines.append(f"  mean of the two pairs: ratio {mean_ratio}")
    return join_text(*lines, *(f"Note: {caution}" for caution in evidence.cautions), NOT_DNA)


@render_text.register(Ranked)
def format_ranking(ranking: list[Ranked]) -> str:
    check_type("result", ranking, list, "the whole list from `rank`")
    rows = [
        (rank, r.candidate, format_ratio(r.log10_lr), format_chance(r.probability), r.verdict)
        for rank, r in enumerate(ranking, 1)
        if r.log10_lr is not None and r.probability is not None
    ]
    none_probability = 1 - sum(row.probability or 0 for row in ranking)
    header = "", "candidate", "ratio", "chance", "verdict"
    footer = "", "none of them", "", format_chance(none_probability), ""
    return "\n".join([format_table([header, *rows, footer]), *_format_notes(ranking), NOT_DNA])


def _format_notes(rows: list[Ranked] | list[Similarity]) -> list[str]:
    errors = [f"Error: {row.error}" for row in rows if row.error]
    return [*errors, *dict.fromkeys(f"Note: {note}" for row in rows for note in row.cautions)]


@render_text.register(Similarity)
def format_similarities(rows: Similarity | list[Similarity]) -> str:
    rows = rows if isinstance(rows, list) else [rows]
    measured = [(f"{r.similarity:+.3f}", r.candidate) for r in rows if r.similarity is not None]
    advice = (
        "A similarity is not evidence of kinship. To calibrate this descriptor, run "
        "`kinlens train FAMILIES --descriptor ...` and pass the result as --model."
    )
    return join_text(format_table([("similarity", "to"), *measured]), *_format_notes(rows), advice)


@render_text.register(PhotoFaces)
def format_faces(photos: PhotoFaces | list[PhotoFaces]) -> str:
    lines = []
    for photo in photos if isinstance(photos, list) else [photos]:
        summary = f"{photo.photo}: {format_count(len(photo.faces), 'face')}"
        lines.append(f"Error: {photo.error}" if photo.error else summary)
        lines += [
            f"  #{face.number}  box {[round(edge) for edge in face.box]}  score {face.score:.2f}"
            + f"  {format_age(face)}".rstrip()
            + (f"  (photo turned {face.turn} degrees clockwise)" if face.turn else "")
            for face in photo.faces
        ]
    return "\n".join(lines)


@render_text.register(ScoredTable)
def format_scored_table(table: ScoredTable) -> str:
    return format_csv([*table.columns, *table.ADDED], plain(table.records())).removesuffix("\n")
