"""Runs, in the words that a chat gets."""

import json
import re

from engine.catalog import Catalog
from engine.gate import is_bare_table, sources
from engine.run import Hold, Run, StepRun
from skills.errors import PARTLY_DONE, Diagnosis
from skills.values import File, Result

MAX_NAMED_STEPS = 5

# Nothing went wrong in these: the step was turned down before it began, in words that stand alone.
_REFUSALS = ("nothing", "too_large", "forbidden", "no_approver", "no_input")
_FOLDERS = re.compile(r"""(?<![A-Za-z0-9:/.])(?:/[^\s/'"，。；（）]+)+/""")


def title(catalog: Catalog, step: StepRun) -> str:
    spec = catalog.specs.get(step.plan.skill)
    return spec.title if spec else step.plan.skill


def titles(catalog: Catalog, steps: list[StepRun]) -> str:
    names = [title(catalog, step) for step in steps]
    return "、".join(
        name if names.count(name) == 1 else f"{name}（{names.count(name)} 项）" for name in dict.fromkeys(names)
    )


def results(catalog: Catalog, run: Run, posted_here: set[str]) -> tuple[str, list[File]]:
    """What the run has made and done: each result that nothing else was made from, and each effect's own word."""
    done = [step for step in run.steps if step.state == "succeeded" and step.children is None]
    used_up = {
        ref.step
        for step in done
        for ref in sources(step.plan)
        if not ref.run and (step.id in posted_here or not is_receipt(catalog, step))
    }
    used_up |= {child for name in used_up for child in run.by_id[name].children or ()}
    texts, files = [], []
    for step in done:
        spec = catalog.specs.get(step.plan.skill)
        is_half_made = run.state != "completed" and spec is not None and is_bare_table(spec)
        is_seen = step.id in posted_here and step.terms and len(step.terms.params["to"]) == 1
        if (step.id in used_up and not step.has_effect) or is_half_made or (is_seen and run.state == "completed"):
            continue
        result = Result.model_validate(step.output)
        if result.text or step.has_effect:
            texts.append(result.text or f"已完成：{title(catalog, step)}")
        if result.caution and result.caution not in result.text:
            texts.append(f"注意：{result.caution}")
        files += result.files
    return "\n\n".join(texts), list(dict.fromkeys(files))


def is_receipt(catalog: Catalog, step: StepRun) -> bool:
    spec = catalog.specs.get(step.plan.skill)
    return spec is not None and "Receipt" in spec.returns


def _without_folders(text: str) -> str:
    return _FOLDERS.sub("", text)


def _message(diagnosis: Diagnosis) -> str:
    """The words of an exception were not written for a chat, and may show a machine's folders."""
    return _without_folders(diagnosis.message) if diagnosis.code == "error" else diagnosis.message


def explained(diagnosis: Diagnosis) -> str:
    """What went wrong and what to do, as sentences of their own."""
    message = _message(diagnosis)
    is_open = (
        diagnosis.hint.strip() and not diagnosis.hint.startswith("\n") and not re.search(r"[。！？；：\s]$", message)
    )
    return message + "。" * bool(is_open) + diagnosis.hint


def failures(catalog: Catalog, run: Run) -> str:
    lines = []
    for step in run.steps:
        if step.diagnosis and (step.state == "failed" or (step.doubt and step.state != "undone")):
            name, why = title(catalog, step), explained(step.diagnosis)
            if step.state == "succeeded":
                lines.append(f"「{name}」不能确定是否已经撤销：{why}")
            elif step.diagnosis.code == PARTLY_DONE:
                lines.append(f"「{name}」只做了一部分：{why}")
            elif step.doubt:
                lines.append(f"「{name}」不能确定是否已经生效：{why}")
            elif not step.actions and step.diagnosis.code in _REFUSALS:
                lines.append(why)
            else:
                tries = f"（试了 {step.failures} 次）" if step.failures > 1 else ""
                lines.append(f"「{name}」没有成功{tries}：{why}")
    lines = list(dict.fromkeys(lines))
    more = [f"另外还有 {len(lines) - MAX_NAMED_STEPS} 处。"] if len(lines) > MAX_NAMED_STEPS else []
    return "\n".join(lines[:MAX_NAMED_STEPS] + more)


def leftovers(catalog: Catalog, run: Run) -> str:
    """What a run that did not complete has left done and undone."""
    specs = catalog.specs
    effects = [step for step in run.steps if step.has_effect and step.state == "succeeded"]
    stuck = [step for step in effects if step.undo == "failed" and not step.doubt]
    not_run = [
        step
        for step in run.steps
        if step.state in ("pending", "cancelled") and not step.doubt and step.children is None
        if step.plan.skill in specs and specs[step.plan.skill].effect != "none"
    ]
    lines = [
        f"{label}：{titles(catalog, steps)}"
        for label, steps in (
            ("已撤销", [step for step in run.steps if step.state == "undone"]),
            ("无法撤销，仍然有效", [step for step in effects if run.undoing and step.undo is None]),
            ("没有执行", not_run),
        )
        if steps
    ]
    lines += [f"「{title(catalog, step)}」没能撤销：{_message(step.diagnosis)}" for step in stuck if step.diagnosis]
    return "\n".join(lines)


def doing(catalog: Catalog, run: Run) -> str:
    """Where a run stands, in a few words."""
    if run.ended:
        return {"completed": "已办好", "failed": "没有办成", "cancelled": "已撤销" if run.undoing else "已取消"}[
            run.state
        ]
    if run.ending:
        return "正在撤销" if run.undoing else "正在停止"
    if holds := run.open_holds:
        return _awaited(holds[0])
    for step in run.steps:
        if step.state == "retrying":
            return f"「{title(catalog, step)}」没有成功，稍后重试"
        if action := step.live:
            if step.stalled or not action.node:
                return f"「{title(catalog, step)}」在排队"
            news = action.progress or next((part.name for part in action.parts if part.state == "running"), "")
            return f"{action.node} 正在「{title(catalog, step)}」" + (f"：{news}" if news else "")
    return "正在办"


def _awaited(hold: Hold) -> str:
    if hold.kind == "approval":
        return f"等{'或'.join(name for name in hold.approvers if name not in hold.approved_by)}批准"
    return {"replan": "正在想别的办法", "takeover": "遇到了问题，等人处理"}.get(hold.kind, "等发起人确认")


def snapshot(run: Run) -> str:
    """Each step with its parameters, tries and logs, for whoever takes over."""
    lines = [f"任务 {run.id}", run.origin.text]
    for step in run.steps:
        lines.append(f"\n[{step.state}] {step.id} {step.plan.skill} {json.dumps(step.plan.params, ensure_ascii=False)}")
        for action in step.actions:
            why = f" {action.diagnosis.code}: {_message(action.diagnosis)}" if action.diagnosis else ""
            lines.append(f"  {action.kind} @{action.node or '-'} {action.state} {action.seconds:.2f}s{why}")
            lines += [f"    {part.name} {part.state} {part.seconds:.2f}s" for part in action.parts]
            lines += [f"    | {line}" for line in _without_folders(action.log).splitlines()]
    return "\n".join(lines) + "\n"
