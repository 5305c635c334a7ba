"""`zhaoban clean` and `zhaoban debug`."""

from datetime import datetime

from zhaoban.admin import Admin, row


class OperationsAdmin(Admin):
    def clean(self) -> None:
        row(self._call("POST", "/cleanups")["text"])

    def debug(self, is_on: bool | None, minutes: float) -> None:
        wish = None if is_on is None else {"debug": is_on, "minutes": minutes}
        until = self._call("POST" if wish else "GET", "/logs", wish)["until"]
        row(
            f"调试日志开着，{datetime.fromisoformat(until).astimezone():%m-%d %H:%M} 自动关闭。"
            if until
            else "调试日志关着。"
        )
