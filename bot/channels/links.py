"""Which web addresses in a text may work as links: those that lead where they appear to."""

import re
from collections.abc import Iterator
from urllib.parse import quote

_HAN = "\u4e00-\u9fff"
_SAFE = r"[a-z0-9._~:/?#@!$&'*+,;=%|-]"
_ADDRESS = re.compile(
    rf"""
    (?: (?<![a-z]) https?:// | (?<![a-z0-9.@/-]) www\. )
    (?! [^\s/?\#，。@]*+ @ )  # In bank.example@other.example, the host is the second.
    (?> [a-z0-9-]+ (?: \.[a-z0-9-]+ )* (?: :[0-9]+ )? )
    (?! \.?(?u:[^\W{_HAN}]) | :// )  # A host that goes on in look-alike letters.
    (?:
        (?= [/?\#] )
        # Chinese runs on without a space, so it belongs to the address only where a new piece of that begins.
        (?: {_SAFE} | \({_SAFE}*+\) | \[{_SAFE}*+\] | (?<=[/=\#_+-]) [{_HAN}]++ )+
        (?<! [.,;:!?'*] )
    )?
    """,
    re.ASCII | re.IGNORECASE | re.VERBOSE,
)
_REORDERING = re.compile("[\u202a-\u202e\u2066-\u2069]")


def split(text: str) -> Iterator[tuple[str, str]]:
    """Each stretch of words with the address that follows it, which after the last is empty."""
    start = 0
    # Text that is shown backwards can make one address look like another.
    for match in () if _REORDERING.search(text) else _ADDRESS.finditer(text):
        # As %40, an @ means the same to a site and is no mention.
        yield text[start : match.start()], match[0].replace("@", "%40")
        start = match.end()
    yield text[start:], ""


def target(address: str) -> str:
    """With nothing left that markdown would read."""
    whole = f"http://{address}" if address[:4].lower() == "www." else address
    return quote(whole, safe=":/?#!$&'+,;=%")
