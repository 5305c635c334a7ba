"""The skills. Every node can ask an endpoint, and only one with FunASR offers `speech.transcribe`."""

import logging
from collections.abc import Callable
from typing import Any

from skills.builtin.speech import audio, endpoint, local
from skills.builtin.speech.settings import SET_UP, SpeechSettings
from skills.builtin.speech.text import tidied
from skills.builtin.speech.utterances import has_speech
from skills.context import Context
from skills.contract import Skill, skill
from skills.errors import Failure
from skills.values import File

TRANSCRIBE_SECONDS = 300
NO_SPEECH = "没有听到有人说话，请再说一遍。"

log = logging.getLogger(__name__)


def offered() -> list[Skill[..., Any]]:
    return [transcribe, transcribe_remotely] if local.is_installed() else [transcribe_remotely]


@skill("speech.transcribe", effect="none", needs=["speech"], timeout=TRANSCRIBE_SECONDS)
def transcribe(ctx: Context, file: File, hotwords: list[str]) -> str:
    """把语音转成文字"""
    settings = _settings(ctx)

    def recognise(pcm: bytes) -> str:
        try:
            if settings.base_url:
                return endpoint.recognise(settings, pcm, hotwords)
        except Failure as failure:
            if not settings.has_local_model:
                raise
            log.warning("%s Using the local model.", failure)
        return local.recognise(settings, ctx.folder, pcm, hotwords)

    return _heard(ctx, file, hotwords, recognise)


@skill("speech.transcribe_remotely", effect="none", needs=["speech"], timeout=TRANSCRIBE_SECONDS)
def transcribe_remotely(ctx: Context, file: File, hotwords: list[str]) -> str:
    """用转写接口把语音转成文字"""
    settings = _settings(ctx)
    if not settings.base_url:
        hint = '请先打字发给我，并请管理员在一个节点上运行 pip install ".[voice]" 后启动它。'
        raise Failure("现在没有装了语音识别的节点在线。", code="not_installed", hint=hint)
    return _heard(ctx, file, hotwords, lambda pcm: endpoint.recognise(settings, pcm, hotwords))


def _settings(ctx: Context) -> SpeechSettings:
    if ctx.sections.get("speech") is None:
        raise Failure("我还听不了语音，请先打字发给我。", code="not_configured", hint=SET_UP)
    return ctx.settings("speech", SpeechSettings)


def _heard(ctx: Context, file: File, hotwords: list[str], recognise: Callable[[bytes], str]) -> str:
    pcm = audio.decode(ctx.open(file))
    if not has_speech(pcm):
        raise Failure(NO_SPEECH, code="no_speech")
    if text := tidied(recognise(pcm), hotwords):
        return text
    raise Failure("没有听清，请再说一遍。", code="no_speech")
