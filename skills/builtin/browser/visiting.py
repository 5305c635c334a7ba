"""Gets a step to its page, logging in on the way if the site asks for it."""

import re
from collections.abc import Awaitable, Callable
from typing import TypeVar

from playwright.async_api import Error
from playwright.async_api import TimeoutError as NoAnswer

from skills.builtin.browser import evidence
from skills.builtin.browser.chromium import Session, chromium
from skills.builtin.browser.fields import enter
from skills.builtin.browser.naming import FILLED, PRESSED
from skills.builtin.browser.settings import PageSettings, site_for
from skills.builtin.browser.tab import Tab
from skills.builtin.tables import masking
from skills.builtin.tables.wording import short
from skills.context import Context
from skills.errors import PAGE_TIMEOUT, Failure, NotDone
from skills.settings import scrubbed

T = TypeVar("T")


def visit(ctx: Context, site: str, work: Callable[[Tab], Awaitable[T]]) -> T:
    """Work with an effect must turn every error after the effect into a plain `Failure` itself."""
    settings, name, declared = site_for(ctx, site)
    if declared.password:
        declared.password.reveal()

    async def in_session(session: Session) -> T:
        async with Tab(session, name, declared, settings.max_mb) as tab:
            try:
                return await work(tab)
            except (Failure, Error, TimeoutError) as error:
                failure = as_failure(tab, error)
                await evidence.attach(ctx, tab, failure)
                raise failure from None

    return chromium().run(settings, declared, in_session)


def as_failure(tab: Tab, error: Exception) -> Failure:
    if isinstance(error, Failure):
        return error
    if isinstance(error, TimeoutError | NoAnswer):
        return NotDone(f"{tab.name}的页面卡住了，没有反应。", code=PAGE_TIMEOUT)
    # The lines after the first repeat what was typed.
    cause = short(scrubbed(str(error)).partition("\n")[0], 120)
    return NotDone(f"操作{tab.name}的页面时出错了（{cause}）。", code="browser_error")


async def reach(tab: Tab, page: PageSettings) -> None:
    url = tab.site.address(page.url)
    if not tab.site.password or tab.session.is_logged_in:
        await tab.open(url)
    if tab.site.password and (not tab.session.is_logged_in or await _is_shut_out(tab)):
        await log_in(tab, url)
    tab.check_answers(data_too=False)
    for name in page.menu:
        await tab.press(await tab.ready(await tab.find(name)), agree=False)
        await tab.settle()
        tab.check_answers(data_too=False)


async def log_in(tab: Tab, url: str | None) -> None:
    """Ends on `url`, or where the site leads, since only a page behind the login proves it."""
    site, login = tab.site, tab.site.login
    assert site.password
    tab.session.is_logged_in = False
    await tab.session.context.clear_cookies()
    await tab.open(site.address(login.url))
    if not await asks_to_log_in(tab):
        tab.check_answers(data_too=False)
        # Some sites keep their session in the page's storage.
        await tab.soon(tab.page.evaluate("localStorage.clear(), sessionStorage.clear()"))
        await tab.open(site.address(login.url))
    if site.username:
        await enter(tab, login.username, site.username)
    await enter(tab, login.password, site.password.reveal(), is_secret=True)
    button = await tab.ready(await tab.find(login.submit))
    before = await tab.text()
    await tab.press(button, agree=False)
    await tab.settle()
    after = before
    async for _ in tab.briefly():
        after = await tab.text()
        if not tab.is_busy and not await _is_shut_out(tab):
            tab.check_answers(data_too=False)
            await tab.open(url or tab.page.url)
            if await _is_shut_out(tab):
                break
            tab.session.is_logged_in = True
            return
    # Never retried, since wrong passwords lock accounts.
    hint = "请管理员检查账号和密码。要验证码或扫码的登录我做不了。"
    message = f"没能登录{tab.name}{said_since(before, after)}。"
    raise NotDone(message, code="login_failed", hint=hint, passing=False)


async def _is_shut_out(tab: Tab) -> bool:
    statuses = (status for request, status in tab.requests.items() if request.resource_type == "document")
    return not {401, 403}.isdisjoint(statuses) or await asks_to_log_in(tab)


async def asks_to_log_in(tab: Tab) -> bool:
    login = tab.site.login
    return bool(await tab.look(login.password, FILLED) and await tab.look(login.submit, PRESSED))


def said_since(before: str, after: str) -> str:
    """What the page has added, as a clause of a message."""
    old = set(before.splitlines())
    news = " ".join(line for line in after.splitlines() if line not in old)
    news = re.sub(r"\s+", " ", scrubbed(news)).strip()
    return f"，页面上说：{short(masking.scrubbed(news), 80)}" if news else ""
