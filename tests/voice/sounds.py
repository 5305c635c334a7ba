"""Sound for tests, as 16 kHz PCM."""

import io
import math
import random
from array import array
from functools import cache
from pathlib import Path

import av
import urllib3

from skills.builtin.speech.audio import BYTES_PER_SECOND, RATE, decode

CLIP = Path(__file__).with_name("clips") / "command.amr"
CLIP_SECONDS = 6.45


@cache
def speech():
    """The clip without the silence around it."""
    return decode(CLIP)[int(1.2 * BYTES_PER_SECOND) : -int(1.5 * BYTES_PER_SECOND)]


def silence(seconds):
    return bytes(2 * int(seconds * RATE))


def noise(seconds):
    chance = random.Random(1)
    return array("h", (chance.randint(-9000, 9000) for _ in range(int(seconds * RATE)))).tobytes()


def hum(seconds):
    return array("h", (int(9000 * math.sin(at * math.tau * 220 / RATE)) for at in range(int(seconds * RATE)))).tobytes()


def encoded(pcm, container, codec, rate, layout="mono", **options):
    frame = av.AudioFrame("s16", "mono", len(pcm) // 2)
    frame.sample_rate = RATE
    frame.planes[0].update(pcm)
    buffer = io.BytesIO()
    with av.open(buffer, "w", container, options=options) as media:
        stream = media.add_stream(codec, rate, layout=layout)
        media.mux([*stream.encode(frame), *stream.encode(None)])
    return buffer.getvalue()


def send_memo(site, data):
    body, kind = urllib3.encode_multipart_formdata({"sender": "wang", "voice": ("memo", data)})
    assert site.request("POST", "/api/chats/@wang/messages", body, headers={"Content-Type": kind}).status == 200
