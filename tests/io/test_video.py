from fractions import Fraction

import av
import numpy as np
import pytest

from kinlens.io.video import is_video, sample_frames

FRAME_RATE = 25


def write_clip(path, level, *, codec="mpeg2video", start_second=0, pixel_aspect=1):
    """Write 2 seconds of uniform grey frames."""
    with av.open(path, "w", format={".mts": "mpegts", ".vob": "vob"}.get(path.suffix)) as container:
        stream = container.add_stream(codec, FRAME_RATE, width=96, height=72)
        stream.cctx.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        stream.cctx.sample_aspect_ratio = Fraction(pixel_aspect)
        for index in range(2 * FRAME_RATE):
            frame = av.VideoFrame.from_ndarray(np.full((72, 96, 3), level, np.uint8))
            frame.pts = start_second * FRAME_RATE + index
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


@pytest.mark.parametrize("start_seconds", [(0, 0), (500, 3), (0, 3000)])
@pytest.mark.parametrize("suffix", [".mts", ".vob"])
def test_joined_clips_share_one_timeline(tmp_path, suffix, start_seconds):
    clips = [
        write_clip(tmp_path / f"clip{suffix}", level, start_second=start).read_bytes()
        for level, start in zip((50, 200), start_seconds, strict=True)
    ]
    (path := tmp_path / f"joined{suffix}").write_bytes(b"".join(clips))
    starts, ends, frames = zip(*sample_frames(path, 1), strict=True)
    assert is_video(path)
    assert [*starts, ends[-1]] == pytest.approx([0, 1, 2, 3, 4], abs=0.15)
    assert [frame.mean() for frame in frames] == pytest.approx([50, 50, 200, 200], abs=4)


@pytest.mark.parametrize("name", ["a.mts", "a.vob", "a.mp4", "a.mkv"])
def test_anamorphic_frames_have_their_display_shape(tmp_path, name):
    path = write_clip(tmp_path / name, 100, pixel_aspect="4/3")
    assert {frame.shape for _, _, frame in sample_frames(path, 1)} == {(72, 128, 3)}


def test_damaged_packet_loses_only_its_frame(tmp_path):
    path = write_clip(tmp_path / "a.mov", 100, codec="mjpeg")
    with av.open(path) as container:
        packet = list(container.demux())[10]
    with path.open("r+b") as file:
        file.seek(packet.pos)
        file.write(bytes(packet.size))
    assert len(list(sample_frames(path, 0.01))) == 2 * FRAME_RATE - 1
