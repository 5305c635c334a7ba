"""What the commands call the API's states. The console has the same words."""

STATES = {
    "ready": "排队中",
    "running": "进行中",
    "waiting": "等人处理",
    "completed": "已完成",
    "failed": "失败",
    "cancelled": "已取消",
    "pending": "未开始",
    "executing": "执行中",
    "verifying": "核实中",
    "retrying": "等待重试",
    "succeeded": "成功",
    "skipped": "已跳过",
    "undone": "已撤销",
    "queued": "排队中",
    "blocked": "受阻",
    "timeout": "超时",
    "invalidated": "已作废",
    "unknown": "结果不明",
}
"""Of runs, steps and actions."""
KINDS = {"run": "执行", "verify": "核实", "undo": "撤销"}
HOLDS = {
    "approval": "等审批",
    "caution": "等确认",
    "proposal": "等确认新计划",
    "replan": "在重新规划",
    "takeover": "等人接手",
}
DELIVERIES = {"pending": "等待发出", "sending": "正在发送", "delivered": "已送达", "dead": "没有送达"}
NODES = {"online": "在线", "draining": "正在退出", "offline": "离线"}
SCHEDULES = {
    "active": "启用中",
    "paused": "已暂停",
    "approving": "等待批准",
    "orphaned": "等人接手",
    "ended": "已结束",
    "deleted": "已删除",
}
FIRINGS = STATES | {"waiting": "等着开始", "refused": "被拒绝"}
OUTCOMES = {
    "matched": "触发",
    "held": "拦下",
    "error": "出错",
    "undecided": "待判断",
    "unmatched": "不符合",
    "refused": "被拒绝",
    "dropped": "已作废",
    "completed": "办成",
    "failed": "没办成",
}
"""Of a rule's verdicts, and of what they led to."""
RULE_ACTIONS = {
    "behind": "排队中",
    "ready": "排队中",
    "running": "进行中",
    "unjudged": "等待判断",
    "judging": "判断中",
    "unsure": "等人判断",
    "asking": "等人判断",
    "done": "已结束",
    "refused": "被拒绝",
    "dropped": "已放弃",
}


def padded(word: str) -> str:
    """To the width of the longest, for a column."""
    return word + "  " * (4 - len(word))
