"""The yeses that a call needs, what each question shows, and the digest that ties a yes to exactly that."""

import hashlib
import json
from collections.abc import Collection
from typing import Any

from engine.core.turn import Consent
from engine.gate import Gate, named
from engine.plan import Origin, Refused
from skills.addresses import is_email
from skills.spec import SkillSpec
from skills.values import Result, files_in
from skills.workspace import Workspace

_LABELS = {"to": "发给", "cc": "抄送", "content": "内容", "text": "内容", "who": "给谁"}


def consents_for(
    gate: Gate,
    origin: Origin,
    spec: SkillSpec,
    params: dict[str, Any],
    limits: list[str],
    pinned: Any,
    pinned_lines: list[str] | None,
    least: int,
) -> list[Consent]:
    workspace = gate.access.workspace
    if spec.effect == "none" and not approvals_needed(gate, spec, params):
        return []
    flowing = (params.get(param.name) for param in spec.params if param.flows)
    results = [each for value in flowing for each in (value if isinstance(value, list) else [value])]
    consents = cautions_of(results)
    needed = max(approvals_needed(gate, spec, params), least)
    if needed and not (origin.approved and standing_digest(gate, spec, params) in origin.approved):
        approvers, config = gate.access.approvers(origin, limits), workspace.skills.get(spec.name)
        if len(approvers) < needed:
            raise Refused(
                f"「{spec.title}」需要发起人以外的 {needed} 位审批人批准，但现在没有这么多合适的审批人。"
                '请管理员在 zhaoban.toml 里给联系人加上 role = "approver"。',
                "no_approver",
            )
        lines = [
            *(pinned_lines or shown(workspace, spec, params)),
            f"批准只对当前版本有效（{spec.name} {spec.version}）",
        ]
        seconds = (config.approval_hours if config else 24) * 3600
        consents.append(
            Consent("approval", _digest([params, lines, pinned, needed]), lines, approvers, needed, seconds)
        )
    return consents


def cautions_of(results: list[Any], but: Collection[str] = ()) -> list[Consent]:
    found = (str(each["caution"]) for each in results if isinstance(each, dict) and each.get("caution"))
    cautions = [each for each in found if each not in but]
    return [Consent("caution", _digest(cautions), cautions)] if cautions else []


def approvals_needed(gate: Gate, spec: SkillSpec, params: dict[str, Any]) -> int:
    workspace = gate.access.workspace
    if (config := workspace.skills.get(spec.name)) and config.approvals:
        return config.approvals
    if spec.risk == "high" or spec.effect == "none" or spec.name in gate.catalog.workflows:
        return int(spec.risk == "high")
    recipients = workspace.receivers(named(spec, params, "contact"))
    return int(any(is_email(name) and workspace.contact_of(name) is None for name in recipients))


def standing_digest(gate: Gate, spec: SkillSpec, params: dict[str, Any]) -> str:
    """Of all that stays the same from one firing of a schedule to the next: not its periods, nor its results."""
    moving = {param.name for param in spec.params if param.flows or param.kind == "period"}
    fixed = {name: value for name, value in params.items() if name not in moving}
    lines = shown(gate.access.workspace, spec, fixed)
    return _digest([spec.name, spec.version, fixed, lines, approvals_needed(gate, spec, params)])


def merged(consents: list[Consent]) -> Consent:
    """One question that shows, and covers, what each item of a `for_each` would have asked."""
    first, digest = consents[0], _digest(sorted(each.digest for each in consents))
    if first.kind != "approval":
        return Consent(first.kind, digest, list(dict.fromkeys(line for each in consents for line in each.lines)))
    common = [line for line in first.lines if all(line in each.lines for each in consents)]
    own = ("；".join(line for line in each.lines if line not in common) for each in consents)
    lines = [f"共 {len(consents)} 项", *filter(None, own), *common]
    approvers = [name for name in first.approvers if all(name in each.approvers for each in consents)]
    return Consent(first.kind, digest, lines, approvers, first.needed, first.seconds)


def shown(workspace: Workspace, spec: SkillSpec, params: dict[str, Any]) -> list[str]:
    lines = []
    for param in spec.params:
        value = params.get(param.name)
        if value is None:
            continue
        values = value if isinstance(value, list) and param.many else [value]
        if param.flows:
            texts = list(map(_named_result, values))
        elif param.kind == "contact":
            texts = [_with_address(workspace, name) for name in workspace.receivers(values)]
        else:
            texts = [each if isinstance(each, str) else json.dumps(each, ensure_ascii=False) for each in values]
        lines.append(f"{param.label or _LABELS.get(param.name, param.name)}：{'、'.join(texts)}")
    return lines


def _named_result(output: Any) -> str:
    if isinstance(output, dict) and {"data", "rows", "dataset"} <= output.keys():
        return f"{output.get('title') or output['dataset']}（{output['rows']} 行）"
    return "、".join(file.name for file in files_in(output)) or Result.model_validate(output).text


def _with_address(workspace: Workspace, name: str) -> str:
    contact = workspace.contacts.get(name)
    if contact and contact.email:
        return f"{name} <{contact.email}>"
    return name if workspace.contact_of(name) else f"{name}（不在通讯录里）"


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:24]
