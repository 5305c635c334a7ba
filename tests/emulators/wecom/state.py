"""What the emulated platform remembers, its switches, and the checks that its interfaces share."""

import secrets
import time
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field

MEGABYTE = 1024 * 1024


@dataclass
class Switches:
    """Up to `per_minute`, each stands for something that WeCom's pages leave open."""

    group_send: bool = True
    """Off: only replies reach a group."""
    media_send: bool = True
    """Off: only replies can carry a file."""
    replies_survive_reconnect: bool = False
    replay_offline: bool = False
    quoted_voice: bool = True
    """Off: a quoted memo comes without its transcript."""
    quote_as_source: bool = False
    """On: a quoted bot message comes as its markdown, and not as it was shown."""
    limit_in_progress: bool = False
    """On: with three messages of a person unanswered, the next is not passed on."""
    response_url: bool = False
    group_file_without_sender: bool = False
    refused_task_id_is_spent: bool = False
    stream_seconds: float = 360
    stream_refreshes_count: bool = True
    idle_seconds: float = 90
    subscribes_per_minute: int = 20
    per_minute: int = 30
    click_seconds: float = 5
    trusted_ip: bool = True
    app_members: dict[str, str] | None = None
    """Whom the app may write to, as userid and encrypted id. `None` is everyone."""


@dataclass
class Callback:
    """A frame that the client may answer."""

    kind: str
    chat: str
    userid: str
    connection: object = None
    task_id: str | None = None
    at: float = field(default_factory=time.monotonic)
    answered: bool = False


class Refusal(Exception):
    def __init__(self, code):
        self.code = code


class State:
    def __init__(self):
        self.switches = Switches()
        self.secrets = []
        self.bot_id, self.secret = "aib" + secrets.token_hex(8), self.new_secret()
        self.faults = defaultdict(deque)
        self.calls = Counter()
        self.violations = []
        self.chat_types = {}
        """1 or 2, for each chat in which someone has written to the bot."""
        self.callbacks = {}
        self.media = {}
        self.downloads = {}
        self._uses = defaultdict(list)

    def new_secret(self):
        self.secrets.append(secrets.token_hex(16))
        return self.secrets[-1]

    def require(self, condition, code, what):
        """Refuses a request that breaks the protocol, and keeps a note of it for the test."""
        if not condition:
            self.violations.append(f"{code}: {what}")
            raise Refusal(code)

    def require_text(self, text, most_bytes, what):
        self.require(isinstance(text, str) and text.strip(), 44004, f"{what} is empty")
        self.require(len(text.encode()) <= most_bytes, 40058, f"{what} is over {most_bytes} bytes")

    def next_fault(self, name):
        """Counts a call. Raises if it is to be refused, and otherwise gives `lose`, `stall` or `None`."""
        self.calls[name] += 1
        fault = self.faults[name].popleft() if self.faults[name] else None
        if isinstance(fault, int):
            raise Refusal(fault)
        return fault

    def spend(self, what, code, per_minute, per_hour=1000):
        now, uses = time.monotonic(), self._uses[what]
        if sum(at > now - 60 for at in uses) >= per_minute or sum(at > now - 3600 for at in uses) >= per_hour:
            raise Refusal(code)
        uses.append(now)

    def keep_media(self, owner, kind, name, data):
        limit = {"file": 20, "image": 10, "video": 10, "voice": 2}.get(kind)
        self.require(limit, 40004, f"no media type {kind}")
        self.require(5 <= len(data) <= limit * MEGABYTE, 40006, f"{len(data)} bytes as {kind}")
        self.require_text(name, 256, "the file name")
        self.require(kind != "image" or data.startswith((b"\x89PNG", b"\xff\xd8", b"GIF8")), 40005, "not an image")
        media_id = secrets.token_hex(12)
        self.media[owner, kind, media_id] = name, data
        return media_id
