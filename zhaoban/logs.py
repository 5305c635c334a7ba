"""One line an event, on standard error: readable on a terminal, and JSON anywhere else."""

import logging
import sys
import time
from contextlib import suppress
from typing import Any

import structlog
from structlog.processors import NAME_TO_LEVEL
from structlog.typing import EventDict

from skills.settings import scrubbed

_OWN_WORDS = {"event", "level", "timestamp", "run", "action", "subject", "skill", "state"}
_usual_level = logging.INFO
_debug_until = 0.0


class _Output:
    """A log that cannot be written, as on a full disk, must not stop whoever is logging."""

    def _write(self, line: str) -> None:
        with suppress(OSError, ValueError):
            sys.stderr.write(line + "\n")
            sys.stderr.flush()

    debug = info = warning = error = critical = _write


class _Libraries(logging.Handler):
    """Their warnings join ours. Their debug output never does, since it holds tokens and whole messages."""

    def emit(self, record: logging.LogRecord) -> None:
        try:
            level = logging.ERROR if record.levelno >= logging.ERROR else logging.WARNING
            details = {"logger": record.name, "message": record.getMessage(), "exc_info": record.exc_info}
            structlog.get_logger().log(level, "library", **details)
        except (TypeError, ValueError):
            self.handleError(record)


def _if_wanted(_logger: Any, level: str, event: EventDict) -> EventDict:
    if NAME_TO_LEVEL[level] < _usual_level and time.monotonic() >= _debug_until:
        _filter_below(_usual_level)
        raise structlog.DropEvent
    return event


def _with_run(_logger: Any, _level: str, event: EventDict) -> EventDict:
    if "action" in event:
        event.setdefault("run", str(event["action"]).partition(".")[0])
    return event


def _without_secrets(_logger: Any, _level: str, event: EventDict) -> EventDict:
    """Before it is rendered, which would escape a secret out of recognition."""
    return {
        name: value if name in _OWN_WORDS or isinstance(value, int | float) else scrubbed(str(value))
        for name, value in event.items()
        if value is not None
    }


def set_up_logs(level: int = logging.INFO) -> None:
    global _usual_level
    _usual_level, is_terminal = level, sys.stderr.isatty()
    logging.basicConfig(level=logging.WARNING, handlers=[_Libraries(logging.WARNING)])
    structlog.configure(
        processors=[
            _if_wanted,
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper("%Y-%m-%d %H:%M:%S" if is_terminal else "iso", utc=not is_terminal),
            structlog.processors.format_exc_info,
            _with_run,
            _without_secrets,
            structlog.dev.ConsoleRenderer(colors=False, pad_event_to=0)
            if is_terminal
            else structlog.processors.JSONRenderer(ensure_ascii=False),
        ],
        logger_factory=lambda *_: _Output(),
    )
    show_debug(0)


def show_debug(seconds: float) -> None:
    """It ends by itself, also on a node that has lost its coordinator."""
    global _debug_until
    _debug_until = time.monotonic() + seconds
    _filter_below(logging.DEBUG if seconds else _usual_level)


def _filter_below(level: int) -> None:
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(level))
