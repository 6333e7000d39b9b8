"""`eigenfaces`: the flags and argument order of the University of Washington course's program."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import kinlens
from kinlens.cli import eigen
from kinlens.cli.output import CommandGroup, print_result

ARGUMENT_TYPES: dict[str, Any] = (
    dict.fromkeys(("k", "width", "height", "n", "levels"), eigen.COUNT)
    | dict.fromkeys(("x1", "y1", "size1", "x2", "y2", "size2"), int)
    | dict.fromkeys(("max_mse", "min_scale", "max_scale", "step", "t"), float)
    | {"action": click.Choice(["crop", "mark"], case_sensitive=False)}
)


class FlagGroup(CommandGroup):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        is_command = bool(args) and args[0] in self.commands
        return super().parse_args(ctx, ["--", *args] if is_command else args)


main = FlagGroup(
    "eigenfaces",
    help="The steps of `kinlens eigen`, under the Washington course's flags.",
    subcommand_metavar="--FLAG ARGUMENT...",
    context_settings={"max_content_width": 100},
)


def register_flag[Step: Callable[..., None]](name: str, arguments: str) -> Callable[[Step], Step]:
    def register_step(step: Step) -> Step:
        main.add_command(
            click.Command(
                f"--{name}",
                callback=lambda **values: step(*map(values.get, arguments.split())),
                params=[
                    click.Argument([argument], type=ARGUMENT_TYPES.get(argument))
                    for argument in arguments.split()
                ],
                help=step.__doc__,
                context_settings={"ignore_unknown_options": True},  # a number may be negative
            )
        )
        return step

    return register_step


def write_pictures(pictures: dict[str, Any], inputs: list[str]) -> None:
    for name, pixels in pictures.items():
        kinlens.write_picture(f"{name}.tga", pixels, inputs)


def fit_model(route: Any, k: int, width: int, height: int, list_path: str, output: str) -> None:
    kinlens.check_model_path(output)
    faces = kinlens.read_faces(list_path, (width, height))
    built = kinlens.train_eigenfaces(faces, kinlens.Eigenfaces(k, route))
    built.product.save(output)
    space = built.product.space
    pictures = {"average_face": space.get_mean_face()}
    pictures |= {f"eigen_face_{index}": pixels for index, pixels in enumerate(space.pictures())}
    conflicts = [source for source in faces.sources if Path(source).stem in pictures]
    conflicts += [str(Path(list_path).parent / name) for name in conflicts]
    write_pictures(pictures, [list_path, *conflicts])
    print_result(built, False, errors=built.left_out)


@register_flag("eigenfaces", "k width height list model_out")
def fit_direct(*arguments: Any) -> None:
    """Fit a model; write average_face.tga and each eigen_face_N.tga."""
    fit_model("direct", *arguments)


@register_flag("eigenfaces_fast", "k width height list model_out")
def fit_fast(*arguments: Any) -> None:
    """The same, from the smaller matrix."""
    fit_model("auto", *arguments)


@register_flag("projectface", "image model")
def project_face(image: str, model: str) -> None:
    """Write original.tga, reconstruction.tga and average_face.tga."""
    result = kinlens.project_face(image, fitted := kinlens.load_eigen_model(model))
    pictures = {"original": result.original, "reconstruction": result.reconstruction}
    write_pictures(pictures | {"average_face": fitted.space.get_mean_face()}, [image, model])
    print_result(result, False)


@register_flag("constructuserbase", "model list userbase_out")
def enroll_users(model: str, list_path: str, output: str) -> None:
    """Enrol each image under its path, less the extension."""
    fitted = kinlens.load_eigen_model(model)
    faces = fitted.load_faces(list_path)
    names = [os.path.splitext(source)[0] for source in faces.sources]  # noqa: PTH122 - as typed
    built = kinlens.enroll(faces.replace_labels(names), fitted)
    eigen.save_users(built.product, output, model)
    print_result(built, False, errors=built.left_out)


@register_flag("isface", "image model max_mse")
def check_face(image: str, model: str, max_mse: float) -> None:
    """Face or not, by the error of the reconstruction."""
    print_result(kinlens.is_face(image, model, max_mse=max_mse), False)


@register_flag("verifyface", "image userbase name model max_mse")
def verify_face(image: str, users: str, name: str, model: str, max_mse: float) -> None:
    """Accept or reject the image as the named user."""
    print_result(kinlens.verify_face(image, name, users, model, max_mse=max_mse), False)


@register_flag("recognizeface", "image userbase model n")
def recognize_face(image: str, users: str, model: str, n: int) -> None:
    """List the N nearest users."""
    print_result(kinlens.recognize_face(image, users, model, top=n), False)


@register_flag("findface", "image model min_scale max_scale step action n out")
def find_face(
    image: str,
    model: str,
    min_scale: float,
    max_scale: float,
    step: float,
    action: str,
    n: int,
    output: str,
) -> None:
    """Cut out the best face, or mark the N best, by the course's score."""
    scales = min_scale, max_scale, step
    result = kinlens.find_regions(image, model, top=n, scales=scales, score="published")
    if action == "crop" and not result.crops:
        raise kinlens.DataError(f"{image} has no region to crop: every window is of one colour.")
    kinlens.write_picture(
        output, result.crops[0] if action == "crop" else result.marked, [image, model]
    )
    print_result(result, False)


@register_flag("morphfaces", "image1 image2 model t out")
def morph_faces(first: str, second: str, model: str, fraction: float, output: str) -> None:
    """Make a face between two faces."""
    face = kinlens.morph_faces(first, second, model, fraction)
    kinlens.write_picture(output, face, [first, second, model])


@register_flag("blend", "levels image1 x1 y1 size1 image2 x2 y2 size2 out")
def blend_squares(*arguments: Any) -> None:
    """Blend the second image's square onto the first's."""
    levels, target, x1, y1, size1, source, x2, y2, size2, output = arguments
    picture = kinlens.blend_squares(target, (x1, y1, size1), source, (x2, y2, size2), levels=levels)
    kinlens.write_picture(output, picture, [target, source])
