"""How a skill says what went wrong."""

from pydantic import BaseModel


class Diagnosis(BaseModel, frozen=True):
    """A failure as it is stored and shown. The texts go to a chat, so they are plain Chinese and hold no secret."""

    code: str
    message: str
    hint: str = ""
    """Who can do what about it."""
    passing: bool = False
    """Whether trying again soon may help."""


class Failure(Exception):
    """The skill could not do its job. From a `once` skill this leaves open whether the effect happened."""

    def __init__(self, message: str, *, code: str = "failed", hint: str = "", passing: bool = False) -> None:
        super().__init__(message)
        self.diagnosis = Diagnosis(code=code, message=message, hint=hint, passing=passing)


class NotDone(Failure):
    """The effect certainly did not happen, so the step may be tried again."""

    def __init__(self, message: str, *, code: str = "not_done", hint: str = "", passing: bool = True) -> None:
        super().__init__(message, code=code, hint=hint, passing=passing)
