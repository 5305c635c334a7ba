"""The skills, with the real decoder and speech detector and a scripted endpoint."""

import random
from types import SimpleNamespace

import pytest
from pydantic import ValidationError

from skills.builtin.speech import local
from skills.builtin.speech.audio import as_wav
from skills.builtin.speech.settings import SpeechSettings
from skills.builtin.speech.text import tidied
from skills.builtin.speech.transcribing import transcribe, transcribe_remotely
from skills.context import Context
from skills.errors import Failure
from skills.registry import builtin_skills
from skills.values import File
from tests.voice.sounds import CLIP, CLIP_SECONDS, encoded, hum, noise, silence, speech
from tests.voice.transcriber import KEY, Transcriber


@pytest.fixture
def endpoint():
    with Transcriber() as server:
        yield server


@pytest.fixture
def hear(tmp_path, endpoint):
    def hear(data, skill=transcribe_remotely, hotwords=(), settings=endpoint.settings):
        path = tmp_path / "memo"
        path.write_bytes(data)
        ctx = Context("key", tmp_path, tmp_path, SimpleNamespace(fetch=lambda _: path), sections={"speech": settings})
        return skill(ctx, File(sha256="0" * 64, name="memo", size=len(data)), list(hotwords))

    return hear


def failure_of(hear, *arguments, **options):
    with pytest.raises(Failure) as raised:
        hear(*arguments, **options)
    assert not raised.value.diagnosis.passing
    return raised.value.diagnosis


def test_amr_keeps_the_pauses_that_dtx_left_out(hear, endpoint):
    assert CLIP.stat().st_size < 0.8 * CLIP_SECONDS * 50 * 32, "with DTX, a pause takes next to no bytes"
    assert hear(CLIP.read_bytes()) == "你好"
    assert endpoint.requests[0]["seconds"] == pytest.approx(CLIP_SECONDS, abs=0.05)


@pytest.mark.parametrize(
    ("container", "codec", "rate", "options"),
    [
        ("ogg", "libopus", 48_000, {}),
        ("webm", "libopus", 48_000, {"live": "1"}),
        ("ipod", "aac", 44_100, {"layout": "stereo"}),
        ("mp3", "libmp3lame", 22_050, {}),
        ("wav", "pcm_s24le", 44_100, {"layout": "stereo"}),
        ("wav", "pcm_u8", 8000, {}),
    ],
)
def test_each_format_becomes_16_khz_mono(hear, endpoint, container, codec, rate, options):
    assert hear(encoded(speech()[:48_000], container, codec, rate, **options)) == "你好"
    assert endpoint.requests[0]["seconds"] == pytest.approx(1.5, abs=0.1)


UNUSABLE = {
    "silence": (lambda: as_wav(silence(2)), "no_speech"),
    "noise": (lambda: as_wav(noise(2)), "no_speech"),
    "hum": (lambda: as_wav(hum(2)), "no_speech"),
    "no samples": (lambda: as_wav(b""), "no_speech"),
    "junk behind a header": (lambda: b"#!AMR\n" + random.Random(1).randbytes(2000), "no_speech"),
    "junk": (lambda: random.Random(1).randbytes(9000), "not_audio"),
    "nothing": (lambda: b"", "not_audio"),
    "half an m4a": (lambda: encoded(speech(), "ipod", "aac", 16_000)[:9000], "not_audio"),
    "a playlist": (lambda: b"ffconcat version 1.0\nfile memo\n", "not_audio"),
    "over five minutes": (lambda: as_wav(speech() + silence(298)), "too_long"),
}


@pytest.mark.parametrize("name", UNUSABLE)
def test_what_is_not_speech_reaches_no_recogniser(hear, endpoint, name):
    make, code = UNUSABLE[name]
    assert failure_of(hear, make()).code == code
    assert not endpoint.requests


def test_five_minutes_are_taken(hear):
    assert hear(as_wav(speech() + silence(296))) == "你好"


def test_names_go_with_the_sound_and_correct_the_text(hear, endpoint):
    endpoint.script = lambda _: "<|zh|><|NEUTRAL|>發給趙小東。"
    assert hear(CLIP.read_bytes(), hotwords=["赵晓东", *(f"第{n}门店" for n in range(100))]) == "发给赵晓东。"
    assert endpoint.requests[0]["prompt"].startswith("赵晓东、第0门店、")
    assert endpoint.requests[0]["prompt"].endswith("门店")


@pytest.mark.parametrize(
    ("heard", "text"),
    [
        ("发 给 赵 小 东", "发给赵晓东"),
        ("用 Excel 做 top 10\n发给赵小东", "用 Excel 做 top 10 发给赵晓东"),
        ("找小董", "找小董"),  # other tones
        ("负责人是谁", "负责人是谁"),
        ("发给张大玮", "发给张大玮"),  # either of two
        ("发给张大炜", "发给张大炜"),
        ("<|nospeech|><|Event_UNK|>。", ""),
    ],
)
def test_only_a_certain_name_is_respelt(heard, text):
    assert tidied(heard, ["赵晓东", "人事", "张大伟", "张大炜"]) == text


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ((500, "{}"), "500"),
        ((429, "{}"), "429"),
        ((200, "<html>请登录</html>"), "不是转写结果"),
        ((200, "{"), "不是转写结果"),
        ((200, '{"text": null}'), "不是转写结果"),
        ("。", "没有听清"),
    ],
)
def test_a_bad_answer_is_never_taken_for_words(hear, endpoint, answer, words):
    endpoint.script = lambda _: answer
    assert words in failure_of(hear, CLIP.read_bytes()).message


def test_a_wrong_key_is_not_shown(hear, endpoint):
    told = failure_of(hear, CLIP.read_bytes(), settings=endpoint.settings | {"api_key": KEY + "x"})
    assert "401" in told.message
    assert KEY not in told.message + told.hint


def test_the_local_model_is_turned_to_only_when_the_endpoint_fails(hear, endpoint):
    settings = endpoint.settings | {"local_model": "no-such-folder"}
    assert hear(CLIP.read_bytes(), transcribe, settings=settings) == "你好"
    endpoint.script = lambda _: (503, "{}")
    assert "no-such-folder 不是语音模型" in failure_of(hear, CLIP.read_bytes(), transcribe, settings=settings).message
    assert failure_of(hear, CLIP.read_bytes(), transcribe).code == "endpoint"


def test_the_sender_learns_what_is_missing(hear):
    assert "base_url" in failure_of(hear, CLIP.read_bytes(), settings=None).hint
    assert "[voice]" in failure_of(hear, CLIP.read_bytes(), settings={"download_from": "modelscope"}).hint


@pytest.mark.parametrize("is_installed", [False, True])
def test_only_a_node_with_funasr_offers_it(monkeypatch, is_installed):
    monkeypatch.setattr(local, "is_installed", lambda: is_installed)
    assert ("speech.transcribe" in builtin_skills()) == is_installed


@pytest.mark.parametrize("section", [{}, {"model": "SenseVoiceSmall"}, {"base_url": "http://127.0.0.1:1/v1"}])
def test_half_a_setting_is_an_error(section):
    with pytest.raises(ValidationError):
        SpeechSettings(**section)
