"""Asks any OpenAI-compatible endpoint for a JSON object, in the form that the most providers accept."""

import asyncio
import json
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any, Literal

from pydantic import Field, HttpUrl, JsonValue

from skills.settings import Secret, Section, scrubbed

MAX_ANSWER_CHARACTERS = 50_000
MASK = "***"

PROBE_SECONDS = 5
SLOW_SHARE = 0.2
"""A failure that takes less of the time-out holds nobody up, and is not remembered."""

Message = dict[str, str]

PROBE = [
    {"role": "system", "content": "只回答一个 JSON 对象。"},
    {"role": "user", "content": '请回答 {"ok": true}'},
]


class LlmSettings(Section):
    base_url: HttpUrl
    api_key: Secret | None = None
    model: str = Field(min_length=1)
    timeout: float = Field(15, gt=0, le=80)
    """Seconds for everything that one message asks of it."""
    text_timeout: float = Field(60, gt=0, le=300)
    """Seconds for one request of a skill that judges, summarises or writes."""
    format: Literal["json_object", "none"] = "json_object"
    extra_body: dict[str, JsonValue] = {}


class LlmDown(Exception):
    """It did not answer. The message holds no secret."""


class Llm:
    def __init__(self, settings: LlmSettings) -> None:
        """Slow, since it imports `openai`. The caller limits the time."""
        from openai import AsyncOpenAI

        self.settings = settings
        key = (settings.api_key and settings.api_key.reveal()) or "none"
        self._client = AsyncOpenAI(base_url=str(settings.base_url), api_key=key, max_retries=0, timeout=None)
        self._completions: Any = self._client.chat.completions
        self._probing: asyncio.Task[None] | None = None

    @property
    def is_out(self) -> bool:
        """It has kept someone waiting in vain, and no probe has come back since."""
        return self._probing is not None and not self._probing.done()

    @asynccontextmanager
    async def in_time(self) -> AsyncIterator[None]:
        """Limits what is asked inside to `timeout`. During an outage it raises `LlmDown` at once."""
        if self.is_out:
            raise LlmDown("still out")
        began = time.monotonic()
        try:
            async with asyncio.timeout(self.settings.timeout):
                yield
        except (LlmDown, TimeoutError):
            if self._was_slow(began) and not self.is_out:
                self._probing = asyncio.create_task(self._probe())
            raise

    def _was_slow(self, began: float) -> bool:
        return time.monotonic() - began > SLOW_SHARE * self.settings.timeout

    async def _probe(self) -> None:
        """In the background, so that nobody waits to find out. The first is at once: one hard question is no outage."""
        while True:
            began = time.monotonic()
            with suppress(LlmDown, TimeoutError):
                async with asyncio.timeout(self.settings.timeout):
                    await self.ask(PROBE)
                return
            if not self._was_slow(began):
                return
            await asyncio.sleep(PROBE_SECONDS)

    async def ask(self, messages: list[Message]) -> str:
        from openai import OpenAIError

        form = {"response_format": {"type": "json_object"}} if self.settings.format == "json_object" else {}
        try:
            answer = await self._completions.create(
                model=self.settings.model, messages=messages, extra_body=self.settings.extra_body, **form
            )
            return (
                str(answer.choices[0].message.content or "")[:MAX_ANSWER_CHARACTERS].encode(errors="replace").decode()
            )
        except OpenAIError as error:
            raise LlmDown(f"{type(error).__name__} {getattr(error, 'status_code', '')}".strip()) from None
        except (AttributeError, LookupError, TypeError, ValueError):
            raise LlmDown("the answer is not a chat completion") from None

    async def close(self) -> None:
        if self._probing:
            self._probing.cancel()
            await asyncio.wait([self._probing])
        await self._client.close()


def json_in(answer: str) -> Any:
    """The object in an answer, also behind a model's thoughts or inside a code fence. Raises `ValueError`."""
    text = answer.rpartition("</think>")[2]
    try:
        found = json.JSONDecoder().raw_decode(text, text.index("{"))[0]
        json.dumps(found, ensure_ascii=False, allow_nan=False).encode()  # NaN and lone surrogates cannot be stored.
        return found
    except RecursionError:
        raise ValueError("nested too deeply") from None


def masked(value: Any) -> Any:
    """A JSON value without secrets and personal details. Slow at first, since it imports `polars`."""
    from skills.builtin.tables import masking

    if isinstance(value, dict):
        return {key: masked(item) for key, item in value.items()}
    if isinstance(value, list):
        return [masked(item) for item in value]
    if isinstance(value, int) and (hidden := masking.scrubbed(str(value))) != str(value):
        return hidden  # A phone number from a spreadsheet.
    return masking.scrubbed(scrubbed(value)) if isinstance(value, str) else value
