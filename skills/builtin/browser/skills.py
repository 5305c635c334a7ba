"""The skills that need the `browser` extra."""

from typing import Any

from skills.contract import Skill


def offered() -> list[Skill[..., Any]]:
    return []
