"""`[scripts."erp.export"]`: an existing script or RPA flow as a skill."""

import glob
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import Field

from skills.context import Context
from skills.contract import Skill
from skills.declared.commands import Command
from skills.declared.declaration import Declaration, Wrong
from skills.declared.placeholders import Filler, as_text
from skills.declared.replies import Test, complaint, output_of, parsed, passes
from skills.declared.requests import Numbers
from skills.declared.running import Finished, run
from skills.errors import Failure, NotDone
from skills.settings import expand
from skills.values import File, Result, portable_name
from skills.watching import stamp

MAX_FILES = 100
MAX_SHOWN_CHARACTERS = 100_000
_SCRATCH = "{ctx.scratch}"
# For the node's own limit, which also has to cover handing over the files.
_GRACE_SECONDS = 120


class Job(Command):
    exit_codes: Numbers = Field([0], min_length=1)
    success: Test = None
    """Of what it prints, for a flow that ends with 0 whatever happened."""
    not_done: Numbers = []
    """The exit codes after which it is certain that nothing happened."""


class Script(Declaration, Job):
    files: list[str] = []
    verify: Job | None = None
    undo: Job | None = None
    timeout: float = Field(600, gt=0, le=86400)
    exclusive: bool = False

    def skill_named(self, name: str) -> Skill[..., Any]:
        self.check()
        # Two runs that write to one folder could hand over each other's files.
        shares_folder = not all(pattern.startswith(_SCRATCH) for pattern in self.files)
        return self._skill(
            name,
            (self._run, self._verify if self.verify else None, self._undo if self.undo else None),
            effect=self.effect or "once",
            risk=self.risk or "high",
            timeout=self.timeout + _GRACE_SECONDS,
            exclusive=self.exclusive,
            limit=self.limit or (1 if shares_folder else None),
        )

    def check(self) -> None:
        super().check()
        self.check_holes("files", self.files)
        if self.effect == "none" and (self.verify or self.undo):
            raise Wrong("effect", "只读的脚本用不着 verify 和 undo")
        for at, job in (("", self), ("verify.", self.verify), ("undo.", self.undo)):
            if job:
                job.check_in(self, at)
                self.check_test(at + "success", job.success)

    def _start(self, job: Job, ctx: Context, filler: Filler) -> tuple[Finished, Filler]:
        job = job.model_copy(
            update={"env": self.env | job.env, "cwd": job.cwd if "cwd" in job.model_fields_set else self.cwd}
        )
        finished = run(job, filler, ctx.folder, self.timeout)
        return finished, filler.knowing(reply=parsed(finished.printed))

    def _done(self, job: Job, ctx: Context, filler: Filler) -> Filler:
        finished, answer = self._start(job, ctx, filler)
        if finished.exit_code not in job.exit_codes:
            raise _failure(job, finished, answer)
        if job.success and not passes(job.success, answer):
            raise Failure(f"脚本没有办成：{complaint(answer)}。", code="rejected")
        return answer

    def _run(self, ctx: Context, arguments: dict[str, Any]) -> Any:
        filler = self.filler(ctx, arguments)
        patterns = {written: self._pattern(ctx, written, filler) for written in self.files}
        earlier = {path: stamp(path) for pattern in patterns.values() for path in _matches(pattern)}
        answer = self._done(self, ctx, filler)
        files = _handed_over(ctx, patterns, earlier)
        output = output_of(self.output or "{reply}", answer, has_effect=self.effect != "none")
        if len(text := as_text(output)) > MAX_SHOWN_CHARACTERS:
            whole = ctx.scratch / "输出.txt"
            whole.write_text(text, "utf-8-sig")
            return Result(text="脚本的输出很长，放在附件里。", files=[*files, ctx.save(whole)])
        return Result(text=text, files=files) if files else output

    def _pattern(self, ctx: Context, written: str, filler: Filler) -> str:
        def in_one_name(value: str) -> str:
            if re.search(r"[/\\:\x00]", value) or value in (".", ".."):
                raise NotDone(f"“{value[:50]}”不能用在文件名里。", code="invalid_params", passing=False)
            return glob.escape(value)

        folder = ctx.scratch if written.startswith(_SCRATCH) else ctx.folder / expand(self.cwd)
        name = filler.text(re.sub(rf"^{re.escape(_SCRATCH)}[/\\]*", "", written), in_one_name, glob.escape)
        return str(Path(glob.escape(str(folder)), name))

    def _verify(self, ctx: Context, arguments: dict[str, Any]) -> bool:
        assert self.verify
        finished, answer = self._start(self.verify, ctx, self.filler(ctx, arguments))
        if finished.exit_code in self.verify.exit_codes:
            return passes(self.verify.success, answer) if self.verify.success else True
        # A script that crashes ends with 1 too, and a no lets the step run again.
        if finished.exit_code in self.verify.not_done or (finished.exit_code == 1 and not finished.errors):
            return False
        raise _failure(self.verify, finished, answer)

    def _undo(self, ctx: Context, arguments: dict[str, Any]) -> None:
        assert self.undo
        self._done(self.undo, ctx, self.filler(ctx, arguments))


def _failure(job: Job, finished: Finished, answer: Filler) -> Failure:
    last_words = answer.quoted((finished.errors or finished.printed.strip()).rpartition("\n")[2])
    message = f"脚本出错了（退出码 {finished.exit_code}）" + (f"：{last_words}。" if last_words else "。")
    return (NotDone if finished.exit_code in job.not_done else Failure)(message, code="script_failed", passing=False)


def _matches(pattern: str) -> list[Path]:
    return [path for path in map(Path, sorted(glob.glob(pattern))) if path.is_file()]  # noqa: PTH207 - it is absolute


def _handed_over(ctx: Context, patterns: dict[str, str], earlier: Mapping[Path, object]) -> list[File]:
    """Only what this run wrote: last week's export is no answer."""
    made: dict[Path, None] = {}
    for written, pattern in patterns.items():
        fresh = [path for path in _matches(pattern) if earlier.get(path) != stamp(path)]
        if not fresh:
            raise Failure(f"脚本结束了，但没有生成 {Path(written).name}。", code="no_file")
        made |= dict.fromkeys(fresh)
    if len(made) > MAX_FILES:
        raise Failure(f"脚本生成了 {len(made)} 个文件，最多只能交 {MAX_FILES} 个。", code="too_large")
    return [ctx.save(path, portable_name(path.name)) for path in made]
