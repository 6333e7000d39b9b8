"""The public functions that work on whole photos: face search and pyramid blending."""

from typing import Literal

from kinlens.core.arrays import Photo
from kinlens.eigenfaces import search
from kinlens.eigenfaces.blend import Square, blend_images, crop_square
from kinlens.eigenfaces.operations import ModelSource, load_eigen_model
from kinlens.eigenfaces.results import FoundRegions
from kinlens.errors import SettingError, check_choice
from kinlens.io.images import Source, get_source_name, read_photo
from kinlens.skin.colour import has_usable_colour

MAX_REGIONS = 3000


def find_regions(
    photo: Source,
    model: ModelSource,
    *,
    top: int = 3,
    scales: search.ScaleRange | None = None,
    score: Literal["discriminant", "published"] = "discriminant",
    skin: bool = True,
) -> FoundRegions:
    """Find the most face-like regions of a photo that do not overlap.

    Parameters
    ----------
    photo : path, bytes, ndarray or PIL.Image.Image
    model : EigenModel or path
    top : int
        The number of regions, from 1 to 3000.
    scales : (minimum, maximum, step), optional
        The factors that resize the photo so that a face has the model's size. By default they
        cover faces from 1/32 of the photo's long side up to its short side.
    score : {"discriminant", "published"}
        Fisher's discriminant, or MSE times the distance from the mean face over the variance.
    skin : bool
        With the discriminant, penalize windows with little skin colour.

    Returns
    -------
    FoundRegions

    Raises
    ------
    LimitError
        If `scales` gives too many scales or windows.
    """
    check_choice("score", score, ("discriminant", "published"))
    if not 1 <= top <= MAX_REGIONS:
        raise SettingError(f"top must be between 1 and {MAX_REGIONS:,}, got {top}.", "top")
    model, pixels = load_eigen_model(model), read_photo(photo)
    factors = search.list_scales(pixels, model.space.shape_, scales)
    if score == "published":
        levels = search.compute_published_levels(pixels, model.space, factors)
    else:
        use_skin = skin and has_usable_colour(pixels)
        levels = search.compute_discriminant_levels(pixels, model, factors, use_skin=use_skin)
    regions = search.select_regions(levels, pixels.shape[:2], top)
    return FoundRegions(
        photo=get_source_name(photo),
        regions=tuple(regions),
        score=score,
        scales=tuple(round(factor, 4) for factor in factors),
        marked=search.draw_regions(pixels, regions),
        crops=tuple(pixels[r.box[1] : r.box[3], r.box[0] : r.box[2]] for r in regions),
    )


def blend_squares(
    target: Source,
    target_square: Square,
    source: Source,
    source_square: Square,
    *,
    levels: int | None = None,
) -> Photo:
    """Blend a square of `source` onto a square of `target` with a Laplacian pyramid.

    Parameters
    ----------
    target, source : path, bytes, ndarray or PIL.Image.Image
    target_square, source_square : (left, top, side)
        In pixels. The source square is resized to the target square.
    levels : int, optional
        The pyramid's depth. By default it follows from the target square's side.

    Returns
    -------
    (height, width, 3) ndarray of uint8
        A modified copy of `target`.

    References
    ----------
    Burt and Adelson (1983), "A multiresolution spline with application to image mosaics".
    """
    output = read_photo(target).copy()
    target_crop = crop_square(output, target_square, get_source_name(target))
    source_crop = crop_square(read_photo(source), source_square, get_source_name(source))
    target_crop[:] = blend_images(target_crop, source_crop, levels)
    return output
