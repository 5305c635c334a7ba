"""Installing without a network."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


class _Hub(StrEnum):
    modelscope = "modelscope"
    huggingface = "huggingface"


@app.command()
def bundle(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="以 .tar、.tar.gz 或 .zip 结尾是一个文件，否则是一个文件夹")
    ] = Path("zhaoban-offline.tar"),
    extra: Annotated[list[str] | None, typer.Option(help="带上组件：browser、mcp、postgres、voice，可以写多次")] = None,
    index_url: Annotated[str | None, typer.Option(help="pip 镜像的地址，不写就用 pip 自己的设置")] = None,
    model: Annotated[
        str | None, typer.Option(help="语音模型的文件夹或名字；带 voice 组件时默认是 SenseVoiceSmall")
    ] = None,
    no_model: Annotated[bool, typer.Option("--no-model", help="不带语音模型")] = False,
    download_from: Annotated[_Hub, typer.Option(help="从哪里下载语音模型")] = _Hub.modelscope,
    source: Annotated[
        Path | None, typer.Option(resolve_path=True, help="照办的源代码文件夹，不写就用安装时的那一个")
    ] = None,
) -> None:
    """做一个离线安装包，给不能上网的机器用。"""
    from skills.builtin.speech.local import DEFAULT_MODELS
    from zhaoban.setup.bundle import make_bundle

    extras = [name.strip() for each in extra or () for name in each.split(",")]
    model = None if no_model else model or (DEFAULT_MODELS[download_from] if "voice" in extras else None)
    make_bundle(file.resolve(), source, extras, index_url, model, download_from)
