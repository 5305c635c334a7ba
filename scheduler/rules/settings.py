"""`[rules]` and `[sources.NAME]` in zhaoban.toml."""

import re
from typing import Annotated

from pydantic import BeforeValidator, Field, RootModel

from skills.settings import Secret, Section

SOURCE_NAME = r"^\w[\w.:-]{0,99}$"

_SPAN = re.compile(r"([0-9]+(?:\.[0-9]+)?)\s*(s|m|h|d|秒|分钟|小时|天)?")
_UNITS = {None: 1, "s": 1, "秒": 1, "m": 60, "分钟": 60, "h": 3600, "小时": 3600, "d": 86400, "天": 86400}


def _seconds(written: object) -> float:
    match = _SPAN.fullmatch(str(written).strip())
    if not match:
        raise ValueError("要写成 30s、10m、2h、1d 这样，或者秒数")
    return float(match[1]) * _UNITS[match[2]]


Seconds = Annotated[float, BeforeValidator(_seconds)]


class RulesSettings(Section):
    recording: int = Field(20_000, ge=1)
    """Events that may wait for their commit."""
    backlog: int = Field(200_000, ge=1)
    """Events that may wait to be evaluated."""
    judging: int = Field(8, ge=1)
    """Conditions that may be asking `text.judge` at once."""
    acting: int = Field(128, ge=2)
    """Runs at work at once. One rule gets half of them at most."""


class Source(Section):
    token: Secret | None = None
    secret: Secret | None = None
    """The key of an HMAC-SHA256 of the body."""
    signature_header: str = "X-Signature"
    id: str | None = None
    """With `object` and `time`: a path such as `data.order_no` in a foreign system's JSON, or a sheet's column."""
    object: str | None = None
    time: str | None = None
    folder: str | None = None
    rows: bool = False
    """A sheet in the folder gives an event for each row, instead of one for the file."""
    settle: Seconds = 2
    """How long a file must stay unchanged."""
    dataset: str | None = None
    """The data set whose limits its events inherit."""
    quiet_after: Seconds | None = None

    @property
    def limits(self) -> tuple[str, ...]:
        return (f"dataset:{self.dataset}",) if self.dataset else ()


class Sources(RootModel[dict[Annotated[str, Field(pattern=SOURCE_NAME)], Source]]):
    pass
