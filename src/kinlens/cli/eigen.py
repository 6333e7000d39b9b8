"""eigen: the lab, and each of its steps."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import kinlens
from kinlens.cli.output import (
    CommandGroup,
    ProgressBars,
    check_model_option,
    combine_options,
    json_option,
    output_option,
    pictures_option,
    print_result,
    report_option,
    seed_option,
)

COUNT = click.IntRange(1)
model_option = click.option("--model", metavar="FILE", required=True, help="From `eigen train`.")
users_option = click.option("--users", metavar="FILE", required=True, help="From `eigen enroll`.")
probes_option = click.option("--probes", metavar="DATA", help="Other photos of the same people.")
mse_option = click.option(
    "--max-mse", type=click.FloatRange(0), help="Accept up to this error.  [default: learned]"
)


def create_picture_option(text: str, *, required: bool = False) -> Callable[[Any], Any]:
    return click.option("-o", "--output", metavar="PICTURE", required=required, help=text)


def parse_size(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(\d+)(?:\s*[xX×]\s*(\d+))?", text)):
        raise ValueError(f"expected a side such as 32, or WxH such as 46x56, got {text!r}.")
    return int(match[1]), int(match[2] or match[1])


def parse_k_values(text: str) -> list[int]:
    values: list[int] = []
    for item in re.split(r"[,;\s]+", text.strip(" ,;")):
        match = re.fullmatch(r"(\d{1,5})(?:-(\d{1,5}))?", item)
        if not match or int(match[2] or match[1]) < int(match[1]):
            raise ValueError(f"expected numbers and ranges such as 1-10,20,40, got {item!r}.")
        values += range(int(match[1]), int(match[2] or match[1]) + 1)
    return values


data_options = combine_options(
    click.argument("data"),
    click.option("-k", "--components", type=COUNT, help="How many eigenfaces."),
    click.option("--size", type=parse_size, metavar="WxH", help="Of each face.  [default: 32]"),
    click.option("--colour", is_flag=True, help="Keep the three channels."),
    click.option("--align", "aligned", is_flag=True, help="Cut each face from a whole photo."),
    seed_option,
    json_option,
)


def save_users(users: kinlens.UserBase, output: str, model: str) -> None:
    if Path(output).exists() and Path(output).samefile(model):
        raise kinlens.SettingError(f"{output} is the model. Choose another name for the users.")
    users.save(output)


eigen = CommandGroup(
    "eigen",
    help="The eigenfaces lab: recognise, verify, find and blend.\n\n"
    "DATA is a folder with a folder for each person, a list of files, or a .mat file.",
)


@eigen.command("lab")
@data_options
@probes_option
@click.option("--split", metavar="FILE.mat", help="The test faces, by trainIdx and testIdx.")
@click.option("--splits", type=COUNT, default=1, help="Average over so many 7/3 splits.")
@click.option("--k-values", type=parse_k_values, metavar="LIST", help="The K to try: 1-10,20,40.")
@click.option("--non-faces", metavar="DATA", help="Patches without a face, for face or not.")
@click.option("--outside-faces", metavar="DATA", help="Faces of other people, for face or not.")
@report_option
@pictures_option
def run_lab(as_json: bool, report: str | None, pictures: str | None, **options: Any) -> None:
    """Run every experiment on DATA."""
    read_options = {name: options.pop(name) for name in ("size", "colour", "aligned")}
    faces, probe_faces = (
        None if path is None else kinlens.read_faces(path, **read_options, progress=ProgressBars())
        for path in (options.pop("data"), options.pop("probes"))
    )
    assert faces is not None
    result = kinlens.eigen_lab(faces, probes=probe_faces, **options, progress=ProgressBars())
    if pictures:
        click.echo(f"Wrote {len(kinlens.write_pictures(result, pictures))} pictures", err=True)
    print_result(result, as_json, report, errors=result.left_out)


@eigen.command("train")
@data_options
@output_option
@click.option("--fisher", is_flag=True, help="Recognise by Fisherfaces, which is more accurate.")
@click.option(
    "--route",
    type=click.Choice(["auto", "direct", "gram"]),
    default="auto",
    help="The covariance of the pixels, or the small Gram matrix of the faces.",
)
def train_model(fisher: bool, seed: int, output: str, as_json: bool, **options: Any) -> None:
    """Fit a model to DATA."""
    estimator = kinlens.Fisherfaces if fisher else kinlens.Eigenfaces
    space = estimator(options.pop("components"), options.pop("route"))
    faces = kinlens.read_faces(**options, progress=ProgressBars())
    built = kinlens.train_eigenfaces(faces, space, seed=seed)
    built.product.save(output)
    print_result(built, as_json, errors=built.left_out)


@eigen.command("project")
@click.argument("photo")
@model_option
@create_picture_option("Write the reconstruction.")
@json_option
@report_option
def project_face(
    photo: str, model: str, output: str | None, as_json: bool, report: str | None
) -> None:
    """Give a face's coefficients, and rebuild it from them."""
    result = kinlens.project_face(photo, model)
    if output:
        kinlens.write_picture(output, result.reconstruction, [photo, model])
    print_result(result, as_json, report)


@eigen.command("enroll")
@click.argument("data")
@model_option
@click.option(
    "-o",
    "--output",
    metavar="USERS",
    required=True,
    callback=check_model_option,
    help="The file to write.",
)
@probes_option
@json_option
def enroll_users(data: str, model: str, output: str, probes: str | None, as_json: bool) -> None:
    """Make a user base of DATA. Probes set its verification threshold."""
    built = kinlens.enroll(data, model, probes=probes)
    save_users(built.product, output, model)
    print_result(built, as_json, errors=built.left_out)


@eigen.command("isface")
@click.argument("photo")
@model_option
@mse_option
@json_option
def check_face(as_json: bool, **options: Any) -> None:
    """Say whether a picture, as a whole, is a face."""
    print_result(kinlens.is_face(**options), as_json)


@eigen.command("verify")
@click.argument("photo")
@click.argument("name")
@model_option
@users_option
@mse_option
@json_option
def verify_face(as_json: bool, **options: Any) -> None:
    """Say whether a face is the named user's."""
    print_result(kinlens.verify_face(**options), as_json)


@eigen.command("recognize")
@click.argument("photo")
@model_option
@users_option
@click.option("-n", "--top", type=COUNT, default=5, help="How many users.")
@click.option("--truth", metavar="NAME", help="Also give the rank of this user.")
@json_option
def recognize_face(as_json: bool, **options: Any) -> None:
    """Rank the users by nearness to a face."""
    print_result(kinlens.recognize_face(**options), as_json)


@eigen.command("find")
@click.argument("photo")
@model_option
@click.option("-n", "--top", type=COUNT, default=3, help="How many regions.")
@click.option("--scales", type=float, nargs=3, metavar="MIN MAX STEP", help="[default: picked]")
@click.option("--score", type=click.Choice(["discriminant", "published"]), default="discriminant")
@click.option("--skin/--no-skin", default=True, help="Favour the colour of skin.")
@create_picture_option("Write the photo with the regions marked.")
@click.option("--crop", is_flag=True, help="Write the regions instead: PICTURE-1 and so on.")
@json_option
@report_option
def find_regions(
    output: str | None, crop: bool, as_json: bool, report: str | None, **options: Any
) -> None:
    """Find the most face-like regions of a photo."""
    if crop and not (output and Path(output).stem):
        raise click.UsageError("--crop needs -o PICTURE.")
    result, inputs = kinlens.find_regions(**options), [options["photo"], options["model"]]
    if output and crop:
        for number, pixels in enumerate(result.crops, 1):
            path = Path(output)
            kinlens.write_picture(path.with_stem(f"{path.stem}-{number}"), pixels, inputs)
    elif output:
        kinlens.write_picture(output, result.marked, inputs)
    print_result(result, as_json, report)


@eigen.command("morph")
@click.argument("first")
@click.argument("second")
@model_option
@click.option("-t", "--share", default=0.5, help="How much of the second.")
@create_picture_option("The picture to write.", required=True)
def morph_faces(first: str, second: str, model: str, share: float, output: str) -> None:
    """Make a face between two faces, or beyond them."""
    face = kinlens.morph_faces(first, second, model, share)
    kinlens.write_picture(output, face, [first, second, model])
    click.echo(f"Wrote {output}", err=True)


@eigen.command("blend")
@click.argument("target")
@click.argument("target_square", metavar="X Y SIDE", type=int, nargs=3)
@click.argument("source")
@click.argument("source_square", metavar="X Y SIDE", type=int, nargs=3)
@click.option("--levels", type=COUNT, help="Of the pyramid.  [default: by the square's side]")
@create_picture_option("The picture to write.", required=True)
def blend_squares(output: str, **options: Any) -> None:
    """Blend a square of SOURCE onto a square of TARGET. X Y is its top left corner."""
    picture = kinlens.blend_squares(**options)
    kinlens.write_picture(output, picture, [options["target"], options["source"]])
    click.echo(f"Wrote {output}", err=True)


COMMANDS = [eigen]
