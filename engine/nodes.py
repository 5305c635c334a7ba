"""The nodes: who may join, what each can do, and which are alive."""

import secrets
from dataclasses import dataclass, field
from typing import Literal

import sqlalchemy as sa
from pydantic import BaseModel

from engine import tables
from engine.catalog import Catalog
from engine.plan import Refused
from engine.protocol import LEASE_SECONDS, Hello, Keys, fingerprint
from engine.store import Tx
from skills.schemas import validator_of
from skills.spec import SkillSpec
from skills.workspace import Workspace

Standing = Literal["away", "present", "missed"]
"""What the admins know of a node: `away` has never come or has left in good order, and `missed` was reported lost."""


class Node(BaseModel):
    name: str
    token: str | None = None
    """The fingerprint of its join token."""
    session: str | None = None
    """The fingerprint of its password."""
    id: str = ""
    """Follows from its name and its ledger, so a node that has lost its ledger cannot speak for the old one."""
    host: str = ""
    workspace: str = ""
    slots: int = 0
    employees: list[str] = []
    """Empty if it serves them all."""
    skills: list[SkillSpec] = []
    standing: Standing = "away"

    @property
    def keys(self) -> Keys:
        return Keys(self.id, self.name)


@dataclass
class Presence:
    seen_at: float
    """On the monotonic clock."""
    state: Literal["expected", "online", "draining", "lost"] = "expected"
    versions: dict[str, str] = field(default_factory=dict)
    """Of the skills that it is offered work for."""

    @property
    def lease(self) -> float:
        """After a restart or a takeover, a node first has to find the coordinator again."""
        return 2 * LEASE_SECONDS if self.state == "expected" else LEASE_SECONDS


class Roster:
    def __init__(self, workspace: Workspace, catalog: Catalog) -> None:
        self._workspace = workspace
        self._catalog = catalog
        self.nodes: dict[str, Node] = {}
        """By name. Replaced, never changed, so that other threads can read it."""
        self.presence: dict[str, Presence] = {}
        """By id. It is not stored: after a restart every lease starts afresh."""
        self.online: list[Node] = []
        self.home: tuple[str, str] | None = None
        """The coordinator's host and workspace."""

    def load(self, tx: Tx, clock: float) -> None:
        stored = (Node.model_validate_json(body) for body in tx.sql.scalars(sa.select(tables.nodes.c.body)))
        self._replace({node.name: node for node in stored}, clock)

    def _replace(self, nodes: dict[str, Node], clock: float) -> None:
        self.nodes = nodes
        joined = [node for node in nodes.values() if node.id]
        self.presence = {node.id: self.presence.get(node.id) or Presence(clock) for node in joined}
        for node in joined:
            self.presence[node.id].versions = {
                each.name: each.version for each in node.skills if self._serves(node, each)
            }
        self.refresh()

    def _serves(self, node: Node, spec: SkillSpec) -> bool:
        """A skill that is no employee's is everyone's."""
        owners = [name for name, employee in self._workspace.employees.items() if employee.has(spec.name)]
        return not node.employees or not owners or any(name in node.employees for name in owners)

    def refresh(self) -> None:
        """After a node's presence has changed."""
        joined = [node for node in self.nodes.values() if node.id]
        self.online = [node for node in joined if self.presence[node.id].state == "online"]
        # A stopped node of the coordinator's own workspace will not come back with a plugin that has been removed.
        elsewhere = (node for node in joined if (node.host, node.workspace) != self.home)
        self._catalog.learn(
            (spec for node in self.online for spec in node.skills), (spec for node in elsewhere for spec in node.skills)
        )

    def _save(self, tx: Tx, node: Node, clock: float) -> None:
        if node != self.nodes.get(node.name):
            tx.put(tables.nodes, name=node.name, body=node.model_dump_json())
            self._replace(self.nodes | {node.name: node}, clock)

    def invite(self, tx: Tx, name: str, clock: float) -> str:
        """A new join token for this name. The old one stops working."""
        token = "zbn_" + secrets.token_urlsafe(32)
        node = self.nodes.get(name) or Node(name=name)
        self._save(tx, node.model_copy(update={"token": fingerprint(token), "session": None}), clock)
        return token

    def remove(self, tx: Tx, name: str, clock: float) -> None:
        if name not in self.nodes:
            raise Refused(f"没有叫 {name} 的节点。", "not_found")
        tx.sql.execute(sa.delete(tables.nodes).filter_by(name=name))
        self._replace({key: node for key, node in self.nodes.items() if key != name}, clock)

    def join(self, tx: Tx, hello: Hello, token: str | None, clock: float) -> Node:
        """`token` is `None` for the admin token, which may join under any name."""
        known = self.nodes.get(hello.name) or Node(name=hello.name)
        if token is not None and known.token != fingerprint(token):
            raise Refused(
                f"这不是 {hello.name} 的加入令牌。请在主机上运行 zhaoban node add {hello.name}", "unauthorized"
            )
        node_id = fingerprint(f"{hello.name}/{hello.ledger}")[:12]
        # A copied workspace has the same ledger id, but knows nothing of what the first machine has started since.
        is_another = (known.id, known.host) != (node_id, hello.host)
        if is_another and known.id and self.presence[known.id].state in ("online", "draining"):
            raise Refused(f"{known.host} 上已经有一个叫 {hello.name} 的节点在线。", "conflict")
        employees = hello.employees or [name for name in self._workspace.employees if name == hello.name]
        if unknown := [name for name in employees if name not in self._workspace.employees]:
            raise Refused(f"zhaoban.toml 里没有叫「{unknown[0]}」的数字员工。")
        for spec in hello.skills if hello.skills != known.skills else ():
            try:
                validator_of(spec)
            except ValueError as error:
                raise Refused(f"技能 {spec.name} 的参数定义无法使用：{error}") from None
        said = {"host": hello.host, "slots": hello.slots, "skills": hello.skills, "employees": employees}
        node = known.model_copy(
            update=said | {"workspace": hello.workspace, "id": node_id, "session": fingerprint(hello.session)}
        )
        self._save(tx, node, clock)
        return node

    def mark(self, node_id: str, state: Literal["online", "draining", "lost"], clock: float) -> None:
        presence = self.presence[node_id]
        is_news, presence.state, presence.seen_at = presence.state != state, state, clock
        if is_news:
            self.refresh()

    def note(self, tx: Tx, node: Node, standing: Standing, clock: float) -> None:
        if node.standing != standing:
            self._save(tx, node.model_copy(update={"standing": standing}), clock)

    def overdue(self, clock: float) -> list[str]:
        return [
            key for key, each in self.presence.items() if each.state != "lost" and clock - each.seen_at > each.lease
        ]

    def renew_leases(self, clock: float) -> None:
        for presence in self.presence.values():
            presence.seen_at = clock

    def disagreements(self, node: Node) -> list[str]:
        """The skills whose version on this node is not the one in force."""
        specs, workflows = self._catalog.specs, self._catalog.workflows
        offered = (each for each in node.skills if each.name in specs and each.name not in workflows)
        return [each.name for each in offered if specs[each.name].version != each.version]
