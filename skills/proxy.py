"""Which proxy, if any, the environment names for an address. Loopback never has one."""

import ipaddress
from urllib.request import getproxies_environment, proxy_bypass_environment  # type: ignore[attr-defined]

from yarl import URL


def proxy_for(url: URL) -> str | None:
    host = url.host or ""
    try:
        local = ipaddress.ip_address(host).is_loopback
    except ValueError:
        local = host == "localhost"
    if local or proxy_bypass_environment(host):
        return None
    proxy = getproxies_environment().get("https" if url.scheme in ("https", "wss") else "http")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy
