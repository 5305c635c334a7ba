"""When an entry was published, as lists and feeds write it."""

import re
import unicodedata
from contextlib import suppress
from datetime import datetime, timedelta
from email.utils import parsedate_to_datetime
from zoneinfo import ZoneInfo

_CLOCK = r"(?:\s*(\d{1,2}):(\d\d))?"
_FULL = re.compile(r"(?<!\d)(\d{4}) ?[-/.年] ?(\d{1,2}) ?[-/.月] ?(\d{1,2})(?!\d)日?" + _CLOCK)
_THIS_YEAR = re.compile(r"(?<![\d/-])()(\d{1,2})[-/月](\d{1,2})(?![\d/-])日?" + _CLOCK)
_AGO = re.compile(
    r"(?<!\d)(\d{1,3}|(?<![一二三四五六七八九十])[半一二两三四五六七八九十]) ?个?(秒|分钟|小时|天|周|星期|月|年)前"
)
_COUNTS = {"半": 0.5, "两": 2} | dict(zip("一二三四五六七八九十", range(1, 11), strict=True))
_DAYS = {"秒": 1 / 86400, "分钟": 1 / 1440, "小时": 1 / 24, "天": 1, "周": 7, "星期": 7, "月": 30, "年": 365}
_DAYS_AGO = {"刚刚": 0, "今天": 0, "昨天": 1, "前天": 2}


def moment_in(text: str, now: datetime, zone: str) -> datetime | None:
    """In local time, which a time without a zone is taken to be already."""
    text = unicodedata.normalize("NFKC", text).strip()
    for parse in (datetime.fromisoformat, parsedate_to_datetime):
        with suppress(ValueError, OverflowError):
            # Chinese sites mean China Standard Time.
            moment = parse(text.replace("CST", "+0800"))
            return moment.astimezone(ZoneInfo(zone)).replace(tzinfo=None) if moment.tzinfo else moment
    if found := _FULL.search(text) or _THIS_YEAR.search(text):
        year, month, day, hour, minute = (int(part or 0) for part in found.groups())
        with suppress(ValueError):
            return datetime(year or now.year - ((month, day) > (now.month, now.day)), month, day, hour, minute)
    if found := _AGO.search(text):
        return now - timedelta(days=(_COUNTS.get(found[1]) or int(found[1])) * _DAYS[found[2]])
    return next((now - timedelta(days=days) for word, days in _DAYS_AGO.items() if word in text), None)
