"""The skills of the chaos run. Each effect is a line in a file that the product knows nothing of."""

import os
import random
import time
from pathlib import Path

from zhaoban import Context, skill

WITNESS = Path(os.environ["WITNESS"])


def _act(name: str, key: str) -> None:
    time.sleep(random.uniform(0, 0.06))
    with (WITNESS / name).open("a") as file:
        file.write(key + "\n")
    time.sleep(random.uniform(0, 0.06))


@skill("chaos.read", effect="none")
def read(ctx: Context, name: str) -> str:
    time.sleep(random.uniform(0, 0.03))
    return name


@skill("chaos.repeatable", effect="repeatable")
def repeatable(ctx: Context, name: str) -> None:
    _act(name, ctx.key)


@skill("chaos.once")
def once(ctx: Context, name: str) -> None:
    _act(name, ctx.key)


@skill("chaos.verifiable")
def verifiable(ctx: Context, name: str) -> None:
    _act(name, ctx.key)


@verifiable.verify
def happened(ctx: Context, name: str) -> bool:
    return (WITNESS / name).exists()
