"""Recognition by FunASR in this process. A model is loaded once and kept."""

import logging
import os
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from filelock import FileLock

from skills.builtin.speech.audio import BYTES_PER_SECOND, RATE
from skills.builtin.speech.settings import SpeechSettings
from skills.builtin.speech.utterances import has_speech
from skills.errors import Failure
from skills.values import portable_name

DEFAULT_MODELS = {"modelscope": "iic/SenseVoiceSmall", "huggingface": "FunAudioLLM/SenseVoiceSmall"}
LOAD_SECONDS = 90
PIECE_SECONDS = 28
"""These models are trained on clips of up to 30 s."""

_models: dict[Path, Future[Any]] = {}

log = logging.getLogger(__name__)


def is_installed() -> bool:
    return all(find_spec(name) for name in ("funasr", "torch"))


def locate(settings: SpeechSettings, workspace: Path) -> tuple[str, Path]:
    """The model's name, and the folder where it is or will be."""
    hub = settings.download_from
    name = settings.local_model or DEFAULT_MODELS[hub or ""]
    return name, workspace / "state" / "models" / portable_name(name) if hub else workspace / name


def load(settings: SpeechSettings, workspace: Path, seconds: float | None = LOAD_SECONDS) -> Any:
    """A download can take longer than a step may, so it goes on in a thread."""
    name, folder = locate(settings, workspace)
    if folder not in _models:
        loader = ThreadPoolExecutor(1)
        _models[folder] = loader.submit(_load, folder, settings.download_from, name)
        loader.shutdown(wait=False)
    if not wait([_models[folder]], seconds).done:
        raise Failure("语音模型还在下载或加载，请过几分钟再发一次。", code="model_loading")
    if _models[folder].exception():
        _models.pop(folder).result()
    return _models[folder].result()


def _load(folder: Path, hub: str | None, name: str) -> Any:
    hint = "请管理员检查 zhaoban.toml 的 [speech]，用 zhaoban runs 可以看到详情。"
    try:
        if hub:
            download(hub, name, folder)
        # FunASR takes anything but a folder for a name, and asks ModelScope for it.
        if not is_model(folder):
            raise Failure(not_a_model(name), code="model", hint=hint)
        from funasr import AutoModel

        return AutoModel(model=str(folder), ncpu=min(4, os.cpu_count() or 1), disable_update=True, disable_pbar=True)
    except Failure:
        raise
    except Exception as error:
        log.exception("%s: %s", name, error)
        what = "加载" if folder.is_dir() else "下载"
        raise Failure(f"语音模型 {name} {what}不了（{type(error).__name__}）。", code="model", hint=hint) from None


def download(hub: str, name: str, folder: Path) -> None:
    """The folder appears only when it is whole, and from then on no hub is asked."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if folder.is_dir():
            return
        if hub == "modelscope":
            from modelscope import snapshot_download
        else:
            from huggingface_hub import snapshot_download
        # Without a network, a hub's client may hand back half a download.
        if is_model(part := Path(snapshot_download(name, local_dir=f"{folder}.part"))):
            part.rename(folder)


def is_model(folder: Path) -> bool:
    return all((folder / name).is_file() for name in ("config.yaml", "model.pt"))


def not_a_model(name: str) -> str:
    return f"{name} 不是语音模型，或者不完整：要有 config.yaml 和 model.pt。"


def recognise(settings: SpeechSettings, workspace: Path, pcm: bytes, hotwords: list[str]) -> str:
    model = load(settings, workspace)
    # The last space keeps FunASR from reading the words as a file's name, and the first from reading them as a URL.
    options = {"language": "zh", "use_itn": True, "hotword": f" {' '.join(hotwords)} " if hotwords else None}
    pieces = (_samples(piece) for piece in _pieces(pcm) if has_speech(piece))
    return "".join(result["text"] for piece in pieces for result in model.generate(input=piece, **options))


def _samples(pcm: bytes) -> Any:
    import numpy

    return numpy.frombuffer(pcm, "<i2").astype("float32") / 32768


def _pieces(pcm: bytes) -> Iterator[bytes]:
    """Each ends in the quietest fifth of a second of its second half."""
    longest, window = PIECE_SECONDS * BYTES_PER_SECOND, RATE // 5
    while len(pcm) > longest:
        quietest = int(_samples(pcm[longest // 2 : longest]).reshape(-1, window).std(axis=1).argmin())
        cut = longest // 2 + (2 * quietest + 1) * window
        yield pcm[:cut]
        pcm = pcm[cut:]
    yield pcm
