"""One sentence from a live microphone: its text while it is being said, and when it is over."""

import asyncio
import secrets
import struct
from collections.abc import Awaitable, Callable

from bot.voice.hearing import Voice
from engine.files import FileStore
from engine.plan import Refused
from skills.builtin.speech.audio import BYTES_PER_SECOND, as_wav
from skills.builtin.speech.transcribing import NO_SPEECH
from skills.builtin.speech.utterances import MAX_UTTERANCE_SECONDS, Utterance, Utterances

WAIT_SECONDS = 15
TOO_LONG = f"一句话不能超过 {MAX_UTTERANCE_SECONDS} 秒，这一句没有发出去。请说得短一些。"

_LAST_PARTIAL_SECONDS = 1.5
_PASSING = ("no_speech", "endpoint")

Tell = Callable[[str, str], Awaitable[None]]
"""Takes the kind of news and its text."""


class Dictation:
    """Every method may raise `Refused`."""

    def __init__(self, voice: Voice, files: FileStore, utterances: Utterances, tell: Tell) -> None:
        self._voice = voice
        self._files = files
        self._utterances = utterances
        self._tell = tell
        self._fed = 0
        self._partial: asyncio.Task[Refused | None] | None = None
        self._next_partial_at = 0

    async def feed(self, pcm: bytes) -> Utterance | None:
        """The sentence, once a pause has ended it."""
        self._fed += len(pcm)
        if ended := await asyncio.to_thread(self._utterances.feed, pcm):
            return ended[0]
        if self._utterances.is_too_long:
            raise Refused(TOO_LONG)
        if self._utterances.has_started:
            await self._keep_up()
        elif self._fed > WAIT_SECONDS * BYTES_PER_SECOND:
            raise Refused(NO_SPEECH)
        return None

    def stop(self) -> Utterance:
        if ended := self._utterances.finish():
            return ended[0]
        raise Refused(NO_SPEECH)

    async def text_of(self, utterance: Utterance) -> str:
        if utterance.is_too_long:
            raise Refused(TOO_LONG)
        if self._partial:
            # Its node has the model warm, and will soon be free.
            await asyncio.wait([self._partial], timeout=_LAST_PARTIAL_SECONDS)
        return await self._hear(utterance.pcm)

    async def _keep_up(self) -> None:
        if self._partial is None:
            await self._tell("started", "")
        elif not self._partial.done():
            return
        elif refusal := self._partial.result():
            raise refusal
        if self._fed >= self._next_partial_at:
            pcm = self._utterances.so_far
            # Each partial text starts from the beginning, so they come ever less often, to keep the total linear.
            self._next_partial_at = self._fed + max(BYTES_PER_SECOND, len(pcm) // 3)
            self._partial = asyncio.create_task(self._show(pcm))

    async def _show(self, pcm: bytes) -> Refused | None:
        """Gives the reason if there is no use in speaking on."""
        try:
            await self._tell("partial", await self._hear(pcm))
        except Refused as refusal:
            return None if refusal.code in _PASSING else refusal
        return None

    async def _hear(self, pcm: bytes) -> str:
        # Files are stored by content. A chunk of padding makes this one ours alone, and so ours to delete.
        wav = as_wav(pcm) + struct.pack("<4sI16s", b"JUNK", 16, secrets.token_bytes(16))
        file = await asyncio.to_thread(self._files.put, wav, "microphone.wav")
        try:
            return await self._voice.hear(file)
        finally:
            await asyncio.to_thread(self._files.path(file).unlink)
