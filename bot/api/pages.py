"""The files of the chat page and of the console."""

from pathlib import Path

from aiohttp import web

_BOT = Path(__file__).parent.parent
_FILE = r"{name:(?:\w+/)*\w[\w.-]*\.(?:css|js|svg)}"
_POLICY = (
    "default-src 'self'; img-src 'self' blob: data:; object-src 'none'; base-uri 'none'; form-action 'self';"
    " frame-ancestors 'none'"
)
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


async def page(request: web.Request) -> web.StreamResponse:
    folder = _BOT / ("console/page" if request.path.startswith("/console") else "page")
    path = folder / request.match_info.get("name", "index.html")
    headers = {
        "Content-Type": f"{_TYPES[path.suffix]}; charset=utf-8",
        "Content-Security-Policy": _POLICY,
        "Referrer-Policy": "no-referrer",
        "Cache-Control": "no-cache",
    }
    return web.FileResponse(path, headers=headers)


def routes() -> list[web.RouteDef]:
    return [web.get(path, page) for path in ("/", f"/page/{_FILE}", "/console", "/console/", f"/console/{_FILE}")]
