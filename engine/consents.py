"""The yeses that a call needs, what each question shows, and the digest that ties a yes to exactly that."""

import hashlib
import json
from typing import Any

from engine.core.turn import Consent
from engine.gate import Gate, named
from engine.plan import Origin, Refused
from skills.addresses import is_email
from skills.spec import SkillSpec
from skills.values import Result, files_in
from skills.workspace import Workspace

_LABELS = {"to": "发给", "cc": "抄送", "content": "内容"}


def consents_for(
    gate: Gate,
    origin: Origin,
    spec: SkillSpec,
    params: dict[str, Any],
    limits: list[str],
    pinned: Any,
    pinned_lines: list[str] | None,
) -> list[Consent]:
    workspace = gate.access.workspace
    config = workspace.skills.get(spec.name)
    is_risky = spec.risk == "high" or bool(config and config.approvals)
    if spec.effect == "none" and not is_risky:
        return []
    consents = []
    flowing = (params.get(param.name) for param in spec.params if param.flows)
    results = [each for value in flowing for each in (value if isinstance(value, list) else [value])]
    if cautions := [str(each["caution"]) for each in results if isinstance(each, dict) and each.get("caution")]:
        consents.append(Consent("caution", _digest(cautions), cautions))
    recipients = workspace.receivers(named(spec, params, "contact"))
    outsiders = [name for name in recipients if is_email(name) and workspace.contact_of(name) is None]
    if is_risky or (outsiders and spec.name not in gate.catalog.workflows):
        approvers, needed = gate.access.approvers(origin, limits), (config and config.approvals) or 1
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
            texts = [
                "、".join(file.name for file in files_in(each)) or Result.model_validate(each).text for each in values
            ]
        elif param.kind == "contact":
            texts = [_with_address(workspace, name) for name in workspace.receivers(values)]
        else:
            texts = [each if isinstance(each, str) else json.dumps(each, ensure_ascii=False) for each in values]
        lines.append(f"{param.label or _LABELS.get(param.name, param.name)}：{'、'.join(texts)}")
    return lines


def _with_address(workspace: Workspace, name: str) -> str:
    contact = workspace.contacts.get(name)
    if contact and contact.email:
        return f"{name} <{contact.email}>"
    return name if workspace.contact_of(name) else f"{name}（不在通讯录里）"


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:24]
