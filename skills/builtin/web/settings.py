from typing import Annotated

from pydantic import AfterValidator, Field
from pydantic_core import PydanticCustomError

from skills.builtin.web.addresses import places
from skills.settings import Section

MAX_SECONDS = 300


def _place(text: str) -> str:
    if "${" not in text and not places(text):
        raise PydanticCustomError("place", "要写成 wiki.example.com 或 10.0.0.8:8080 这样")
    return text


class WebSettings(Section):
    """`[web]` in zhaoban.toml."""

    allow: list[Annotated[str, AfterValidator(_place)]] = []
    """Hosts and ports inside the company's network that may be read, beside those of the feeds."""
    timeout: float = Field(15, gt=0, le=MAX_SECONDS)
    """Seconds for one page, with its redirects."""
    max_mb: float = Field(5, gt=0, le=50)
