"""One step's view of a site: opens its pages, waits for them, and finds their controls."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypeVar

from playwright.async_api import Dialog, Download, ElementHandle, Error, Frame, JSHandle, Page, Request, Response

from skills.builtin.browser.chromium import Session
from skills.builtin.browser.gateway import is_listed
from skills.builtin.browser.naming import PRESSED, Control, matching, selector
from skills.builtin.browser.settings import SiteSettings
from skills.errors import PAGE_TIMEOUT, Failure, Invalidated, NotDone

T = TypeVar("T")

POLL_SECONDS = 0.05
QUIET_SECONDS = 0.15
LATE_SECONDS = 3.0
"""How long a page that has loaded may take to draw a control."""
_CLOSING_SECONDS = 3.0
BROKEN, ABANDONED = 0, 1
"""In place of a status: the connection broke, or the page stopped waiting."""
DATA = ("xhr", "fetch")
_CONTENT = ("document", "script", "stylesheet", *DATA)


@cache
def script(name: str) -> str:
    return Path(__file__).with_name(name).read_text("utf-8")


async def polling(seconds: float) -> AsyncIterator[None]:
    """Goes round at least twice, so that a slow first look is never the last."""
    deadline = time.monotonic() + seconds
    yield
    while True:
        await asyncio.sleep(POLL_SECONDS)
        is_last = time.monotonic() > deadline
        yield
        if is_last:
            return


@dataclass
class Found:
    control: Control
    survey: JSHandle
    position: int


class Tab:
    def __init__(self, session: Session, name: str, site: SiteSettings, most_mb: int) -> None:
        self.session = session
        self.name = name
        self.site = site
        self.most_mb = most_mb
        self.requests: dict[Request, int | None] = {}
        """Since the last action, with each one's status: `None` while it is under way."""
        self.alerts: list[str] = []
        self.downloads: list[Download] = []
        self.agrees = False
        """Whether the page's own question, such as 确定吗, is answered with yes."""
        self._answers: dict[Request, Response] = {}
        self._stirred = 0.0
        self._listeners = {
            "request": self._began,
            "response": lambda response: self._answers.update({response.request: response}),
            "requestfinished": self._ended,
            "requestfailed": self._ended,
            "dialog": self._answer,
            "page": lambda page: page.on("download", lambda download: self.downloads.append(download)),
        }

    async def __aenter__(self) -> "Tab":
        self.session.gateway.refused = []
        self.session.context.set_default_timeout(self.site.timeout * 1000)
        for event, listener in self._listeners.items():
            self.session.context.on(event, listener)  # type: ignore[call-overload]
        await self.session.context.new_page()
        return self

    async def __aexit__(self, *_: object) -> None:
        for event, listener in self._listeners.items():
            self.session.context.remove_listener(event, listener)
        # Closing a page in the middle of a navigation may never be answered. Failing all, the browser is closed.
        with suppress(Error, TimeoutError):
            async with asyncio.timeout(_CLOSING_SECONDS):
                for download in self.downloads:
                    await download.cancel()
                for page in self.session.context.pages:
                    if None in self.requests.values():
                        await page.goto("about:blank")
                    await page.close()
        for path in self.session.downloads.iterdir():
            path.unlink(missing_ok=True)

    @property
    def page(self) -> Page:
        """The newest window, since a click may open one."""
        if not self.session.context.pages:
            raise NotDone(f"{self.name}的页面自己关掉了。", code="page_closed")
        return self.session.context.pages[-1]

    @property
    def frames(self) -> list[Frame]:
        return [frame for frame in self.page.frames if frame.url and not frame.url.startswith("chrome-error:")]

    @property
    def is_busy(self) -> bool:
        return None in self.requests.values() or time.monotonic() - self._stirred < QUIET_SECONDS

    def _began(self, request: Request) -> None:
        if request.resource_type in _CONTENT and not any(part in request.url for part in self.site.background):
            self.requests[request], self._stirred = None, time.monotonic()

    def _ended(self, request: Request) -> None:
        if request in self.requests:
            answer = self._answers.get(request)
            # Chromium aborts a request that turns into a download, or that the page no longer wants.
            is_whole = not request.failure or "ERR_ABORTED" in request.failure
            self.requests[request] = (answer.status if answer else ABANDONED) if is_whole else BROKEN
            self._stirred = time.monotonic()

    async def _answer(self, dialog: Dialog) -> None:
        self.alerts += [dialog.message] if dialog.type == "alert" else []
        with suppress(Error):
            await (dialog.accept() if self.agrees or dialog.type == "beforeunload" else dialog.dismiss())

    def mark(self) -> None:
        """An action is about to begin."""
        self.requests, self._answers, self.alerts, self._stirred = {}, {}, [], time.monotonic()
        self.session.gateway.count_afresh()

    async def soon(self, work: Awaitable[T]) -> T:
        """A page whose script never ends answers nothing, and Playwright would wait for ever."""
        return await asyncio.wait_for(work, max(self.site.timeout, 10))

    def briefly(self) -> AsyncIterator[None]:
        return polling(min(LATE_SECONDS, self.site.timeout))

    def too_slow(self) -> Failure:
        hint = "请看看这个网站现在能不能打开；如果它本来就慢，请管理员调大它的 timeout。"
        return NotDone(f"{self.name}的页面 {self.site.timeout:g} 秒还没有加载完。", code=PAGE_TIMEOUT, hint=hint)

    def check_size(self, size: int = 0) -> None:
        stated = (answer.headers.get("content-length", "") for answer in self._answers.values())
        largest = max([size, *(int(each) for each in stated if each.isdecimal())])
        if self.session.gateway.is_flooded or largest > self.most_mb * 2**20:
            message = f"{self.name}的页面或文件超过了 {self.most_mb} MB 的上限。"
            hint = "请缩小范围再试，或请管理员调大 [browser] 的 max_mb。"
            raise NotDone(message, code="too_large", hint=hint, passing=False)

    def is_listed(self, request: Request) -> bool:
        return is_listed(request.url, [self.site.url, *self.site.hosts])

    def check_answers(self, *, data_too: bool) -> None:
        """Raises if the site failed to give a page or, with `data_too`, what the page asked it for."""
        for request, status in self.requests.items():
            is_listed_host = self.is_listed(request)
            is_page = request.resource_type == "document" and (is_listed_host or _is_main(request))
            is_data = data_too and request.resource_type in DATA and is_listed_host
            if (is_page or is_data) and status is not None and not BROKEN < status < 400:
                raise self._unanswered(request, status, is_listed_host)
            if is_data and status == ABANDONED and request is next(reversed(self.requests)):
                raise NotDone(f"{self.name}的页面没有等到它要的数据。", code=PAGE_TIMEOUT)

    def _unanswered(self, request: Request, status: int, is_listed_host: bool) -> Failure:
        error, refused = request.failure or "", self.session.gateway.refused
        if status in (404, 410):
            return Invalidated(f"{self.name}里没有这个页面了（HTTP {status}）。", code="missing_page")
        if status:
            self.session.is_logged_in &= status != 401
            passing = status >= 500 or status in (401, 429)
            return NotDone(f"{self.name}返回了错误（HTTP {status}）。", code="http_status", passing=passing)
        if "TOO_MANY_REDIRECTS" in error:
            return NotDone(f"{self.name}的页面一直在跳转，打不开。", code="redirect_loop", passing=False)
        if not is_listed_host or any(f"//{place.rpartition(':')[0]}" in request.url for place in refused):
            message = f"{self.name}的页面要去{' ' + refused[-1] if refused else '别处'}，设置里没有这个地址，我没有去。"
            hint = "如果这是正常的，请管理员把它写进这个网站的 hosts。"
            return NotDone(message, code="forbidden_address", hint=hint, passing=False)
        if "CERT" in error:
            hint = "请管理员把它的根证书装到节点上。"
            return NotDone(f"{self.name}的证书不可信（{error}）。", code="certificate", hint=hint, passing=False)
        cause = "" if "SOCKS" in error else f"（{error}）"
        return NotDone(f"连不上{self.name}{cause}。", code="unreachable", hint="请看看这个网站现在能不能打开。")

    async def open(self, url: str) -> None:
        if "#" in url:
            # Or else the page would stay as it is, with what was typed into it.
            await self.page.goto("about:blank")
        self.mark()
        try:
            await self.page.goto(url, wait_until="commit")
        except Error:
            await self.settle(QUIET_SECONDS * 2)
            self.check_answers(data_too=False)
            raise self.too_slow() from None
        await self.settle()

    async def settle(self, seconds: float | None = None) -> None:
        """Waits for what the last action set off. With `seconds`, it is no fault if that is not over."""
        async for _ in polling(seconds or self.site.timeout):
            self.check_size()
            if not self.is_busy and await self._has_caught_up():
                return
        if seconds is None and None in self.requests.values():
            raise self.too_slow()

    async def _has_caught_up(self) -> bool:
        """On a slow node, a page that has asked for nothing may only have had no turn yet."""
        for frame in self.frames:
            with suppress(Error):  # The frame is on its way to another page.
                await self.soon(frame.evaluate("new Promise(done => setTimeout(done))"))
        return not self.is_busy

    async def survey(self, css: str | None = None) -> list[Found]:
        found = []
        for frame in self.frames:
            try:
                if not await self.is_shown(frame):
                    continue
                survey = await self.soon(frame.evaluate_handle(script("controls.js"), css))
                controls = await self.soon(survey.evaluate("all => all.controls"))
            except Error as error:
                if "not a valid selector" in error.message:
                    raise Invalidated(f"css={css} 的写法不对。", code="bad_selector") from None
                continue  # The frame is on its way to another page.
            found += [Found(Control(**each), survey, at) for at, each in enumerate(controls)]
        return found

    async def is_shown(self, frame: Frame) -> bool:
        """A back office keeps the tabs that are not in front as hidden frames."""
        return not frame.parent_frame or await self.soon((await self.soon(frame.frame_element())).is_visible())

    async def look(self, name: str, kinds: Collection[str], row: str | None = None) -> list[Found]:
        every = await self.survey(selector(name))
        return [every[at] for at in matching(name, [each.control for each in every], kinds, row)]

    async def find(self, name: str, kinds: Collection[str] = PRESSED, row: str | None = None) -> Found:
        async for _ in self.briefly():
            if found := await self.look(name, kinds, row):
                return only(name, found)
        where = f"「{row}」那一行" if row else "页面上"
        hint = "页面可能改版了，请对照截图改一下名字。"
        raise Invalidated(f"{self.name}的{where}找不到「{shown(name)}」。", code="missing_element", hint=hint)

    async def element(self, found: Found, member: int = 0) -> ElementHandle:
        """`member` picks one of a group of radio buttons."""
        handle = found.survey.evaluate_handle("(all, [at, n]) => all.groups[at][n]", [found.position, member])
        element = (await self.soon(handle)).as_element()
        assert element
        return element

    async def ready(self, found: Found) -> ElementHandle:
        """Makes sure that a click would land, without clicking."""
        element = await self.element(found)
        try:
            await element.click(trial=True, timeout=10_000)
        except Error:
            message = f"{self.name}的{found.control.spelled()} 点不了，它不可用或者被挡住了。"
            raise Invalidated(message, code="blocked_element") from None
        return element

    async def press(self, element: ElementHandle, *, agree: bool) -> None:
        self.mark()
        self.agrees = agree
        await element.click(no_wait_after=True)
        self._stirred = time.monotonic()

    async def text(self) -> str:
        """All that the page shows or has just said."""
        texts = list(self.alerts)
        for frame in self.frames:
            with suppress(Error):
                if await self.is_shown(frame):
                    texts.append(await self.soon(frame.evaluate("document.body?.innerText ?? ''")))
        return "\n".join(texts)


def shown(name: str) -> str:
    return name if selector(name) else name.partition("|")[0]


def only(name: str, found: list[Found]) -> Found:
    if len(found) > 1:
        hint = "请说得更具体一些：指明是哪一行，或者用 css= 来写。"
        message = f"页面上有 {len(found)} 个「{shown(name)}」，不知道是哪一个。"
        raise Invalidated(message, code="ambiguous_element", hint=hint)
    return found[0]


def _is_main(request: Request) -> bool:
    try:
        return request.frame.parent_frame is None
    except Error:
        return True  # A new window, whose frame does not exist yet.
