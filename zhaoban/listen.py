"""`zhaoban listen`. A room's sound never leaves this process."""

import json
import queue
import secrets
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from bot.api.listeners import PREFIX
from bot.voice.wake import Waking
from engine.worker.client import Client, Denied, Unreachable
from skills.builtin.speech import local
from skills.builtin.speech.audio import BYTES_PER_SECOND, RATE
from skills.builtin.speech.settings import SpeechSettings
from skills.builtin.speech.text import tidied
from skills.builtin.speech.utterances import Utterance, Utterances
from skills.errors import Failure
from zhaoban.environment import Environment
from zhaoban.errors import StartError
from zhaoban.sections import load_section
from zhaoban.settings import FILE

PATIENCE_SECONDS = 60
"""A command that is any older would surprise whoever said it."""

_CHUNKS_PER_SECOND = 10

_show = partial(print, flush=True)


def listen(folder: Path, coordinator: str, pcm: Path | None, device: str | None) -> None:
    token = Environment().token
    if token is None:
        raise StartError("需要收音令牌。请在主机上运行 zhaoban listener add，再把令牌放进环境变量 ZHAOBAN_TOKEN。")
    call = partial(_call, Client(coordinator.split(",")), token)
    try:
        words = call("GET", "words")
        recognise = _recogniser(folder, words["hotwords"])
    except Unreachable as error:
        raise StartError(f"连不上主机（{error}）。它在运行吗？") from None
    _show(f"在听了。先说“{'”或“'.join(words['wake_words'])}”，再说要办的事；我会以{words['contact']}的名义去办。")
    for command in commands(_stream(pcm) if pcm else _microphone(device), recognise, words["wake_words"]):
        _send(call, command)


def commands(chunks: Iterable[bytes], recognise: Callable[[bytes], str], wake_words: list[str]) -> Iterator[str]:
    waking = Waking(wake_words)
    for utterance, ended in _utterances(chunks):
        command = waking.command_in(recognise(utterance.pcm), ended - len(utterance.pcm) / BYTES_PER_SECOND, ended)
        if command and utterance.is_too_long:
            _show("这句话太长了，没有发出去。请说得短一些。")
        elif command:
            yield command
        elif command is not None:
            _show("我在，请说。")


def _utterances(chunks: Iterable[bytes]) -> Iterator[tuple[Utterance, float]]:
    """Each with the second of the stream at which it ended."""
    utterances, seconds = Utterances(), 0.0
    for chunk in chunks:
        seconds += len(chunk) / BYTES_PER_SECOND
        yield from ((each, seconds) for each in utterances.feed(chunk))
    yield from ((each, seconds) for each in utterances.finish())


def _recogniser(folder: Path, hotwords: list[str]) -> Callable[[bytes], str]:
    if not local.is_installed():
        raise StartError('收音要在本机识别。请先在照办的文件夹里运行 pip install ".[voice]"')
    settings = load_section(folder, "speech", SpeechSettings, is_used_here=False) if (folder / FILE).exists() else None
    if settings is None or not settings.has_local_model:
        raise StartError(f'请在 {folder / FILE} 的 [speech] 里写上 download_from = "modelscope"，或者 local_model。')
    try:
        local.load(settings, folder, seconds=None)
    except Failure as failure:
        raise StartError(str(failure)) from None
    return lambda pcm: tidied(local.recognise(settings, folder, pcm, hotwords), hotwords)


def _stream(path: Path) -> Iterator[bytes]:
    with nullcontext(sys.stdin.buffer) if path == Path("-") else path.open("rb") as stream:
        yield from iter(partial(stream.read, BYTES_PER_SECOND // _CHUNKS_PER_SECOND), b"")


def _microphone(device: str | None) -> Iterator[bytes]:
    try:
        import sounddevice
    except OSError:
        raise StartError("用麦克风需要 PortAudio（Debian 上是 libportaudio2）；也可以用 --pcm 读音频流。") from None
    chunks: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    try:
        with sounddevice.RawInputStream(
            RATE, RATE // _CHUNKS_PER_SECOND, device, 1, "int16", callback=lambda data, *_: chunks.put(bytes(data))
        ):
            while chunks.qsize() < 2 * PATIENCE_SECONDS * _CHUNKS_PER_SECOND:
                yield chunks.get(timeout=10)
    except (sounddevice.PortAudioError, ValueError, queue.Empty) as error:
        raise StartError(f"麦克风用不了（{str(error) or '没有声音传来'}）。可以用 --device 换一个。") from None
    raise StartError("这台机器的识别速度跟不上说话，请换一个小一些的模型。")


def _call(client: Client, token: str, method: str, route: str, body: Any = None) -> Any:
    try:
        return client.request(method, PREFIX + route, token, json.dumps(body).encode if body else bytes).json()
    except Denied as denial:
        raise StartError(str(denial)) from None


def _send(call: Callable[..., Any], text: str) -> None:
    """Every try has the same id, so the command is carried out once."""
    message, give_up_at = {"id": secrets.token_hex(12), "text": text}, time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < give_up_at:
        try:
            call("POST", "messages", message)
        except Unreachable:
            time.sleep(0.5)
        else:
            _show(f"已发出：{text}")
            return
    _show(f"连不上主机，不知道这句话送到没有，请到聊天里看一下：{text}")
