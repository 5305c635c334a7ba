"""The private-address rule: only a host and port that the workspace names may be inside the company's network."""

from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from yarl import URL

_GLOBAL_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
_PROTOCOL_USE = ip_network("192.0.0.0/24")


def is_public(address: str) -> bool:
    """Whether an IP address is on the open internet. An IPv6 address that wraps an IPv4 one counts as that one."""
    try:
        ip = ip_address(address)
    except ValueError:
        return False
    if isinstance(ip, IPv6Address):
        inner = IPv4Address(ip.packed[-4:]) if ip in _NAT64 else ip.ipv4_mapped or ip.sixtofour
        return is_public(str(inner)) if inner else ip in _GLOBAL_UNICAST and ip.is_global
    return ip.is_global and not ip.is_multicast and ip not in _PROTOCOL_USE


def places(written: str) -> set[tuple[str, int]]:
    """The host and port of a URL or of `host:port`. A bare host stands for ports 80 and 443."""
    try:
        urls = [URL(written)] if "://" in written else [URL(f"{scheme}://{written}") for scheme in ("http", "https")]
        return {(url.raw_host.rstrip("."), url.port) for url in urls if url.raw_host and url.port}
    except ValueError:
        return set()


def is_named(url: str, named: Iterable[str]) -> bool:
    return any(places(url) & places(each) for each in named)


def may_reach(url: str, addresses: Iterable[str], named: Iterable[str]) -> bool:
    """`addresses` are what the URL's host resolves to; `named` are the workspace's URLs or `host:port`s."""
    return is_named(url, named) or all(map(is_public, addresses))
