"""How much the data skills take. Past these comes a refusal, before the work starts."""

from skills.errors import Failure

MB = 2**20
SOURCE_BYTES = 500 * MB
WORKBOOK_BYTES = 100 * MB
UNPACKED_BYTES = 600 * MB
FILES = 2_000
ROWS = 5_000_000
COLUMNS = 500
CELLS = 60_000_000
REPORT_CELLS = 30_000_000
GROUPS = 100_000
PAGES = 2_000
PAGE_BYTES = 50 * MB


def check(amount: int, limit: int, what: str, unit: str, hint: str = "请把数据拆小一些再试。") -> None:
    if amount > limit:
        shown = limit // MB if unit == "MB" else limit
        raise Failure(f"{what}超过了 {shown:,} {unit}的上限。".replace("MB的", "MB 的"), code="too_large", hint=hint)
