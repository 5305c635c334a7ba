"""Summaries by the LLM, of texts of any length."""

import asyncio

from pydantic import BaseModel, Field

from skills.builtin.prose.asking import PIECE, Asker
from skills.builtin.prose.extracts import pieces, shortened

_NOTES = 500
"""Characters for one piece, so that every round leaves far less than it got."""


class _Summary(BaseModel, str_strip_whitespace=True):
    summary: str = Field(min_length=1)


async def summary(llm: Asker, material: str, length: int, focus: str) -> str:
    task = f"用简体中文给材料写摘要，不超过 {length} 字，纯文本。只写材料里有的事，保留关键的数字和名称。"
    request = {**({"侧重": focus} if focus else {}), "材料": await condensed(llm, material, focus)}
    return shortened((await llm.ask(task, '{"summary": "摘要"}', request, _Summary)).summary, 2 * length)


async def condensed(llm: Asker, material: str, focus: str) -> str:
    """What fits one request: the material itself, or else the summaries of its pieces."""
    while len(material) > PIECE:
        tasks = [asyncio.ensure_future(summary(llm, piece, _NOTES, focus)) for piece in pieces(material, PIECE)]
        try:
            material = "\n".join(await asyncio.gather(*tasks))
        finally:
            for task in tasks:
                task.cancel()
    return material
