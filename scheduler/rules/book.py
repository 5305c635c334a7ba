"""The rules in force. They follow the files in `rules/`, except that a broken file leaves its last version serving."""

import asyncio
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import sqlalchemy as sa

from engine import journal, versions
from engine import tables as engine_tables
from engine.document_folder import DocumentFolder, serving
from engine.documents import Document, DocumentError
from engine.engine import Engine
from engine.plan import Refused
from engine.store import Tx
from scheduler.rules import tables
from scheduler.rules.plans import check_rule
from scheduler.rules.rule import Rule, rule_in
from scheduler.rules.settings import Source
from scheduler.rules.verdict import RuleSet
from skills.saving import save_text
from skills.values import portable_name

_texts = engine_tables.versions
_IN_FORCE = sa.select(*tables.rules.c["file", "version"], *_texts.c["text", "publisher"]).where(
    _texts.c.kind == "rule", _texts.c.name == tables.rules.c.name, _texts.c.number == tables.rules.c.version
)


class Book:
    def __init__(self, engine: Engine, folder: Path, sources: dict[str, Source]) -> None:
        self._engine = engine
        self._lock = asyncio.Lock()
        self._reader = DocumentFolder(folder, rule_in)
        self._found: dict[str, Rule | DocumentError] = {}
        self._earlier: dict[tuple[str, int], Rule] = {}
        self._told: set[str] = set()
        self.on_changed: Callable[[Tx, list[str]], None] = lambda *_: None
        """Called with the names of the rules that were in force and have been changed or removed."""
        self.on_gone: Callable[[Tx, dict[str, str | None], str | None], None] = lambda *_: None
        """Called with each name that is gone and the one that its file has now, if any, and with who did it."""
        self.folder = folder
        self.sources = sources
        self.rules = RuleSet()
        self.files: dict[str, str] = {}
        """The file of each rule."""
        self.problems: dict[str, str] = {}
        """Why a file is refused."""

    async def start(self) -> None:
        """Nothing is told yet: a skill that seems to be missing may be on a node that is still starting."""
        async with self._lock:
            self._found = await asyncio.to_thread(self._reader.read)
            await self._engine.store.write(self._restore)
            await self._engine.store.write(partial(self._follow_files, person=None))

    async def refresh(self) -> None:
        async with self._lock:
            await self._refresh(None)

    async def publish(self, text: str, person: str | None, replacing: int | None = None) -> Rule:
        """`replacing` is the version that must be in force, or 0 for none. Raises `Refused`."""
        rule = await asyncio.to_thread(sent_rule, text)
        async with self._lock:
            await self._refresh(None)
            current = self.rules.by_name.get(rule.name)
            for each in filter(None, (rule, current)):
                self._check_right(each, person)
            if replacing not in (None, current.version if current else 0):
                raise Refused(f"规则「{rule.name}」刚被别人改过，请重新打开再改。", "conflict")
            with _refusing():
                await self._engine.store.write(lambda _: self._check(replace(rule, publisher=person)))
            file = self.files.get(rule.name) or self._new_file(rule.name)
            if replacing is not None and file in self.problems:
                raise Refused(f"rules/{file} 被人直接改过，还没有生效。请先看看那个文件。", "conflict")
            async with versions.publishing(self._engine.store, "rule", rule.name, text, person):
                await asyncio.to_thread(_save, self.folder / file, text, is_refused=file in self.problems)
            await self._refresh(person, rule.name if current and current.publisher != person else None)
            if problem := self.problems.get(file):
                raise Refused(problem, "invalid_rule")
            return self.rules.by_name[rule.name]

    def _new_file(self, name: str) -> str:
        """A refused file of that name is taken for a draft of this rule, unless it says that it is another."""
        file = (portable_name(name).lstrip("._~ ") or "规则") + ".yaml"
        found = self._found.get(file)
        if file in self.files.values() or (isinstance(found, Rule) and found.name != name):
            raise Refused(f"rules/{file} 里是另一条规则，请换个名字。", "conflict")
        return file

    async def remove(self, name: str, person: str | None) -> None:
        """Its versions stay. Raises `Refused`."""
        async with self._lock:
            self._check_right(self.get(name), person)
            await asyncio.to_thread((self.folder / self.files[name]).unlink, missing_ok=True)
            await self._refresh(person)

    def get(self, name: str) -> Rule:
        if name not in self.rules.by_name:
            raise Refused(f"没有叫「{name}」的规则。", "not_found")
        return self.rules.by_name[name]

    def version(self, connection: sa.Connection, name: str, number: int) -> Rule:
        """Raises `DocumentError` if this program can no longer read it."""
        current = self.rules.by_name.get(name)
        if current and current.version == number:
            return current
        if (name, number) not in self._earlier:
            if not (kept := versions.find(connection, "rule", name, number)):
                raise DocumentError(name, f"没有第 {number} 版。")
            rule = rule_in(Document(name, kept.text))
            self._earlier[name, number] = replace(rule, version=number, publisher=kept.publisher)
        return self._earlier[name, number]

    def _check_right(self, rule: Rule, person: str | None) -> None:
        if rule.owner != person and not self._engine.access.is_admin(person):
            raise Refused(f"规则「{rule.name}」只有它的负责人（owner）和管理员能改。", "forbidden")

    def limits_of(self, rule: Rule) -> tuple[str, ...]:
        """Those that its events will have."""
        source = self.sources.get(rule.source)
        return source.limits if source else ()

    def _check(self, rule: Rule) -> None:
        if rule.enabled:
            check_rule(self._engine, rule, self.limits_of(rule))

    async def _refresh(self, person: str | None, taken_over: str | None = None) -> None:
        """`taken_over` names a rule that has a new publisher, although its text may be the same."""
        self._found = await asyncio.to_thread(self._reader.read)
        await self._engine.store.write(partial(self._follow_files, person=person, taken_over=taken_over))
        if untold := [problem for problem in self.problems.values() if problem not in self._told]:
            await self._engine.store.write(partial(self._tell, untold))
        self._told = set(self.problems.values())

    def _tell(self, problems: list[str], tx: Tx) -> None:
        more = f"\n还有 {len(problems) - 5} 个，请看：zhaoban rules" if len(problems) > 5 else ""
        self._engine.alert(tx, "规则文件没有生效，原来的版本（如果有）照常运行。\n" + "\n".join(problems[:5]) + more)

    def _restore(self, tx: Tx) -> None:
        rules = {}
        for file, version, text, publisher in tx.sql.execute(_IN_FORCE):
            found = self._found.get(file)
            with suppress(DocumentError):  # Its file is refused as well, and that is told.
                rule = found if isinstance(found, Rule) and found.text == text else rule_in(Document(file, text))
                rules[file] = replace(rule, version=version, publisher=publisher)
        tx.after(partial(self._take, rules, {}))

    def _follow_files(self, tx: Tx, person: str | None, taken_over: str | None = None) -> None:
        before = {file: self.rules.by_name[name] for name, file in self.files.items()}
        rules, faults = serving(self._found, before, partial(self._admitted, tx, before, taken_over))
        for file, rule in rules.items():
            if not rule.version:
                kept = versions.keep(tx, "rule", rule.name, rule.text, rule.publisher)
                rule = rules[file] = replace(rule, version=kept.number, publisher=kept.publisher)
            if rule is not before.get(file):
                tx.put(tables.rules, name=rule.name, file=file, version=rule.version)
        by_name = {rule.name: rule for rule in rules.values()}
        gone = {
            name: rules[file].name if file in rules else None
            for name, file in self.files.items()
            if name not in by_name
        }
        for name in gone:
            tx.sql.execute(sa.delete(tables.rules).filter_by(name=name))
            journal.record(tx, person, "rule.removed", name)
        problems = {file: str(replace(fault, name=f"rules/{file}")) for file, fault in faults.items()}
        tx.after(partial(self._take, rules, problems))
        if changed := [rule.name for rule in before.values() if by_name.get(rule.name) is not rule]:
            self.on_changed(tx, changed)
        if gone:
            self.on_gone(tx, gone, person)

    def _admitted(self, tx: Tx, before: dict[str, Rule], taken_over: str | None, rule: Rule, rival: str | None) -> Rule:
        """One that is in force stays so whatever the gate would say now, since each firing passes it again."""
        if rival:
            raise rule.document.fault(["name"], f"rules/{rival} 里已经有一条叫「{rule.name}」的规则了。")
        current = self.rules.by_name.get(rule.name)
        if current and current.text == rule.text and rule.name != taken_over:
            return current
        earlier = before.get(Path(rule.document.name).name)
        inherited = earlier.publisher if earlier and earlier.name != rule.name else None
        rule = replace(rule, publisher=inherited or versions.publisher_of(tx.sql, "rule", rule.name, rule.text))
        self._check(rule)
        return rule

    def _take(self, by_file: dict[str, Rule], problems: dict[str, str]) -> None:
        self.rules, self.problems = RuleSet(by_file.values()), problems
        self.files = {rule.name: file for file, rule in by_file.items()}


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except DocumentError as error:
        raise Refused(str(error), "too_large" if error.kind == "too_large" else "invalid_rule") from None


def sent_rule(text: str) -> Rule:
    """Raises `Refused`."""
    with _refusing():
        return rule_in(Document.sent("规则", text))


def _save(path: Path, text: str, *, is_refused: bool) -> None:
    """A refused file holds an edit that no version has, so a copy of it is left beside it."""
    if is_refused:
        with suppress(FileNotFoundError):
            shutil.copy(path, path.with_name(f"{path.name}.bak"))
    path.parent.mkdir(exist_ok=True)
    save_text(path, text)
