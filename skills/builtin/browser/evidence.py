"""What a failed step saw: the page's controls, and a screenshot in which only they can be read."""

import asyncio
import io
import re
from contextlib import suppress
from pathlib import Path

from PIL import Image
from playwright.async_api import Error

from skills.builtin.browser.tab import Tab, script
from skills.context import Context
from skills.errors import CONTROL_CHARACTERS, MOST_CONTROLS, PAGE_TIMEOUT, Failure
from skills.settings import scrubbed

Box = tuple[int, int, int, int]

_SECONDS = 8
_GRAIN = 24
"""Pixels that become one. A dashboard's large figures are lost too."""
_CAPTION = re.compile(r"[^\d@]{1,16}")
# There is no page to look at.
_UNSEEN = (PAGE_TIMEOUT, "too_large", "unreachable", "redirect_loop", "forbidden_address", "certificate")


async def attach(ctx: Context, tab: Tab, failure: Failure) -> None:
    told = failure.diagnosis
    update: dict[str, object] = {"message": scrubbed(told.message)}
    if told.invalidated and (refused := tab.session.gateway.refused):
        update["hint"] = f"{told.hint}页面还想访问 {'、'.join(refused)}，它不在这个网站的 hosts 里，被我拦下了。"
    if told.code not in _UNSEEN:
        with suppress(Error, TimeoutError, Failure):
            async with asyncio.timeout(_SECONDS):
                update["controls"] = await _controls(tab)
                path = ctx.scratch / "page.png"
                await _photograph(tab, path)
            update["screenshot"] = await asyncio.to_thread(ctx.save, path, f"{tab.name}-截图.png")
    failure.diagnosis = told.model_copy(update=update)


async def _controls(tab: Tab) -> list[str]:
    """A list's rows come last, so that they do not crowd out its toolbar."""
    controls = sorted(
        (each.control for each in await tab.survey()), key=lambda each: (bool(each.row), each.kind == "link")
    )
    lines = list(dict.fromkeys(each.spelled() for each in controls))[:MOST_CONTROLS]
    return [scrubbed(line)[:CONTROL_CHARACTERS] for line in lines]


async def _photograph(tab: Tab, path: Path) -> None:
    """It goes to the asking chat, which may be a group. Whatever is not known to be harmless stays blurred."""
    before = await _legible(tab)
    shot = await tab.page.screenshot()
    await asyncio.to_thread(_blur, shot, before & await _legible(tab), path)


async def _legible(tab: Tab) -> set[Box]:
    boxes = set()
    for frame in tab.frames:
        x = y = 0.0
        if frame.parent_frame:
            element = await frame.frame_element()
            if not await element.is_visible() or not (place := await element.bounding_box()):
                continue
            left, top = await element.evaluate("el => [el.clientLeft, el.clientTop]")
            x, y = place["x"] + left, place["y"] + top
        for caption in await frame.evaluate(script("captions.js")):
            if _CAPTION.fullmatch(text := caption["text"]) and scrubbed(text) == text:
                left, top, right, bottom = caption["box"]
                boxes.add((round(x + left), round(y + top), round(x + right), round(y + bottom)))
    return boxes


def _blur(shot: bytes, legible: set[Box], path: Path) -> None:
    sharp = Image.open(io.BytesIO(shot)).convert("RGB")
    picture = sharp.reduce(_GRAIN).resize(sharp.size, Image.Resampling.BILINEAR)
    for box in legible:
        picture.paste(sharp.crop(box), box)
    picture.save(path, compress_level=1)
