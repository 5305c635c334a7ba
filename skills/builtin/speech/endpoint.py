"""Recognition by an OpenAI-compatible `/audio/transcriptions`."""

from skills.builtin.speech.audio import as_wav
from skills.builtin.speech.settings import SpeechSettings
from skills.errors import Failure

MAX_PROMPT_CHARACTERS = 150
"""Whisper reads only a prompt's last 224 tokens."""


def recognise(settings: SpeechSettings, pcm: bytes, hotwords: list[str]) -> str:
    import openai

    key = settings.api_key.reveal() if settings.api_key else "none"
    prompt = "".join(f"{word}、" for word in hotwords)[:MAX_PROMPT_CHARACTERS].rpartition("、")[0]
    try:
        with openai.OpenAI(
            base_url=str(settings.base_url), api_key=key, timeout=settings.timeout, max_retries=1
        ) as client:
            answer = client.audio.transcriptions.create(
                model=settings.model,
                file=("speech.wav", as_wav(pcm), "audio/wav"),
                language="zh",
                prompt=prompt or openai.omit,
            )
    except openai.APIStatusError as error:
        raise _down(f"返回了 {error.status_code}") from None
    except openai.APIConnectionError:
        raise _down("没有回应") from None
    except (openai.OpenAIError, ValueError):
        answer = None
    text = getattr(answer, "text", None)
    if not isinstance(text, str):
        raise _down("返回的不是转写结果")
    return text


def _down(why: str) -> Failure:
    hint = "请先打字发给我，并请管理员检查 zhaoban.toml 的 [speech]。"
    return Failure(f"语音转写接口{why}。", code="endpoint", hint=hint)
