"""The address that phones and nodes reach, and where the coordinator must listen for it."""

import ipaddress
import re
import socket
import unicodedata
from urllib.parse import urlsplit

import psutil

from zhaoban.errors import StartError

DEFAULT_PORT = 8700
EVERYWHERE = ("0.0.0.0", "::")
URL_FIX = "地址要写成 http://192.168.1.5:8700 或 https://bot.example.com 这样，后面不带路径。"

_URL = re.compile(r"https?://([a-z0-9]([a-z0-9._-]*[a-z0-9])?|\[[0-9a-f:.]+\])(:[1-9][0-9]*)?")


def is_loopback(host: str | None) -> bool:
    try:
        return ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return host == "localhost"


def own_address() -> str | None:
    """A guess, since a machine can be on several networks."""
    running = [name for name, card in psutil.net_if_stats().items() if card.isup]
    cards = (each for name, addresses in psutil.net_if_addrs().items() if name in running for each in addresses)
    found = (ipaddress.ip_address(card.address) for card in cards if card.family == socket.AF_INET)
    return next((str(each) for each in found if not each.is_loopback and not each.is_link_local), None)


def http_url(host: str, port: int) -> str:
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"


def public_url(typed: str, port: int = DEFAULT_PORT) -> str | None:
    """None if it is no address. A bare name or number is this machine itself, at `port`."""
    text = unicodedata.normalize("NFKC", typed).replace("。", ".").strip().rstrip("/").lower()
    url = text if "://" in text else f"http://{text}"
    try:
        parts = urlsplit(url)
        if not _URL.fullmatch(url) or parts.hostname in EVERYWHERE:
            return None
        return f"{url}:{port}" if parts.port is None and "://" not in text else url
    except ValueError:
        return None


def direct_port(url: str) -> int | None:
    """The coordinator's port in it. None if a reverse proxy stands in front, as it does for HTTPS and port 80."""
    parts = urlsplit(url)
    return parts.port if parts.scheme == "http" and parts.port != 80 else None


def server_section(typed: str | None, host: str | None, port: int | None) -> dict[str, str | int]:
    """`[server]`. It leaves loopback only for an address that cannot work otherwise."""
    url = public_url(typed, port or DEFAULT_PORT) if typed else None
    if typed and not url:
        raise StartError(URL_FIX)
    if host and not re.fullmatch(r"[A-Za-z0-9.-]+|[0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:.]*", host):
        raise StartError("--host 只写要监听的 IP 地址，比如 0.0.0.0，不带 http:// 和端口。")
    if url and (own_port := direct_port(url)):
        name = urlsplit(url).hostname or ""
        host, port = host or (name if is_loopback(name) else "::" if ":" in name else "0.0.0.0"), port or own_port
    if not (url or host or port):
        return {}
    return {**({"url": url} if url else {}), "host": host or "127.0.0.1", "port": port or DEFAULT_PORT}


def mismatch(url: str, host: str, port: int) -> str | None:
    """Why `url` cannot lead to a coordinator that listens so."""
    named = direct_port(url)
    if named and is_loopback(host) and not is_loopback(urlsplit(url).hostname):
        return f'照办只监听本机（{host}），别的设备连不上。请在 [server] 里写 host = "0.0.0.0"。'
    if named and named != port:
        return f"地址里的端口是 {named}，照办监听的却是 {port}。请让 [server] 的 url 和 port 一致。"
    return None
