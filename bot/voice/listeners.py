"""Listeners: microphones on nodes, each with a token that speaks as one contact in one chat and can do nothing else."""

import secrets

import sqlalchemy as sa
from pydantic import BaseModel

from bot import tables
from bot.people import People
from engine.nodes import Roster
from engine.plan import Refused
from engine.protocol import fingerprint
from engine.store import Tx
from skills.addresses import account_of, channel_of

_rows = tables.listeners


class Listener(BaseModel, frozen=True):
    node: str
    contact: str
    account: str
    chat: str


class Listeners:
    def __init__(self, people: People, roster: Roster) -> None:
        self._people = people
        self._access = people.access
        self._roster = roster

    def add(self, tx: Tx, node: str, contact: str, group: str | None) -> str:
        """Gives its token. The node's earlier listener stops working."""
        self.wake_words(node)
        groups = self._access.workspace.groups
        if group is not None and group not in groups:
            raise Refused(f"没有叫「{group}」的群。", "not_found")
        chat = groups[group].chat if group else None
        direct = self._people.direct_chats([contact], near=chat)
        if not direct or channel_of(direct[0]) != channel_of(chat or direct[0]):
            raise Refused(f"「{contact}」不是联系人，或者没有能在那里说话的账号。", "not_found")
        listener = Listener(node=node, contact=contact, account=account_of(direct[0]), chat=chat or direct[0])
        self._check_contact(listener)
        token = "zbl_" + secrets.token_urlsafe(32)
        tx.put(_rows, node=node, token=fingerprint(token), body=listener.model_dump_json())
        return token

    def remove(self, tx: Tx, node: str) -> None:
        if not tx.sql.execute(sa.delete(_rows).filter_by(node=node)).rowcount:
            raise Refused(f"节点 {node} 没有收音令牌。", "not_found")

    def all(self, tx: Tx) -> list[Listener]:
        bodies = tx.sql.scalars(sa.select(_rows.c.body).order_by(_rows.c.node))
        return [Listener.model_validate_json(body) for body in bodies]

    def holder_of(self, tx: Tx, token: str) -> Listener:
        body = tx.sql.scalar(sa.select(_rows.c.body).filter_by(token=fingerprint(token)))
        listener = Listener.model_validate_json(body) if body else None
        if listener is None or listener.node not in self._roster.nodes:
            raise Refused("收音令牌不对，或者已经作废。请在主机上运行 zhaoban listener add", "unauthorized")
        self._check_contact(listener)
        return listener

    def _check_contact(self, listener: Listener) -> None:
        if self._access.workspace.person_of(listener.account) != listener.contact:
            raise Refused(f"{listener.account} 已经不是{listener.contact}的账号了，请重新发收音令牌。", "forbidden")
        if listener.contact in self._access.people_with("approver", "admin"):
            why = "屋里谁都能对着麦克风说话，所以不能用审批人或管理员的名义"
            raise Refused(f"{why}。请把{listener.contact}换成一位普通成员。", "forbidden")

    def wake_words(self, node: str) -> list[str]:
        """The names and aliases of the employees that the node serves."""
        known, employees = self._roster.nodes.get(node), self._access.workspace.employees
        if known is None:
            raise Refused(f"没有叫 {node} 的节点。", "not_found")
        served = known.employees or ([node] if node in employees else list(employees))
        words = [word for name in served if name in employees for word in (name, *employees[name].aliases)]
        if not words:
            raise Refused('唤醒词就是数字员工的名字。请先在 zhaoban.toml 里加一节 [employees."名字"]。')
        return words
