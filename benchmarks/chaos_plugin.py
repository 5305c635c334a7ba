"""The skills of the chaos run. Each effect is a line in a file that the product knows nothing of."""

import os
import random
import time
from contextlib import suppress
from pathlib import Path

from zhaoban import Context, skill

WITNESS = Path(os.environ["WITNESS"])


def _pause(moment: str) -> None:
    """Walks into the trap, if one is set for this moment, and stays there until the fault has struck."""
    time.sleep(random.uniform(0, 0.06))
    caught = WITNESS.with_name(f"caught-{os.getppid()}")
    with suppress(FileNotFoundError):
        WITNESS.with_name(f"trap-{moment}").rename(caught)
        while caught.exists():
            time.sleep(0.005)


def _act(name: str, key: str, kind: str) -> None:
    _pause(f"{kind}-before")
    with (WITNESS / name).open("a") as file:
        file.write(key + "\n")
    _pause(f"{kind}-after")


@skill("chaos.read", effect="none")
def read(ctx: Context, name: str) -> str:
    time.sleep(random.uniform(0, 0.03))
    return name


@skill("chaos.repeatable", effect="repeatable")
def repeatable(ctx: Context, name: str) -> None:
    _act(name, ctx.key, "repeatable")


@skill("chaos.once")
def once(ctx: Context, name: str) -> None:
    _act(name, ctx.key, "once")


@skill("chaos.verifiable")
def verifiable(ctx: Context, name: str) -> None:
    _act(name, ctx.key, "verifiable")


@verifiable.verify
def happened(ctx: Context, name: str) -> bool:
    return (WITNESS / name).exists()
