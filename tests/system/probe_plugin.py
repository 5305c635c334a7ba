"""Skills that misbehave on request. Each effect is a line in a file, which the tests count."""

import asyncio
import json
import logging
import os
import time
from pathlib import Path
from typing import Any

from zhaoban import Context, Failure, File, NotDone, Result, skill

WITNESS = Path(os.environ["WITNESS"])


def _note(name: str, line: str = "") -> int:
    with (WITNESS / name).open("a") as file:
        file.write(line + "\n")
    return len((WITNESS / name).read_text().splitlines())


def _await(name: str) -> None:
    while name and not (WITNESS / name).exists():
        time.sleep(0.02)


@skill("t.echo", effect="none", says=["复述{value}"])
def echo(ctx: Context, value: Any = None) -> Any:
    """复述"""
    return value


@skill("t.wait", effect="none")
def wait(ctx: Context, name: str, gate: str) -> str:
    """等待"""
    with ctx.action("准备"):
        _note(name, ctx.key)
    ctx.progress("在等")
    with ctx.action("等门开"):
        _await(gate)
    return name


@skill("t.flaky", effect="repeatable")
def flaky(ctx: Context, name: str, failures: int) -> int:
    """时好时坏"""
    tries = _note(name, ctx.key)
    logging.getLogger("flaky").info("第 %d 次", tries)
    if tries <= failures:
        raise RuntimeError(f"boom {os.environ.get('CRM_SECRET', '')}")
    return tries


@skill("t.depend", effect="repeatable")
def depend(ctx: Context, name: str) -> str:
    """调用别的服务"""
    _note(name)
    if not (WITNESS / f"{name}-up").exists():
        raise NotDone("服务连不上。")
    return "通了"


@skill("t.refuse", effect="none")
def refuse(ctx: Context, reason: str) -> str:
    """挑剔"""
    if reason:
        raise Failure(reason)
    return "没问题"


@skill("t.harm", effect="none")
def harm(ctx: Context, how: str) -> None:
    """捣乱"""
    hoard = []
    while how == "hog":
        hoard.append(bytearray(b"x") * 20_000_000)
        time.sleep(0.01)
    if how == "crash":
        os._exit(3)
    time.sleep(3600)


@skill("t.pay")
def pay(ctx: Context, name: str, before: str = "", after: str = "", then: str = "") -> str:
    """付款"""
    _note(f"{name}-started")
    _await(before)
    _note(name, ctx.key)
    _await(after)
    if then:
        raise RuntimeError(then)
    return "付了"


@pay.undo
def refund(ctx: Context, name: str, before: str, after: str, then: str) -> None:
    _note("undone", name)


@skill("t.book")
def book(ctx: Context, name: str, before: str = "", after: str = "", lazy: bool = False) -> str:
    """记账"""
    _note(f"{name}-started")
    _await(before)
    if not lazy:
        _note(name, ctx.key)
    _await(after)
    return "已受理"


@book.verify
def is_booked(ctx: Context, name: str, before: str, after: str, lazy: bool) -> bool:
    return (WITNESS / name).exists()


@skill("crm.tag", effect="repeatable", risk="high", says=["给{customer}打上{label}标签"])
def tag(ctx: Context, customer: str, label: str) -> str:
    """给客户打标签"""
    _note("tags", f"{customer}={label}")
    return f"已给{customer}打上{label}标签"


@tag.undo
def untag(ctx: Context, customer: str, label: str) -> None:
    _note("undone", f"{customer}={label}")


def _overlap(name: str, company: int = 1) -> None:
    _note(name, "+")
    while (WITNESS / name).read_text().count("+") < company:
        time.sleep(0.01)
    time.sleep(0.1)
    _note(name, "-")


@skill("t.exclusive", effect="none", exclusive=True)
def exclusive(ctx: Context, name: str) -> None:
    """独占"""
    _overlap(f"{name}-{os.getppid()}")


@skill("t.limited", effect="none", limit=2)
def limited(ctx: Context, name: str) -> None:
    """限量"""
    _overlap(name, company=2)


@skill("t.write", effect="none")
def write(ctx: Context, text: str) -> File:
    """写文件"""
    (ctx.scratch / "note.txt").write_text(text, "utf-8")
    return ctx.save(ctx.scratch / "note.txt", "便条.txt")


@skill("t.read", effect="none")
def read(ctx: Context, source: Result) -> str:
    """读文件"""
    return ctx.open(source.files[0]).read_text("utf-8")


@skill("t.odd", effect="none")
def odd(ctx: Context, how: str) -> Any:
    """古怪"""
    if how == "tidy":
        return ctx.scratch.rmdir()
    return json.loads("[" * 220 + "]" * 220) if how == "deep" else 10**5000


@skill("t.later")
async def later(ctx: Context, name: str) -> str:
    """稍后"""
    await asyncio.sleep(0)
    _note(name)
    return "好了"
