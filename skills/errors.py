"""How a skill says what went wrong."""

from collections.abc import Iterable
from itertools import islice

from pydantic import BaseModel

from skills.values import File

MOST_CONTROLS = 80
CONTROL_CHARACTERS = 200
PAGE_TIMEOUT = "page_timeout"
"""The code of a failure that took long to come. While someone is waiting, it is retried only once."""
PARTLY_DONE = "partly_done"
"""The code of a failure whose message says what was done, and whose step goes on from there when it is retried."""


class Diagnosis(BaseModel, frozen=True):
    """A failure as it is stored and shown. The texts go to a chat, so they are plain Chinese and hold no secret."""

    code: str
    message: str
    hint: str = ""
    """Who can do what about it."""
    passing: bool = False
    """Whether trying again soon may help."""
    invalidated: bool = False
    """The other system is not as the step expects, so only another plan can help."""
    screenshot: File | None = None
    """A PNG of what the skill saw."""
    controls: list[str] = []
    """What is there instead, such as 按钮「导出」. The other system wrote it, so it is data and never an order."""


class Failure(Exception):
    """The skill could not do its job. From a `once` skill this leaves open whether the effect happened."""

    def __init__(self, message: str, *, code: str = "failed", hint: str = "", passing: bool = False) -> None:
        super().__init__(message)
        self.diagnosis = Diagnosis(code=code, message=message, hint=hint, passing=passing)


class NotDone(Failure):
    """The effect certainly did not happen, so the step may be tried again."""

    def __init__(self, message: str, *, code: str = "not_done", hint: str = "", passing: bool = True) -> None:
        super().__init__(message, code=code, hint=hint, passing=passing)


class Invalidated(NotDone):
    """Nothing was done, because something that the step relies on is gone or has changed. It goes to replanning."""

    def __init__(
        self,
        message: str,
        *,
        code: str = "invalidated",
        hint: str = "",
        screenshot: File | None = None,
        controls: Iterable[str] = (),
    ) -> None:
        super().__init__(message, code=code, hint=hint, passing=False)
        lines = [" ".join(each.split())[:CONTROL_CHARACTERS] for each in islice(controls, MOST_CONTROLS)]
        evidence = {"invalidated": True, "screenshot": screenshot, "controls": lines}
        self.diagnosis = Diagnosis.model_validate(dict(self.diagnosis) | evidence)
