"""The reports that have been built, and the two skills that move them: `file.archive` and `file.delete`.

SQL says where each report belongs. The folders `reports`, `archive` and `trash` follow it, and nothing is ever erased.
"""

import asyncio
import shutil
from collections import Counter, deque
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from bot import tables, wording
from bot.lanes import Lanes
from bot.people import People
from engine import events
from engine.clearance import Pin
from engine.clock import timestamp
from engine.engine import Engine
from engine.files import FileStore
from engine.plan import Ref, Refused
from engine.run import Action, Run, StepRun
from engine.store import Tx
from skills.errors import Diagnosis
from skills.period import Period
from skills.values import Receipt, Result, files_in

PLACES = ("reports", "archive", "trash")
MAX_MOVED = 500

_TARGETS = {"file.archive": "archive", "file.delete": "trash"}
_rows = tables.reports


class Shelf:
    def __init__(self, engine: Engine, people: People, files: FileStore, folder: Path) -> None:
        self._engine = engine
        self._people = people
        self._files = files
        self._folder = folder
        self._awaiting: deque[tuple[events.Outcome, list[int]]] = deque()
        self.lanes = Lanes(self._tidy)
        for name, target in _TARGETS.items():
            engine.pinners[name] = partial(self._pin, target)
            engine.local_skills[name] = self._move

    def resume(self, tx: Tx) -> None:
        tx.after(partial(self.lanes.nudge, "all"))

    def keep(self, tx: Tx, run: Run, step: StepRun) -> None:
        """Shelves the step's report, if it has made one."""
        spec = self._engine.catalog.specs.get(step.plan.skill)
        if spec and "Report" in spec.returns:
            chat = self._people.access.reply_chat(run.origin, step.limits) if run.origin.chat else None
            common = {
                "run": run.id,
                "chat": chat,
                "person": run.origin.person,
                "built_at": tx.now,
                "limits": step.limits,
            }
            for file in Result.model_validate(step.output).files[:1]:
                row = common | {
                    "sha256": file.sha256,
                    "name": file.name,
                    "place": "reports",
                    "moves": [],
                    "is_placed": False,
                }
                tx.sql.execute(sa.insert(_rows), row)
            self.resume(tx)

    def is_trashed(self, tx: Tx, ref: Ref) -> bool:
        run = self._engine.run(tx, ref.run or "")
        hashes = [file.sha256 for file in files_in(run.by_id[ref.step].output)]
        query = sa.select(_rows.c.id).filter_by(run=run.id, place="trash").where(_rows.c.sha256.in_(hashes))
        return tx.sql.scalar(query.limit(1)) is not None

    def _pin(self, target: str, run: Run, params: dict[str, Any], pinned: list[int] | None) -> Pin:
        """The reports of this chat, and those made without one. Whatever is built after this is left alone."""
        sql, period, origin = self._engine.store.tx.sql, Period.parse(params["period"]), run.origin
        query = sa.select(_rows).order_by(_rows.c.id)
        if pinned is not None:
            rows = list(sql.execute(query.where(_rows.c.id.in_(pinned))))
        else:
            sources = PLACES[: PLACES.index(target)]
            start, end = (timestamp(each, self._people.workspace.timezone) for each in (period.start, period.end))
            query = query.where(_rows.c.place.in_(sources), _rows.c.built_at >= start, _rows.c.built_at < end)
            if origin.chat:
                query = query.where((_rows.c.chat == origin.chat) | _rows.c.chat.is_(None))
            access = self._people.access
            rows = [
                row
                for row in sql.execute(query)
                if origin.person is None
                or access.may_see(None if origin.chat else origin.person, origin.chat, row.limits)
            ]
        verb = "删除" if target == "trash" else "归档"
        if not rows:
            raise Refused(f"这里没有 {period.spelled()} 做的报表可以{verb}。", "nothing")
        if len(rows) > MAX_MOVED:
            raise Refused(f"这段时间有 {len(rows)} 份报表，一次最多{verb} {MAX_MOVED} 份，请缩短时间。", "too_large")
        ids = [row.id for row in rows]
        if pinned is None and (twin := self._awaiting_approval(run, target, ids)):
            who, state = twin.origin.person or "有人", wording.doing(self._engine.catalog, twin)
            raise Refused(f"{who}已经申请{verb}这 {len(rows)} 份报表了，还在{state}，不用再申请。", "nothing")
        lines = [f"{period.spelled()} 做的 {len(rows)} 份报表，将移到{'回收站' if target == 'trash' else '归档'}："]
        lines += _listed(
            f"{row.name}（{row.person or '接口'} {self._people.local_time(row.built_at):%m-%d %H:%M}）" for row in rows
        )
        return Pin(ids, lines, sorted({limit for row in rows for limit in row.limits}))

    def _awaiting_approval(self, run: Run, target: str, ids: list[int]) -> Run | None:
        """Another run of the same chat, whose open card is about just these reports."""
        for other in self._engine.records.open.values() if run.origin.chat else ():
            held = other.at(other.index.held) if other is not run and other.origin.chat == run.origin.chat else ()
            if any(_TARGETS.get(step.plan.skill) == target and step.pinned == ids for step in held):
                return other
        return None

    def _move(self, tx: Tx, run: Run, step: StepRun, action: Action) -> None:
        """Each row notes the steps that have moved it and from where, so a repeat and an undo are both exact."""
        target, moved = _TARGETS[step.plan.skill], []
        for row in tx.sql.execute(sa.select(_rows).where(_rows.c.id.in_(step.pinned)).order_by(_rows.c.id)).all():
            place, moves = row.place, list(row.moves)
            is_mine = bool(moves) and moves[-1][0] == step.key
            if action.kind == "undo" and is_mine:
                place = moves.pop()[1]
            elif action.kind == "run" and PLACES.index(place) < PLACES.index(target):
                place, moves = target, [*moves, [step.key, place]]
            if place != row.place:
                tx.sql.execute(sa.update(_rows).filter_by(id=row.id).values(place=place, moves=moves, is_placed=False))
            if is_mine or place != row.place:
                moved.append(row.name)
        where = "移到回收站" if target == "trash" else "归档"
        lines = [
            f"已把 {len(moved)} 份报表{where}：",
            *_listed(moved),
            "想恢复的话，请发起人说“撤销”。",
        ]
        receipt = Receipt(text="\n".join(lines) if moved else "这些报表已经被别人处理过了，我没有再动。")
        outcome = events.Outcome(action.id, "succeeded", receipt.model_dump(mode="json"))
        tx.after(partial(self._awaiting.append, (outcome, step.pinned)))
        self.resume(tx)

    async def _tidy(self, _: str) -> bool:
        store, awaiting = self._engine.store, list(self._awaiting)
        rows = await store.write(lambda tx: tx.sql.execute(sa.select(_rows).filter_by(is_placed=False)).all())
        problems = await asyncio.to_thread(lambda: {row.id: problem for row in rows if (problem := self._place(row))})

        def record(tx: Tx) -> None:
            for row in rows:
                if row.id not in problems:
                    tx.sql.execute(sa.update(_rows).filter_by(id=row.id, place=row.place).values(is_placed=True))
            for outcome, ids in awaiting:
                if problem := next((problems[each] for each in ids if each in problems), None):
                    outcome = events.Outcome(outcome.action, "failed", diagnosis=problem)
                self._engine.finish(tx, outcome)

        if rows or awaiting:
            await store.write(record)
        for _each in awaiting:
            self._awaiting.popleft()
        return False

    def _place(self, row: sa.Row[Any]) -> Diagnosis | None:
        within = Path(f"{self._people.local_time(row.built_at):%Y-%m-%d}", str(row.id), row.name)
        target = self._folder / row.place / within
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            found = next((path for place in PLACES if (path := self._folder / place / within).exists()), None)
            if found is None:
                shutil.copyfile(self._files.path(row.sha256), unfinished := target.with_name(".part"))
                unfinished.replace(target)
            elif found != target:
                found.replace(target)
                if not any(found.parent.iterdir()):
                    found.parent.rmdir()
        except OSError as error:
            return Diagnosis(code="disk", message=f"文件 {row.name} 移动不了（{error.strerror}）。", passing=True)
        return None


def _listed(items: Iterable[str]) -> list[str]:
    return [f"· {item}" + (f"，{count} 份" if count > 1 else "") for item, count in Counter(items).items()]


def is_only_in_trash(connection: sa.Connection, sha256: str) -> bool:
    return set(connection.scalars(sa.select(_rows.c.place).filter_by(sha256=sha256))) == {"trash"}
