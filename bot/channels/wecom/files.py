"""Files in a form that WeCom takes, and the files that people send."""

import asyncio
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

import aiohttp
from yarl import URL

from bot.channels import parcels
from bot.channels.base import MAX_ATTACHMENT_BYTES, Unavailable
from bot.channels.parcels import Parcel
from bot.channels.wecom import crypto
from skills.proxy import proxy_for
from skills.values import File

LIMIT_BYTES = 20_000_000
RETRY_SECONDS = 0.5

_LEAST_BYTES = 6
_NAME_BYTES = 256
_IMAGE_BYTES = 10_000_000
_IMAGE_STARTS = (b"\x89PNG", b"\xff\xd8\xff")
_DOWNLOAD_TRIES = 3
_DOWNLOAD_TIMEOUT = aiohttp.ClientTimeout(total=300, connect=10, sock_read=30)


def prepare(file: File, path: Path) -> Parcel | str | None:
    """As `parcels.pack`, and blocks like it."""
    parcel = parcels.zipped(file, path) if file.size < _LEAST_BYTES else parcels.pack(file, path, LIMIT_BYTES)
    if isinstance(parcel, Parcel):
        # The end of a name holds its type and its volume's number.
        return Parcel(parcel.name.encode()[-_NAME_BYTES:].decode(errors="ignore"), parcel.content)
    return parcel


def kind(parcel: Parcel) -> str:
    named_so = PurePosixPath(parcel.name).suffix.lower() in (".png", ".jpg")
    is_image = named_so and parcel.content.startswith(_IMAGE_STARTS) and len(parcel.content) <= _IMAGE_BYTES
    return "image" if is_image else "file"


async def download(session: aiohttp.ClientSession, url: str, aes_key: str) -> tuple[str, bytes]:
    for attempt in range(_DOWNLOAD_TRIES):
        await asyncio.sleep(attempt * RETRY_SECONDS)
        try:
            name, sealed = await _fetch(session, URL(url, encoded=True))
            return name, await asyncio.to_thread(crypto.decrypt, aes_key, sealed)
        except (aiohttp.ClientError, OSError, ValueError):
            continue
    raise Unavailable("这个文件没能从企业微信取下来，请再发一次。")


async def read_whole(response: aiohttp.ClientResponse) -> bytes:
    content = bytearray()
    async for chunk in response.content.iter_any():
        content += chunk
        if max(len(content), response.content_length or 0) > MAX_ATTACHMENT_BYTES:
            raise Unavailable(f"文件不能超过 {MAX_ATTACHMENT_BYTES // 10**6} MB。")
    return bytes(content)


async def _fetch(session: aiohttp.ClientSession, url: URL) -> tuple[str, bytes]:
    async with session.get(url, proxy=proxy_for(url), timeout=_DOWNLOAD_TIMEOUT) as response:
        if 400 <= response.status < 500:
            raise Unavailable("企业微信只把文件给我留 5 分钟，这个已经取不到了，请再发一次。")
        response.raise_for_status()
        written = response.content_disposition.filename if response.content_disposition else None
        name = PurePosixPath(unquote(written or "").replace("\\", "/")).name
        return "".join(filter(str.isprintable, name))[-200:] or "文件", await read_whole(response)
