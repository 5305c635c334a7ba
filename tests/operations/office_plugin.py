"""Each effect is a line in a file. The stored runs in schema_0001.sql pin this file's version, so leave it as it is."""

import os
import time
from pathlib import Path

from zhaoban import Context, Failure, File, skill


def _note(line: str) -> None:
    with Path(os.environ["WITNESS"], "effects").open("a", encoding="utf-8") as file:
        file.write(line + "\n")


@skill("office.count", effect="none")
def count(ctx: Context, n: int) -> int:
    """数数"""
    return n


@skill("office.write", effect="none")
def write(ctx: Context, text: str) -> File:
    """写便条"""
    (ctx.scratch / "note.txt").write_text(text, "utf-8")
    return ctx.save(ctx.scratch / "note.txt", "便条.txt")


@skill("office.pay")
def pay(ctx: Context, name: str, gate: str = "") -> str:
    """付款"""
    if name == "错":
        raise Failure("对方没有回应。")
    _note(name)
    while gate and not Path(os.environ["WITNESS"], gate).exists():
        time.sleep(0.02)
    return "付了"


@skill("office.tag", risk="high", says=["给{customer}打上{label}标签"])
def tag(ctx: Context, customer: str, label: str) -> str:
    """给客户打标签"""
    _note(f"{customer}={label}")
    return f"已给{customer}打上{label}标签"
