"""From a file's bytes to its text."""

from charset_normalizer import from_bytes


def decoded(content: bytes) -> str | None:
    """Notepad, Excel and back ends save UTF-8, UTF-16 or GBK. None if it is none of them."""
    match = from_bytes(content, cp_isolation=["utf_8", "utf_16", "gb18030"], threshold=1.0).best()
    return None if match is None else str(match)
