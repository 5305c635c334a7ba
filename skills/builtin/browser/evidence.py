"""What a failed step saw: a screenshot and the page's controls, both without the password."""

import asyncio
import re
from contextlib import suppress

from playwright.async_api import Error, Locator

from skills.builtin.browser.tab import Tab
from skills.context import Context
from skills.errors import CONTROL_CHARACTERS, MOST_CONTROLS, PAGE_TIMEOUT, Failure
from skills.settings import scrubbed

_SECONDS = 8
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
                await tab.page.screenshot(path=path, mask=await _secrets(tab), mask_color="#999")
            update["screenshot"] = await asyncio.to_thread(ctx.save, path, f"{tab.name}-截图.png")
    failure.diagnosis = told.model_copy(update=update)


async def _controls(tab: Tab) -> list[str]:
    """A list's rows come last, so that they do not crowd out its toolbar."""
    controls = sorted(
        (each.control for each in await tab.survey()), key=lambda each: (bool(each.row), each.kind == "link")
    )
    lines = list(dict.fromkeys(each.spelled() for each in controls))[:MOST_CONTROLS]
    return [scrubbed(line)[:CONTROL_CHARACTERS] for line in lines]


async def _secrets(tab: Tab) -> list[Locator]:
    """Password fields, and wherever a page shows the password back."""
    masks = [frame.locator("input[type=password]") for frame in tab.frames]
    if tab.site.password and (password := tab.site.password.reveal()):
        for frame in tab.frames:
            fields = frame.locator("input, textarea")
            values = await fields.evaluate_all("all => all.map(el => el.value)")
            masks += [fields.nth(at) for at, value in enumerate(values) if password in value]
            masks.append(frame.get_by_text(re.compile(re.escape(password))))
    return masks
