"""What the coordinator and its nodes say to each other, and under which Redis keys."""

import hashlib
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, Field, TypeAdapter

from engine.events import Outcome
from engine.run import ActionKind
from skills.context import Part
from skills.spec import SkillSpec

if TYPE_CHECKING:
    from redis import Redis

FUNCTION = "zhaoban.perform"
"""The only function that a job may name. Its argument is a list of orders."""

DEBUG = "debug:"
"""Among a node's orders to stop, this and a number switch its debug logs on for as many seconds."""

NODE_NAME = r"^[\w-]{1,40}$"
BEAT_SECONDS = 1.0
LEASE_SECONDS = 5.0
MAX_HELLO_BYTES = 32_000_000
MAX_OUTPUT_BYTES = 1_000_000
MAX_FILE_BYTES = 2_000_000_000


class Hello(BaseModel):
    name: str = Field(pattern=NODE_NAME)
    host: str = Field(max_length=255)
    ledger: str = Field(max_length=64)
    session: str = Field(min_length=32, max_length=128)
    """The node's password, for HTTP and for Redis, until it restarts."""
    slots: int = Field(ge=1, le=256)
    employees: list[str] = []
    skills: list[SkillSpec]
    workspace: str = Field("", max_length=4096)
    faults: dict[str, str] = {}
    """What is wrong with its plugins."""


class Welcome(BaseModel):
    id: str
    redis_url: str
    """Without credentials."""


@dataclass(slots=True)
class Order:
    """One action, as a job carries it."""

    id: str
    kind: ActionKind
    skill: str
    version: str
    params: dict[str, Any]
    key: str
    timeout: float
    requester: str
    timezone: str
    claim: bool
    """It has an effect: the coordinator commits a claim, and the node an intent, before it starts."""
    brief: bool
    """It needs settings, which come over HTTP and never through Redis."""


@dataclass(slots=True)
class Progress:
    text: str = ""
    parts: list[Part] = field(default_factory=list)


@dataclass(slots=True)
class Beat:
    holding: list[str]
    running: dict[str, Progress]
    queued: int
    draining: bool = False
    gone: bool = False


@dataclass(slots=True)
class Report:
    """One entry in a node's result stream."""

    outcomes: list[Outcome] = field(default_factory=list)
    returned: list[str] = field(default_factory=list)
    """Handed back unstarted."""
    beat: Beat | None = None


REPORT = TypeAdapter(Report)
OUTCOME = TypeAdapter(Outcome)


@dataclass(frozen=True)
class Keys:
    id: str
    name: str

    @property
    def user(self) -> str:
        return f"zhaoban-{self.id}"

    @property
    def queue(self) -> str:
        return f"{self.name}.{self.id}"

    @property
    def results(self) -> str:
        return f"zhaoban:{self.id}:results"

    @property
    def stops(self) -> str:
        return f"zhaoban:{self.id}:stops"

    @property
    def patterns(self) -> list[str]:
        """All that the node may touch. Its job ids and its workers' names start with its id."""
        queues = [f"rq:queue:{self.queue}", f"rq:queue:{self.queue}:intermediate", f"rq:workers:{self.queue}"]
        return [self.results, self.stops, f"rq:job:{self.id}-*", f"rq:worker:{self.id}-*", "rq:workers", *queues]


def fingerprint(secret: str) -> str:
    """SHA-256, which is also how Redis stores a password."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def connect(url: str, **options: Any) -> "Redis":
    """A client that fails quickly. Its callers know what to repeat."""
    # A node's children use this module too, and have no need of Redis.
    from redis import Redis
    from redis.backoff import NoBackoff
    from redis.retry import Retry

    return Redis.from_url(
        url, protocol=2, retry=Retry(NoBackoff(), 0), socket_connect_timeout=3, socket_timeout=5, **options
    )
