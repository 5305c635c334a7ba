"""Reads events from JSON: the fixed body, a foreign system's own, or a list of either."""

import hashlib
import json
import re
from datetime import datetime
from typing import Any

from pydantic_core import from_json

from engine.clock import timestamp
from engine.plan import Refused
from scheduler.rules.event import Event, exact
from scheduler.rules.settings import Source

MAX_EVENT_BYTES = 1_000_000
MAX_BATCH_BYTES = 4_000_000
MAX_BATCH = 10_000

_NAME = re.compile(r"[^\x00-\x1f]{1,200}")
_FIXED = frozenset({"id", "object", "payload"})
_FIXED_WITH_TIME = _FIXED | {"time"}
_GAP = re.compile(r"[\s,]*")
_DATE = re.compile(r"(\d{4})[-/.年](\d{1,2})[-/.月](\d{1,2})日?")
_EARLIEST, _LATEST = 1e8, 5e9


class Reader:
    """Each method raises `Refused` with the cause."""

    def __init__(self, name: str, source: Source, timezone: str, collector: str = "webhook") -> None:
        self._name = name
        self._source = source
        self._timezone = timezone
        self._collector = collector

    def one(self, raw: bytes) -> Event:
        if len(raw) > MAX_EVENT_BYTES:
            raise too_large(MAX_EVENT_BYTES)
        body = _parsed(raw)
        if not isinstance(body, dict):
            hint = f"一次送多条，请发到 /api/events/{self._name}/batch。" if isinstance(body, list) else ""
            raise _invalid(f'事件要是一个 JSON 对象，比如 {{"id": "1", "object": "A1", "payload": {{}}}}。{hint}')
        source = self._source
        if (source.id or source.object or source.time) and not _FIXED <= body.keys() <= _FIXED_WITH_TIME:
            return self.mapped(body, raw, hashlib.sha256(raw).hexdigest())
        key, subject, payload = _name(body.get("id"), "id"), _name(body.get("object"), "object"), body.get("payload")
        if not isinstance(payload, dict):
            raise _invalid("缺少 payload。" if payload is None else "payload 要是一个 JSON 对象。")
        time = None if body.get("time") is None else self._time(body["time"], "time")
        return Event(self._name, key, subject, exact(payload), time, self._collector, raw, source.limits)

    def many(self, raw: bytes) -> list[Event]:
        """From a JSON array. Each keeps its own bytes of it."""
        bodies = _parsed(raw)
        if not isinstance(bodies, list):
            raise _invalid("一批事件要写成 JSON 数组。")
        if len(bodies) > MAX_BATCH:
            raise Refused(f"一批最多 {MAX_BATCH} 条事件，这里有 {len(bodies)} 条。", "too_large")
        text, decoder, events = raw.decode("utf-8-sig"), json.JSONDecoder(), []
        end = text.index("[") + 1
        for number in range(1, len(bodies) + 1):
            start = gap.end() if (gap := _GAP.match(text, end)) else end
            _, end = decoder.raw_decode(text, start)
            try:
                events.append(self.one(text[start:end].encode()))
            except Refused as refusal:
                raise Refused(f"第 {number} 条：{refusal}整批都没有收下。", refusal.code) from None
        return events

    def one_or_many(self, raw: bytes) -> list[Event]:
        return self.many(raw) if isinstance(_parsed(raw), list) else [self.one(raw)]

    def mapped(self, body: dict[str, Any], raw: bytes | None, default_id: str) -> Event:
        """The whole body is the payload. Without a path for it, the object is the source."""
        source = self._source
        key = _name(_at(body, source.id), source.id) if source.id else default_id
        subject = _name(_at(body, source.object), source.object) if source.object else self._name
        time = self._time(_at(body, source.time), source.time) if source.time else None
        return Event(self._name, key, subject, exact(body), time, self._collector, raw, source.limits)

    def _time(self, value: Any, field: str) -> float:
        if isinstance(value, str) and re.fullmatch(r"[0-9]{10}(?:[0-9]{3})?", value):
            value = int(value)
        try:
            if type(value) in (int, float) and value >= _EARLIEST:
                seconds = float(value / 1000 if value > _LATEST else value)
            else:
                seconds = moment(str(value), self._timezone)
        except (ValueError, OverflowError):
            seconds = 0
        if not _EARLIEST <= seconds <= _LATEST:
            raise _invalid(f"{field} 要写成 2027-01-31T08:00:00+08:00 这样，或者是秒、毫秒时间戳。")
        return seconds


def moment(text: str, timezone: str) -> float:
    """Local time, unless it names its offset. Raises `ValueError`."""
    iso = _DATE.sub(lambda date: f"{date[1]}-{date[2]:0>2}-{date[3]:0>2}", text.strip(), count=1)
    read = datetime.fromisoformat(re.sub(r" (\d):", r" 0\1:", iso))
    return timestamp(read, timezone)


def too_large(limit: int) -> Refused:
    return Refused(f"内容太大了，不能超过 {limit // 10**6} MB。", "too_large")


def _invalid(why: str) -> Refused:
    return Refused(why, "invalid_event")


def _parsed(raw: bytes) -> Any:
    try:
        return from_json(raw.removeprefix(b"\xef\xbb\xbf"), allow_inf_nan=False)
    except ValueError as error:
        raise _invalid(f"不是 UTF-8 编码的有效 JSON（{error}）。") from None


def _name(value: Any, field: str) -> str:
    if value is None:
        raise _invalid(f"缺少 {field}。")
    if type(value) not in (str, int) or not _NAME.fullmatch(text := str(value)):
        raise _invalid(f"{field} 要是文字或整数，1 到 200 个字，不能有控制字符。")
    return text


def _at(body: dict[str, Any], path: str) -> Any:
    if path in body:
        return body[path]
    value: Any = body
    for part in path.split("."):
        if isinstance(value, list) and part.isdecimal() and int(part) < len(value):
            value = value[int(part)]
        else:
            value = value.get(part) if isinstance(value, dict) else None
    return value
