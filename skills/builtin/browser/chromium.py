"""Finds and starts the system's browser, and keeps it warm between steps."""

import asyncio
import os
import shutil
import tempfile
import threading
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypeVar

from playwright.async_api import Browser, BrowserContext, Error, async_playwright

from skills.builtin.browser.gateway import Gateway
from skills.builtin.browser.settings import BrowserSettings, SiteSettings
from skills.errors import NotDone
from skills.settings import scrubbed

T = TypeVar("T")

IDLE_SECONDS = 60.0
_PROGRAMS = (
    "chromium-headless-shell",  # Without a window's machinery, a page costs half as much.
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "microsoft-edge",
    "microsoft-edge-stable",
    "chrome",
    "msedge",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Microsoft Edge.app/Contents/MacOS/Microsoft Edge",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
)
_UNWANTED = (
    # Each step's window would start renderers for its address bar, which doubles what the step costs.
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,SpareRendererForSitePerProcess,"
    # This list replaces Playwright's own, hence the rest.
    "AvoidUnnecessaryBeforeUnloadCheckSync,DestroyProfileOnBrowserClose,HttpsUpgrades,HttpsFirstBalancedModeAutoEnable,"
    "LensOverlay,MediaRouter,PaintHolding,ThirdPartyStoragePartitioning,OptimizationHints,NetworkTimeServiceQuerying,"
    "AimEnabled,PreconnectToSearch,msForceBrowserSignIn,msEdgeUpdateLaunchServicesPreferredVersion"
)
# Playwright adds --disable-background-networking, --disable-component-update and --disable-sync itself.
_ARGUMENTS = (
    f"--disable-features={_UNWANTED}",
    "--disable-gpu",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
)


def find_program(path: str | None = None) -> str | None:
    return next(filter(None, map(shutil.which, [path] if path else _PROGRAMS)), None)


@dataclass
class Session:
    """One site's cookies and its way out."""

    context: BrowserContext
    gateway: Gateway
    downloads: Path
    is_logged_in: bool = False


class Chromium:
    """Lives on a thread of its own, since its loop must outlast a step and other skills start loops too."""

    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._turn = asyncio.Lock()
        self._open = AsyncExitStack()
        self._browser: Browser | None = None
        self._settings = ""
        self._sessions: dict[str, Session] = {}
        self._idle: asyncio.Task[None] | None = None
        threading.Thread(target=self._loop.run_forever, name="chromium", daemon=True).start()

    def run(self, settings: BrowserSettings, site: SiteSettings, work: Callable[[Session], Awaitable[T]]) -> T:
        return asyncio.run_coroutine_threadsafe(self._run(settings, site, work), self._loop).result()

    def close(self) -> None:
        asyncio.run_coroutine_threadsafe(self._close_after(0), self._loop).result()

    async def _run(self, settings: BrowserSettings, site: SiteSettings, work: Callable[[Session], Awaitable[T]]) -> T:
        async with self._turn:
            if self._idle:
                self._idle.cancel()
            try:
                return await work(await self._session(settings, site))
            finally:
                if any(session.context.pages for session in self._sessions.values()):
                    await self._close()  # A page that would not close must not meet the next step.
                self._idle = asyncio.create_task(self._close_after(IDLE_SECONDS))

    async def _close_after(self, seconds: float) -> None:
        await asyncio.sleep(seconds)
        async with self._turn:
            await self._close()

    async def _close(self) -> None:
        self._browser, self._sessions = None, {}
        with suppress(Error):
            await self._open.aclose()

    async def _session(self, settings: BrowserSettings, site: SiteSettings) -> Session:
        shared = settings.model_dump_json()
        key = site.model_dump_json(include={"url", "username", "password", "hosts"})
        try:
            if not self._browser or not self._browser.is_connected() or shared != self._settings:
                await self._close()
                self._browser, self._settings = await self._start(settings), shared
            if key not in self._sessions:
                gateway = Gateway([site.url, *site.hosts], settings.max_mb * 2**20)
                proxy = await gateway.open()
                self._open.callback(gateway.close)
                context = await self._browser.new_context(
                    proxy={"server": proxy, "bypass": "<-loopback>"},
                    locale="zh-CN",
                    viewport={"width": 1440, "height": 900},
                    service_workers="block",
                )
                self._sessions[key] = Session(context, gateway, self._downloads)
        except Error as error:
            hint = "请管理员检查 [browser] 的 path。"
            if "sandbox" in error.message.replace("--no-sandbox", "").lower():
                hint = (
                    "这台机器上用不了浏览器的沙箱。请管理员安装 chromium-sandbox，或在 [browser] 里写 sandbox = false。"
                )
            raise NotDone("浏览器启动不了。", code="no_browser", hint=hint) from None
        return self._sessions[key]

    async def _start(self, settings: BrowserSettings) -> Browser:
        program = find_program(settings.path)
        if program is None:
            hint = "请管理员安装 Chromium、Chrome 或 Edge，或在 [browser] 里用 path 写明它的位置。"
            raise NotDone("这个节点上找不到浏览器。", code="no_browser", hint=hint)
        self._downloads = Path(self._open.enter_context(tempfile.TemporaryDirectory(prefix="zhaoban-downloads-")))
        playwright = await self._open.enter_async_context(async_playwright())
        browser = await playwright.chromium.launch(
            executable_path=program,
            args=_ARGUMENTS,
            # Chromium's sandbox refuses to run as root.
            chromium_sandbox=settings.sandbox and os.geteuid() != 0,
            downloads_path=self._downloads,
            env={name: value for name, value in os.environ.items() if scrubbed(value) == value},
            timeout=60_000,
        )
        self._open.push_async_callback(browser.close)
        return browser


@cache
def chromium() -> Chromium:
    return Chromium()
