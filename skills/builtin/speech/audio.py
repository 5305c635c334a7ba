"""Recordings as PCM: 16 kHz, mono, 16 bits, little-endian."""

import io
import wave
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from skills.errors import Failure

if TYPE_CHECKING:
    from av import AudioFrame, AudioStream

RATE = 16_000
BYTES_PER_SECOND = 2 * RATE
MAX_SECONDS = 300

# Left to itself, FFmpeg also takes playlists, which name other files and addresses for it to open.
_CONTAINERS = "amr,ogg,matroska,mov,wav,mp3,aac,flac"
_AMR_FRAMES_PER_SECOND = 50


def decode(path: Path) -> bytes:
    import av

    pcm, seconds = bytearray(), 0.0
    resampler = av.AudioResampler("s16", "mono", RATE)

    def add(frame: "AudioFrame | None") -> None:
        for each in resampler.resample(frame):
            pcm.extend(memoryview(each.planes[0])[: 2 * each.samples])

    try:
        with (
            path.open("rb") as file,
            av.open(file, "r", container_options={"format_whitelist": _CONTAINERS}, metadata_errors="ignore") as media,
        ):
            for frame in _frames(media.streams.audio[0]):
                seconds += frame.samples / frame.sample_rate
                if seconds > MAX_SECONDS + 0.5:
                    raise Failure(f"这段语音超过了 {MAX_SECONDS // 60} 分钟，请说得短一些。", code="too_long")
                add(frame)
            add(None)
    except (av.FFmpegError, IndexError, OSError, ValueError):
        message = "这段语音打不开，可能是文件坏了。我能听 AMR、Opus、WebM、m4a、MP3 和 WAV。"
        raise Failure(message, code="not_audio") from None
    return bytes(pcm)


def _frames(stream: "AudioStream") -> Iterator["AudioFrame"]:
    import av

    for packet in stream.container.demux(stream):  # type: ignore[attr-defined]
        try:
            yield from packet.decode()
        except av.FFmpegError:
            codec = stream.codec_context
            if codec is None or not codec.name.startswith("amr"):
                raise
            # AMR with DTX marks a pause with frames that FFmpeg cannot decode.
            pause = av.AudioFrame(codec.format, codec.layout, codec.sample_rate // _AMR_FRAMES_PER_SECOND)
            pause.sample_rate = codec.sample_rate
            for plane in pause.planes:
                plane.update(bytes(plane.buffer_size))
            yield pause


def as_wav(pcm: bytes) -> bytes:
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes(pcm)
    return buffer.getvalue()
