"""What the audit log's events are called."""

_KINDS = {
    "run": "任务",
    "step": "步骤",
    "action": "执行",
    "approval": "审批",
    "caution": "确认",
    "takeover": "人工处理",
    "proposal": "新计划",
    "replan": "重新规划",
    "session": "登录",
    "lesson": "教学",
    "node": "节点",
    "admission": "成员",
    "schedule": "定时任务",
    "workflow": "流程",
    "rule": "规则",
}
_EVENTS = {
    "requested": "发起",
    "pending": "待办",
    "running": "开始",
    "executing": "开始",
    "waiting": "暂停",
    "verifying": "核实",
    "retrying": "将重试",
    "completed": "完成",
    "succeeded": "成功",
    "failed": "失败",
    "skipped": "跳过",
    "cancelled": "取消",
    "undone": "撤销",
    "blocked": "受阻",
    "timeout": "超时",
    "invalidated": "作废",
    "unknown": "结果不明",
    "asked": "发起",
    "closed": "结束",
    "refused": "被拒",
    "made": "创建",
    "changed": "修改",
    "published": "发布",
    "removed": "移除",
    "deleted": "删除",
    "paused": "暂停",
    "active": "恢复",
    "fired": "触发",
    "approved": "获批",
    "approving": "待批",
    "ended": "结束",
    "orphaned": "没有负责人",
    "invited": "邀请",
    "forgotten": "过期清理",
}
CHOICES = {
    "approve": "批准",
    "reject": "拒绝",
    "retry": "重试",
    "skip": "跳过",
    "done": "确认已完成",
    "undo": "撤销",
    "give_up": "放弃",
    "cancel": "取消",
}
_WHOLE = {
    "session.started": "登录",
    "session.ended": "退出登录",
    "lesson.taught": "教了一个说法",
    "lesson.removed": "删了一个说法",
    "backup.made": "备份",
    "logs.debug_on": "打开调试日志",
    "logs.debug_off": "关闭调试日志",
    "listener.invited": "发收音令牌",
    "listener.removed": "作废收音令牌",
    "backup.restored": "从备份恢复",
    "backup.settled": "确认恢复后不会再重发",
    "messages.resent": "重发消息",
    "retention.applied": "清理过期数据",
    "retention.asked": "要求清理",
    "rule.judged": "处理规则的判定",
    "rule.replayed": "重放事件",
    "audit.exported": "导出审计日志",
}


def spelled(event: str) -> str:
    """`event` is a kind and what happened to it, such as `step.failed` or `approve.decided`."""
    kind, _, what = event.partition(".")
    if kind in CHOICES:
        return CHOICES[kind] + ("（没有生效）" if what == "refused" else "")
    return _WHOLE.get(event) or (_KINDS[kind] + _EVENTS[what] if kind in _KINDS and what in _EVENTS else event)


def called(text: str) -> set[str]:
    """The events whose words hold the text."""
    events = [f"{kind}.{what}" for kind in _KINDS for what in _EVENTS]
    events += [*_WHOLE, *(f"{choice}.{what}" for choice in CHOICES for what in ("decided", "refused"))]
    return {event for event in events if text in spelled(event)}
