"""The rules in force. They follow the files in `rules/`, except that a broken file leaves its last version serving."""

import asyncio
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import sqlalchemy as sa

from engine import journal, versions
from engine import tables as engine_tables
from engine.documents import MAX_BYTES, Document, DocumentError, documents_in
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
from skills.watching import stamp

_texts = engine_tables.versions
_IN_FORCE = sa.select(tables.rules, _texts.c.text).where(
    _texts.c.kind == "rule", _texts.c.name == tables.rules.c.name, _texts.c.number == tables.rules.c.version
)


@dataclass(frozen=True)
class _Read:
    stamp: tuple[int, ...]
    found: tuple[Rule, Document] | DocumentError


class Book:
    def __init__(self, engine: Engine, folder: Path, sources: dict[str, Source]) -> None:
        self._engine = engine
        self._lock = asyncio.Lock()
        self._reads: dict[str, _Read] = {}
        self._earlier: dict[tuple[str, int], Rule] = {}
        self._told: set[str] = set()
        self.on_changed: Callable[[Tx, list[str]], None] = lambda *_: None
        """Called with the names of the rules that were in force and have been changed or removed."""
        self.on_removed: Callable[[Tx, list[str], str | None], None] = lambda *_: None
        """Called with the names of those whose files are gone, and with who removed them."""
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
            await self._read_files()
            await self._engine.store.write(self._restore)
            await self._engine.store.write(partial(self._follow_files, person=None))

    async def refresh(self) -> None:
        async with self._lock:
            await self._refresh(None)

    async def publish(self, text: str, person: str | None, replacing: int | None = None) -> Rule:
        """`replacing` is the version that must be in force, or 0 for none. Raises `Refused`."""
        rule, document = await asyncio.to_thread(read_text, text)
        async with self._lock:
            await self._refresh(None)
            current = self.rules.by_name.get(rule.name)
            for each in filter(None, (rule, current)):
                self._check_right(each, person)
            if replacing not in (None, current.version if current else 0):
                raise Refused(f"规则「{rule.name}」刚被别人改过，请重新打开再改。", "conflict")
            await self._engine.store.write(lambda _: self._check(rule, document))
            file = self.files.get(rule.name) or self._new_file(rule.name)
            if replacing is not None and file in self.problems:
                raise Refused(f"rules/{file} 被人直接改过，还没有生效。请先看看那个文件。", "conflict")
            await asyncio.to_thread(_save, self.folder / file, text, is_refused=file in self.problems)
            await self._refresh(person)
            if problem := self.problems.get(file):
                raise Refused(problem, "invalid_rule")
            return self.rules.by_name[rule.name]

    def _new_file(self, name: str) -> str:
        """A refused file of that name is taken for a draft of this rule, unless it says that it is another."""
        file = (portable_name(name).lstrip("._~ ") or "规则") + ".yaml"
        found = self._reads[file].found if file in self._reads else None
        if file in self.files.values() or (isinstance(found, tuple) and found[0].name != name):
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
            text = versions.text_of(connection, "rule", name, number) or ""
            self._earlier[name, number] = replace(rule_in(Document(name, text)), version=number)
        return self._earlier[name, number]

    def _check_right(self, rule: Rule, person: str | None) -> None:
        if rule.owner != person and not self._engine.access.is_admin(person):
            raise Refused(f"规则「{rule.name}」只有它的负责人（owner）和管理员能改。", "forbidden")

    def _check(self, rule: Rule, document: Document) -> None:
        source = self.sources.get(rule.source)
        try:
            if rule.enabled:
                check_rule(self._engine, rule, document, source.limits if source else ())
        except DocumentError as error:
            raise Refused(str(error), "invalid_rule") from None

    async def _refresh(self, person: str | None) -> None:
        await self._read_files()
        await self._engine.store.write(partial(self._follow_files, person=person))
        if untold := [problem for problem in self.problems.values() if problem not in self._told]:
            await self._engine.store.write(partial(self._tell, untold))
        self._told = set(self.problems.values())

    def _tell(self, problems: list[str], tx: Tx) -> None:
        more = f"\n还有 {len(problems) - 5} 个，请看：zhaoban rules" if len(problems) > 5 else ""
        self._engine.alert(tx, "规则文件没有生效，原来的版本（如果有）照常运行。\n" + "\n".join(problems[:5]) + more)

    async def _read_files(self) -> None:
        def read_all() -> dict[str, _Read]:
            reads = {path.name: _read(path, self._reads.get(path.name)) for path in documents_in(self.folder)}
            return {file: read for file, read in reads.items() if read}

        self._reads = await asyncio.to_thread(read_all)

    def _restore(self, tx: Tx) -> None:
        files, rules = {}, []
        for name, file, version, text in tx.sql.execute(_IN_FORCE):
            found = self._reads[file].found if file in self._reads else None
            try:
                is_same = isinstance(found, tuple) and found[0].text == text
                rule = found[0] if isinstance(found, tuple) and is_same else rule_in(Document(file, text))
            except DocumentError:
                continue  # Its file is refused as well, and that is told.
            rules.append(replace(rule, version=version))
            files[name] = file
        tx.after(partial(self._take, rules, files, {}))

    def _follow_files(self, tx: Tx, person: str | None) -> None:
        old = self.rules.by_name
        serving = {file: old[name] for name, file in self.files.items()}
        rules: dict[str, Rule] = {}
        files: dict[str, str] = {}
        problems: dict[str, str] = {}

        def keeps_its_name(file: str) -> bool:
            found = self._reads[file].found
            return file in serving and (not isinstance(found, tuple) or found[0].name == serving[file].name)

        for file in sorted(self._reads, key=lambda file: not keeps_its_name(file)):
            try:
                rule = self._admitted(self._reads[file], files)
            except (DocumentError, Refused) as error:
                problems[file] = str(error).replace(str(self.folder / file), f"rules/{file}")
                if file not in serving or serving[file].name in rules:
                    continue
                rule = serving[file]
            if not rule.version:
                rule = replace(rule, version=versions.keep(tx, "rule", rule.name, rule.text, person))
            if rule is not old.get(rule.name) or file != self.files[rule.name]:
                tx.put(tables.rules, name=rule.name, file=file, version=rule.version)
            rules[rule.name], files[rule.name] = rule, file
        for name in old.keys() - rules.keys():
            tx.sql.execute(sa.delete(tables.rules).filter_by(name=name))
            journal.record(tx, person, "rule.removed", name)
        tx.after(partial(self._take, list(rules.values()), files, problems))
        if changed := [name for name, rule in old.items() if rules.get(name) is not rule]:
            self.on_changed(tx, changed)
        if removed := [name for name, file in self.files.items() if name not in rules and file not in self._reads]:
            self.on_removed(tx, removed, person)

    def _admitted(self, read: _Read, files: dict[str, str]) -> Rule:
        """One that is in force stays so whatever the gate would say now, since each firing passes it again."""
        if isinstance(read.found, DocumentError):
            raise read.found.with_traceback(None)
        rule, document = read.found
        if rule.name in files:
            raise document.fault(["name"], f"rules/{files[rule.name]} 里已经有一条叫「{rule.name}」的规则了。")
        current = self.rules.by_name.get(rule.name)
        if current and current.text == rule.text:
            return current
        self._check(rule, document)
        return rule

    def _take(self, rules: list[Rule], files: dict[str, str], problems: dict[str, str]) -> None:
        self.rules, self.files, self.problems = RuleSet(rules), files, problems


def read_text(text: str) -> tuple[Rule, Document]:
    """Raises `Refused`."""
    if len(text.encode(errors="replace")) > MAX_BYTES:
        raise Refused(f"规则不能超过 {MAX_BYTES // 1000} KB。", "too_large")
    try:
        document = Document("规则", text)
        return rule_in(document), document
    except DocumentError as error:
        raise Refused(str(error), "invalid_rule") from None


def _read(path: Path, before: _Read | None) -> _Read | None:
    if (now := stamp(path)) is None:
        return None
    if before and before.stamp == now:
        return before
    try:
        document = Document.read(path)
        return _Read(now, (rule_in(document), document))
    except OSError as error:
        return _Read(now, DocumentError(f"{path}：读不了（{error.strerror}）。"))
    except DocumentError as error:
        return _Read(now, error)


def _save(path: Path, text: str, *, is_refused: bool) -> None:
    """A refused file holds an edit that no version has, so a copy of it is left beside it."""
    if is_refused:
        with suppress(FileNotFoundError):
            shutil.copy(path, path.with_name(f"{path.name}.bak"))
    path.parent.mkdir(exist_ok=True)
    save_text(path, text)
