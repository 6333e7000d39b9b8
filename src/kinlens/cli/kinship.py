"""demo, faces, compare, trio, rank and score."""

import os
from typing import Any

import click

import kinlens
from kinlens.cli.output import (
    PROBABILITY,
    ProgressBars,
    descriptor_option,
    json_option,
    print_result,
    report_option,
)

PERSON_HELP = (
    "A PERSON is a photo, a directory of photos of one person, or one face of a group photo "
    "(reunion.jpg#2; faces count from 1, left to right)."
)

relation_option = click.option(
    "--relation",
    type=click.Choice(["any", "parent", "sibling", "grandparent"], case_sensitive=False),
    default="any",
    help="The kinship to weigh against being unrelated.",
)
prior_option = click.option(
    "--prior", type=PROBABILITY, help="The chance of kinship before seeing the photos."
)
model_option = click.option("--model", metavar="FILE", help="A model from `kinlens train`.")


def print_evidence(
    evidence: kinlens.Evidence, *, prior: float | None, as_json: bool, report: str | None
) -> None:
    data = kinlens.plain(evidence)
    if prior is not None:
        data |= {"prior": prior, "probability": evidence.probability(prior)}
    print_result(evidence, as_json, report, data=data, prior=prior)


def print_similarities(
    person: str, others: list[str], descriptor: str, *, as_json: bool, report: str | None, **_: Any
) -> None:
    if report:
        raise click.UsageError("A report shows evidence, so --descriptor needs its --model.")
    rows = kinlens.similarities(person, others, descriptor=descriptor, progress=ProgressBars())
    rows.sort(key=lambda row: 2 if row.similarity is None else -row.similarity)
    data = rows[0] if click.get_current_context().command is compare_people else rows
    print_result(rows, as_json, data=data, errors=[row.error for row in rows])


@click.command("demo")
@json_option
@report_option
def run_demo(as_json: bool, report: str | None) -> None:
    """Try it on two public-domain portraits."""
    portraits = kinlens.demo_portraits()
    click.echo(f"Comparing {' and '.join(portraits)}, who are not related.\n", err=as_json)
    first, second = portraits.values()
    print_evidence(kinlens.compare(first, second), prior=None, as_json=as_json, report=report)
    click.echo("\nNow with your own photos: kinlens compare grandfather.jpg unknown.jpg", err=True)


@click.command("faces")
@click.argument("photos", metavar="PHOTO...", nargs=-1, required=True)
@click.option("--age", is_flag=True, help="Also estimate each face's apparent age.")
@click.option(
    "-o", "--output", metavar="FILE", help="Also write the photo with its faces drawn and numbered."
)
@json_option
@report_option
def list_faces(
    photos: tuple[str, ...], age: bool, output: str | None, as_json: bool, report: str | None
) -> None:
    """List and number the faces in photos or directories."""
    if output and (len(photos) > 1 or os.path.isdir(photos[0])):  # noqa: PTH112 - it never raises
        raise click.UsageError("--output takes one photo. For several, use --report FILE.html.")
    results = kinlens.faces_of_each(photos, previews=bool(report), age=age, progress=ProgressBars())
    if output and not results[0].error:
        kinlens.write_picture(output, kinlens.draw_faces(photos[0], results[0].faces), photos)
        click.echo(f"Wrote {output}", err=True)
    print_result(results, as_json, report, errors=[photo.error for photo in results])


@click.command("compare", epilog=PERSON_HELP)
@click.argument("first", metavar="PERSON")
@click.argument("second", metavar="PERSON")
@relation_option
@prior_option
@model_option
@descriptor_option
@json_option
@report_option
def compare_people(
    first: str, second: str, model: str | None, descriptor: str | None, **options: Any
) -> None:
    """Weigh whether two people look like relatives."""
    if descriptor and not model:
        return print_similarities(first, [second], descriptor, **options)
    relation, loaded = options.pop("relation"), kinlens.load_model(model, descriptor)
    evidence = kinlens.compare(first, second, relation=relation, model=loaded)
    return print_evidence(evidence, **options)


@click.command("verify", epilog=PERSON_HELP)
@click.argument("first", metavar="PERSON")
@click.argument("second", metavar="PERSON")
@click.option(
    "--prior",
    type=PROBABILITY,
    help="The chance of one person, against two strangers, before seeing the photos.",
)
@json_option
@report_option
def verify_identity(first: str, second: str, **options: Any) -> None:
    """Weigh whether two photos show one person."""
    print_evidence(kinlens.verify(first, second), **options)


@click.command("trio", epilog=f"Each of the three is a PERSON. {PERSON_HELP}")
@click.argument("father")
@click.argument("mother")
@click.argument("child")
@prior_option
@model_option
@descriptor_option
@json_option
@report_option
def compare_trio(
    father: str, mother: str, child: str, model: str | None, descriptor: str | None, **options: Any
) -> None:
    """Weigh whether a child looks like a couple's own."""
    if descriptor and not model:
        return print_similarities(child, [father, mother], descriptor, **options)
    evidence = kinlens.trio(father, mother, child, model=kinlens.load_model(model, descriptor))
    return print_evidence(evidence, **options)


@click.command("rank", epilog=f"Each CANDIDATE is a PERSON. {PERSON_HELP}")
@click.argument("person")
@click.argument("candidates", metavar="CANDIDATE...", nargs=-1, required=True)
@relation_option
@click.option(
    "--prior",
    type=PROBABILITY,
    default=0.5,
    help="The chance that one of the candidates is the relative.",
)
@model_option
@descriptor_option
@json_option
@report_option
def rank_candidates(
    person: str,
    candidates: tuple[str, ...],
    model: str | None,
    descriptor: str | None,
    **options: Any,
) -> None:
    """Order candidates by their resemblance to a person."""
    if descriptor and not model:
        return print_similarities(person, list(candidates), descriptor, **options)
    as_json, report = options.pop("as_json"), options.pop("report")
    loaded = kinlens.load_model(model, descriptor)
    ranking = kinlens.rank(person, candidates, model=loaded, progress=ProgressBars(), **options)
    return print_result(ranking, as_json, report, errors=[row.error for row in ranking])


@click.command(
    "score", epilog=f"Each cell is a PERSON, counted from the table's directory. {PERSON_HELP}"
)
@click.argument("table", metavar="PAIRS.csv")
@relation_option
@model_option
@descriptor_option
@json_option
def score_table(
    table: str, relation: kinlens.Relation, model: str | None, descriptor: str | None, as_json: bool
) -> None:
    """Weigh each row of a table: a,b or father,mother,child."""
    loaded = kinlens.load_model(model, descriptor)
    scored = kinlens.score(table, relation=relation, model=loaded, progress=ProgressBars())
    print_result(scored, as_json, data=scored.records(), errors=[row.error for row in scored.rows])


COMMANDS = [
    run_demo,
    compare_people,
    verify_identity,
    compare_trio,
    rank_candidates,
    list_faces,
    score_table,
]
