"""What the emulated platform remembers, its switches, and the checks that its endpoints share."""

import json
import secrets
import time
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field

from aiohttp import web

PUBLIC_TEMPLATE = "1366a1eb-bc54-4859-ac88-517c56a9acb1.schema"
MEGABYTE = 1024 * 1024
BOT = "$:LWCP_v1:$bot"
SCOPES = {"qyapi_base", "qyapi_robot_sendmsg", "Card.Instance.Write"}
CONTACTS_SCOPES = {"qyapi_get_department_list", "qyapi_get_department_member", "fieldEmail"}


@dataclass
class Switches:
    scopes: set[str] = field(default_factory=lambda: SCOPES | CONTACTS_SCOPES)
    templates: set[str] = field(default_factory=lambda: {PUBLIC_TEMPLATE})
    token_seconds: float = 7200
    webhook_seconds: float = 90 * 60
    calls_per_second: int = 20
    cards_delivered: bool = True
    """Off: a card is created, and its inner `success` is false."""
    used_up: set[str] = field(default_factory=set)
    """Allowances. Without `messages`, messages arrive without their content; without `calls`, calls are refused."""
    sees_everyone: bool = True
    unknown_chats: set[str] = field(default_factory=set)
    throttled_staff: set[str] = field(default_factory=set)

    # What DingTalk's documents leave open, or contradict themselves on

    ping_seconds: float | None = None
    """For sockets opened from now on."""
    redelivers: bool = False
    """On: each message comes twice, in different frames."""
    most_sockets: int | None = None
    webhook_lapses_after: float | None = None
    """Seconds, whatever expiry the message gave."""
    webhook_pool: str = "messages"
    webhook_per_minute: int | None = None
    throttle_status: int = 403
    image_bytes: int = 20 * MEGABYTE
    file_bytes: int = 20 * MEGABYTE
    takes_text_files: bool = False
    renders_tables: bool = True
    download_code_seconds: float = 3600
    quoted_text_key: str = "text"
    """Or `content`."""
    quoted_voice: str = "recognition"
    """A code and any transcript. `code`: never a transcript. `unknown`: as `unknownMsgType`, without a code."""
    quoted_file: str = "code"
    """Or `unknown`."""
    quoted_markdown: str = "source"
    """How the bot's own text comes back. `tree`: as a card's elements. `nothing`: as a card without content."""
    public_template_clicks: bool = True
    link_buttons_mention: bool = True
    """Off: in a group the bot does not hear such a button."""


@dataclass(frozen=True)
class Fault:
    kind: str
    """`answer` refuses the call. `lose` and `stall` carry it out, then cut the line or say nothing."""
    status: int = 200
    body: dict | str = ""


class State:
    def __init__(self):
        self.url = ""
        self.client_id = "ding" + secrets.token_hex(8)
        self.client_secret = secrets.token_urlsafe(32)
        self.switches = Switches()
        self.faults = defaultdict(deque)
        self.calls = Counter()
        self.violations = []
        self.secrets = [self.client_secret]
        self.token, self.token_expires = None, 0
        self.webhooks = {}
        self.media = {}
        self.downloads = {}
        self.cards = {}
        self.throttled = 0
        self.open_callbacks = Counter()
        self.chats = defaultdict(list)

    def new_secret(self):
        self.secrets.append(secrets.token_hex(16))
        return self.secrets[-1]

    def is_live(self, token):
        return token is not None and token == self.token and time.monotonic() < self.token_expires

    def download_code(self, content):
        code = secrets.token_urlsafe(24)
        self.downloads[code] = content, time.monotonic() + self.switches.download_code_seconds
        return code

    def require(self, condition, code, what):
        """Refuses a request that breaks the protocol, and keeps a note of it for the test."""
        if not condition:
            self.violations.append(f"{code}: {what}")
            raise oapi_error(code, what) if isinstance(code, int) else api_error(code, what)

    def require_strings(self, body, names, code="MissingParameter"):
        for name in names:
            present = isinstance(body, dict) and isinstance(body.get(name), str) and body[name]
            self.require(present, code, f"{name} must be a string with content")

    def json_object(self, text, code, what):
        try:
            value = json.loads(text)
        except (TypeError, ValueError):
            value = None
        self.require(isinstance(value, dict), code, f"{what} must be a JSON object, written as a string")
        return value

    async def body_of(self, request, code="InvalidParameter"):
        self.require(request.content_type == "application/json", code, "the content type must be JSON")
        return self.json_object(await request.text(), code, "the body")


class Answer(Exception):
    """Ends a call with this response."""

    def __init__(self, status, body):
        self.response = (
            web.json_response(body, status=status) if isinstance(body, dict) else web.Response(text=body, status=status)
        )


def api_error(code, message="", status=400, **more):
    return Answer(status, {"code": code, "message": message, "requestid": secrets.token_hex(8), **more})


def oapi_error(code, message=""):
    return Answer(200, {"errcode": code, "errmsg": message})
