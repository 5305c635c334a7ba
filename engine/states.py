"""The three transition tables: for each state, the states that may follow it."""

from typing import Literal

RunState = Literal["ready", "running", "waiting", "completed", "failed", "cancelled"]
StepState = Literal[
    "pending", "executing", "verifying", "retrying", "succeeded", "failed", "skipped", "cancelled", "undone"
]
ActionState = Literal["queued", "running", "succeeded", "failed", "blocked", "timeout", "invalidated", "unknown"]

# An ended run runs again only because a person asks for a retry or an undo.
RUN: dict[RunState, set[RunState]] = {
    "ready": {"running"},
    "running": {"waiting", "completed", "failed", "cancelled"},
    "waiting": {"running", "completed", "failed", "cancelled"},
    "completed": {"running"},
    "failed": {"running"},
    "cancelled": {"running"},
}

STEP: dict[StepState, set[StepState]] = {
    "pending": {"executing", "succeeded", "failed", "skipped", "cancelled"},
    "executing": {"pending", "verifying", "retrying", "succeeded", "failed", "skipped", "cancelled"},
    "verifying": {"retrying", "succeeded", "failed", "cancelled"},
    "retrying": {"pending", "cancelled"},
    "succeeded": {"undone"},
    # A person decides, or a silent node comes back and says what happened.
    "failed": {"pending", "verifying", "retrying", "succeeded", "skipped"},
    "cancelled": {"pending", "executing", "failed", "succeeded"},
    "skipped": {"succeeded"},
    "undone": set(),
}

ACTION: dict[ActionState, set[ActionState]] = {
    "queued": {"running", "succeeded", "failed", "blocked", "timeout", "invalidated"},
    "running": {"succeeded", "failed", "timeout", "invalidated", "unknown"},
    "unknown": {"succeeded", "failed", "timeout", "invalidated"},
    "succeeded": set(),
    "failed": set(),
    "blocked": set(),
    "timeout": set(),
    "invalidated": set(),
}

ENDED: frozenset[RunState] = frozenset({"completed", "failed", "cancelled"})
DONE: frozenset[StepState] = frozenset({"succeeded", "skipped"})
LIVE: frozenset[ActionState] = frozenset({"queued", "running"})
