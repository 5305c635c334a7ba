"""Tells the admins what is wrong with the plugins: once, however many processes have met the same fault."""

from collections.abc import Callable, Mapping
from functools import partial

from engine.nodes import Roster
from engine.store import Tx

SKEW_SECONDS = 5
"""A changed plugin reaches the coordinator and its nodes at slightly different times."""


class Faults:
    def __init__(self, roster: Roster, alert: Callable[[Tx, str], None]) -> None:
        self._roster = roster
        self._alert = alert
        self._standing: dict[str, set[tuple[str, str]]] = {}
        """By who has them: the machine and the key of each fault."""
        self._committed = self._standing
        self._skewed_since: dict[tuple[str, tuple[str, ...]], float] = {}

    def load(self) -> None:
        self._standing = self._committed

    def report(self, tx: Tx, who: str, host: str, faults: Mapping[str, str]) -> None:
        """All that `who` has now. A fault that has gone is told again if it comes back."""
        marks = {(host, key) for key in faults}
        if marks == self._standing.get(who, set()):
            return
        for _, key in sorted(marks.difference(*self._standing.values())):
            self._alert(tx, faults[key])
        self._standing = self._standing | {who: marks}
        tx.after(partial(setattr, self, "_committed", self._standing))

    def check_versions(self, tx: Tx, clock: float) -> None:
        earlier, self._skewed_since = self._skewed_since, {}
        for node in self._roster.online:
            faults = {}
            if skills := tuple(self._roster.disagreements(node)):
                since = self._skewed_since[node.name, skills] = earlier.get((node.name, skills), clock)
                if clock - since > SKEW_SECONDS:
                    text = f"节点 {node.name} 上 {'、'.join(skills)} 的版本和现在用的不一致，这些活不会派给它。"
                    faults[text] = text + "请把插件更新成一样的。"
            self.report(tx, f"versions:{node.name}", node.host, faults)


def not_loaded(fault: str) -> str:
    return f"没能加载 {fault}\n它如果有上一个能用的版本，现在用的还是那个。改好保存就会生效。"
