"""Sessions, and the one-time links that start them. Only a keyed hash of each secret is stored."""

import hmac
import secrets
import time
from dataclasses import asdict, dataclass
from functools import partial

import sqlalchemy as sa

from bot.console import tables
from engine.access import Access
from engine.plan import Origin
from engine.store import Tx

LINK_SECONDS = 300
SESSION_SECONDS = 12 * 3600

_rows = tables.sessions


@dataclass(frozen=True)
class Session:
    digest: str
    is_link: bool
    person: str | None
    account: str | None
    expires_at: float

    @property
    def origin(self) -> Origin:
        return Origin(person=self.person, account=self.account)


class Sessions:
    """The admin token is the key, so changing it signs everybody out."""

    def __init__(self, access: Access, token: str) -> None:
        self._access = access
        self._key = token.encode()
        self._open: dict[str, Session] = {}

    def _sign(self, purpose: str, value: str) -> str:
        return hmac.new(self._key, f"{purpose}:{value}".encode(errors="replace"), "sha256").hexdigest()

    def csrf(self, session: Session) -> str:
        return self._sign("csrf", session.digest)

    def code_of(self, ticket: str) -> str:
        """The secret in a link. Messages store only its ticket."""
        return self._sign("link", ticket)[:32]

    def load(self, tx: Tx) -> None:
        stored = {row.digest: Session(**row._asdict()) for row in tx.sql.execute(sa.select(_rows))}
        tx.after(partial(self._open.update, stored))

    def _holds(self, session: Session) -> bool:
        return session.expires_at > time.time() and (
            self._access.workspace.person_of(session.account or "") == session.person
        )

    def find(self, secret: str, *, is_link: bool = False) -> Session | None:
        session = self._open.get(self._sign("stored", secret))
        return session if session and session.is_link == is_link and self._holds(session) else None

    def lapsed(self) -> list[Session]:
        return [session for session in self._open.values() if not self._holds(session)]

    def _keep(self, tx: Tx, secret: str, origin: Origin, is_link: bool, seconds: float) -> Session:
        session = Session(self._sign("stored", secret), is_link, origin.person, origin.account, tx.now + seconds)
        tx.sql.execute(sa.insert(_rows), asdict(session))
        tx.after(partial(self._open.update, {session.digest: session}))
        return session

    def issue_link(self, tx: Tx, origin: Origin) -> str:
        """Gives its ticket."""
        ticket = secrets.token_hex(8)
        self._keep(tx, self.code_of(ticket), origin, True, LINK_SECONDS)
        return ticket

    def start(self, tx: Tx, origin: Origin) -> tuple[str, Session]:
        """With the cookie's value."""
        secret = secrets.token_urlsafe(32)
        return secret, self._keep(tx, secret, origin, False, SESSION_SECONDS)

    def end(self, tx: Tx, session: Session) -> bool:
        """False if it had ended already."""
        tx.after(partial(self._open.pop, session.digest, None))
        return bool(tx.sql.execute(sa.delete(_rows).filter_by(digest=session.digest)).rowcount)
