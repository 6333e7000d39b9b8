"""Frames of a video, at a steady rate."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from kinlens.core.arrays import Photo
from kinlens.errors import PhotoError

VIDEO_SUFFIXES = frozenset(
    ".3g2 .3gp .asf .avi .divx .dv .flv .m2t .m2ts .m4v .mkv .mod .mov .mp4 .mpe .mpeg .mpg .mts "  # noqa: SIM905
    ".ogv .qt .tod .vob .vro .webm .wmv".split()
)
# No playlists: FFmpeg would follow their URLs.
OPTIONS = {
    "format_whitelist": "asf,avi,dv,flv,matroska,mov,mpeg,mpegts,ogg",
    "protocol_whitelist": "none",
}
CONCATENABLE_FORMATS = frozenset({"mpeg", "mpegts"})  # each joined clip has its own time origin
MAX_REORDERING, MAX_GAP = 0.5, 10.0  # seconds; a larger jump of the timestamps starts a new clip


def is_video(path: object) -> bool:
    return isinstance(path, str | Path) and Path(path).suffix.lower() in VIDEO_SUFFIXES


def sample_frames(path: Path, interval: float) -> Iterator[tuple[float, float, Photo]]:
    """Yield the start and end in seconds, and the upright frame, every `interval` seconds."""
    try:
        import av
    except ImportError as error:
        raise PhotoError(f"{path} is a video. Install kinlens's `video` extra.") from error
    pending: tuple[float, Photo] | None = None
    next_time, end = 0.0, 0.0
    try:
        with (
            path.open("rb") as file,
            av.open(file, "r", options=OPTIONS) as container,
        ):
            stream = container.streams.best("video")
            for start, end, frame in _time_frames(container, stream) if stream else ():  # noqa: B007
                if start + 1e-6 >= next_time:
                    if pending:
                        yield pending[0], start, pending[1]
                    pending, next_time = (start, _convert_frame(frame, stream)), start + interval
    except (OSError, av.FFmpegError) as error:
        raise PhotoError(f"{path} cannot be read as a video: {error.strerror}.") from error
    if pending is None:
        raise PhotoError(f"{path} holds no video frames.")
    yield pending[0], end, pending[1]


def _decode_frames(container: Any, stream: Any) -> Iterator[Any]:
    """Yield every frame that decodes. A damaged packet or a truncated file loses only itself."""
    import av

    with suppress(av.InvalidDataError, av.EOFError):
        for packet in container.demux(stream):
            with suppress(av.FFmpegError):
                yield from packet.decode()


def _time_frames(container: Any, stream: Any) -> Iterator[tuple[float, float, Any]]:
    """Yield each frame with its start and end, on one timeline that starts at 0 seconds."""
    frame_duration = 1 / float(stream.guessed_rate or 25)
    is_concatenable = container.format.name in CONCATENABLE_FORMATS
    origin, end = None, 0.0
    for frame in _decode_frames(container, stream):
        start = end
        if frame.time is not None:
            jump = 0.0 if origin is None else frame.time - origin - end
            is_new_clip = jump < -MAX_REORDERING - frame_duration or (
                is_concatenable and jump > MAX_GAP
            )
            if origin is None or is_new_clip:
                origin = frame.time - end
            start = frame.time - origin
        end = start + frame_duration
        yield start, end, frame


def _convert_frame(frame: Any, stream: Any) -> Photo:
    """Return the frame upright, with square pixels."""
    # A container's aspect ratio overrides the codec's, which may change between joined clips.
    is_concatenable = stream.container.format.name in CONCATENABLE_FORMATS
    pixel_aspect = float((stream.cctx if is_concatenable else stream).sample_aspect_ratio or 1)
    width = round(frame.width * (pixel_aspect if 1 / 4 <= pixel_aspect <= 4 else 1))
    pixels = frame.to_ndarray(format="rgb24", width=width, height=frame.height)
    return np.ascontiguousarray(np.rot90(pixels, round(frame.rotation / 90)), np.uint8)
