"""`zhaoban dataset add`: reads a file, proposes a data set for it, and writes that into zhaoban.toml."""

import json
import re
import tomllib
from pathlib import Path

import typer

from skills.builtin.tables.balances import levels
from skills.builtin.tables.fetching import dimension_values
from skills.builtin.tables.files import find_files, read_files
from skills.builtin.tables.infer import inferred
from skills.builtin.tables.masking import TRANSACTION
from skills.builtin.tables.overlap import lost_digits
from skills.builtin.tables.records import Records, read_records
from skills.dataset import DatasetConfig
from skills.errors import Failure
from zhaoban.asking import agrees
from zhaoban.errors import StartError
from zhaoban.settings import FILE, load_workspace, read_text, write_file


def add_dataset(folder: Path, file: Path, name: str | None, yes: bool) -> None:
    """`file` may also be a folder of exports. Raises `StartError` if it cannot be added."""
    workspace = load_workspace(folder)
    folder, file = folder.resolve(), file.resolve()
    name = (name or re.sub(r"[\d\s_.年月日()（）-]+$", "", file.stem) or file.stem).strip()
    if name in workspace.datasets:
        raise StartError(f"已经有一个叫「{name}」的数据了，请用 --name 换个名字。")
    source = (file.relative_to(folder) if file.is_relative_to(folder) else file).as_posix()
    try:
        parts, notes = read_files(find_files(folder, source), None, [])
        config = inferred(
            parts[-1], DatasetConfig(source=source, sheet=parts[-1].sheet if notes else None), workspace.timezone
        )
        records = read_records(parts, config, workspace.timezone)
    except Failure as failure:
        raise StartError(f"{failure.diagnosis.message}{failure.diagnosis.hint}") from None

    section = _section(name, config, records)
    typer.echo(f"读到 {records.frame.height:,} 行。建议这样配置：\n{section}")
    for remark in filter(None, [*notes, records.fault(records.frame)]):
        typer.echo(remark)
    if not file.is_relative_to(folder):
        typer.echo(
            f"它在工作区外面：每次都从原处读，挪走就读不到，备份里也没有它。也可以先放进 {folder / 'data'} 再添加。"
        )
    if not yes and not agrees(f"写进 {folder / FILE} 吗？"):
        typer.echo("没有改动。")
        return
    _append(folder, section)
    typer.echo(f"已添加数据「{name}」。启动或重启照办后，可以说：把{'上个月的' if config.date else ''}{name}整理成报表")


def _section(name: str, config: DatasetConfig, records: Records) -> str:
    def toml(value: object) -> str:
        # JSON's strings and lists are also TOML's, except that TOML wants DEL escaped.
        return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")

    settings = config.model_dump(include={"source", "sheet", "date", "measures"}) | {
        "key": _key(records),
        "snapshot": levels(config),
    }
    lines = ["", f"[datasets.{toml(name)}]", *(f"{key} = {toml(value)}" for key, value in settings.items() if value)]
    if values := dimension_values(records, config, {}):
        lines += ["", f"[datasets.{toml(name)}.dimensions]"]
        lines += [f"{toml(column)} = {toml(each)}" for column, each in values.items()]
    return "\n".join(lines) + "\n"


def _key(records: Records) -> str | None:
    """An order or transaction number that no export repeats. A running number starts afresh in each, so it is none."""
    for name in records.parts[-1].columns:
        if TRANSACTION.search(name):
            columns = [part.rows[name].drop_nulls() for part in records.parts if name in part.columns]
            if all(column.is_unique().all() and not lost_digits(column) for column in columns):
                return name
    return None


def _append(folder: Path, section: str) -> None:
    """Leaves the file's own text and comments as they are."""
    path = folder / FILE
    text = read_text(path)
    newline = "\r\n" if "\r\n" in text else "\n"
    text = text.rstrip("\r\n") + newline + section.replace("\n", newline)
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        raise StartError(f"{path} 里 datasets 的写法没法直接追加，请把上面的配置手动加进去。") from None
    write_file(folder, text)
