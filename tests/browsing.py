"""What the tests in a real browser share. The fixtures `chromium` and `visit` are in conftest.py."""

import shutil

LAPTOP = {"viewport": {"width": 1366, "height": 768}}
PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="

FLAGS = [
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--use-fake-ui-for-media-stream",  # The headless shell opens no microphone otherwise.
    "--disable-gpu",
    "--disable-software-rasterizer",
    # Each new window would start renderers for its address bar. This list replaces Playwright's, hence the rest.
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,SpareRendererForSitePerProcess,"
    "MediaRouter,DialMediaRouteProvider,OptimizationHints,Translate,HttpsUpgrades,PaintHolding",
]


def find_browser():
    """The headless shell opens a page for half the work."""
    return next(filter(None, map(shutil.which, ("chromium-headless-shell", "chromium", "chromium-browser"))), None)


def press(scope, *names, role="button"):
    for name in names:
        scope.get_by_role(role, name=name, exact=True).last.click()
