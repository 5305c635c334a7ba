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
_AGO = re.compile(r"(?<!\d)(\d{1,3}) ?个?(秒|分钟|小时|天|周|星期)前")
_SECONDS = {"秒": 1, "分钟": 60, "小时": 3600, "天": 86400, "周": 604800, "星期": 604800}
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
        return now - timedelta(seconds=int(found[1]) * _SECONDS[found[2]])
    return next((now - timedelta(days=days) for word, days in _DAYS_AGO.items() if word in text), None)
