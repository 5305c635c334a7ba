"""A source that is an HTTP API with JSON answers. Either every page is read, or the run fails."""

import json
import urllib.error
import urllib.request
from collections.abc import Iterator
from datetime import timedelta
from http.client import HTTPException
from typing import Any
from urllib.parse import parse_qsl, quote, urlencode, urljoin, urlsplit

import polars as pl

from skills.builtin.tables import limits
from skills.builtin.tables.grid import ROW, Part, Source
from skills.builtin.tables.layout import column_names
from skills.builtin.tables.source import needed_columns
from skills.dataset import ApiConfig, DatasetConfig
from skills.errors import Failure
from skills.period import Period

_TIMEOUT_SECONDS = 30
_DAY = timedelta(days=1)
_CHECK = "请管理员检查这个数据集的 source 和 api 设置。"
_MORE = ("has_more", "hasMore", "has_next", "hasNext", "next", "next_cursor", "nextCursor", "next_page", "nextToken")
_TOTAL = ("total", "total_count", "totalCount")


def read_api(name: str, config: DatasetConfig, windows: list[Period]) -> Source:
    api, label = config.api, f"{name}的接口"
    asked: list[Period | None] = [*windows] if windows and (api.start or api.end) else [None]
    frames = [_frame(label, config.source, api, window) for window in asked]
    wanted = needed_columns(config)
    header = list(dict.fromkeys(column for frame in frames for column in frame.columns)) or wanted
    names = dict(zip(header, column_names(label, header, wanted), strict=True))
    empty = pl.DataFrame(schema=dict.fromkeys(header, pl.String))
    parts = [
        Part(label, pl.concat([empty, frame], how="diagonal").rename(names).with_row_index(ROW, 1), within=window)
        for frame, window in zip(frames, asked, strict=True)
    ]
    return Source(parts, partial=asked != [None])


def _frame(label: str, source: str, api: ApiConfig, window: Period | None) -> pl.DataFrame:
    query: dict[str, object] = {}
    # A day wider on both sides: an API may count its end in or out, and in any zone.
    if window and api.start:
        query[api.start] = window.start.date() - _DAY
    if window and api.end:
        query[api.end] = window.last_day + 2 * _DAY
    frames = [pl.DataFrame()]
    for page in _pages(label, _with(source, query), api):
        rows = [dict(_flat(row)) for row in page]
        schema = dict.fromkeys((column for row in rows for column in row), pl.String)
        limits.check(len(schema), limits.COLUMNS, f"{label}的列数", "列")
        frames.append(pl.DataFrame(rows, schema))
    return pl.concat(frames, how="diagonal")


def _pages(label: str, first: str, api: ApiConfig) -> Iterator[list[dict[str, Any]]]:
    seen: set[int] = set()
    count, url = 0, first
    for number in range(limits.PAGES + 1):
        limits.check(number + 1, limits.PAGES, f"{label}的页数", "页", "请管理员在 source 里调大每页的行数。")
        if api.page or api.offset:
            url = _with(first, {api.page: api.first_page + number} if api.page else {str(api.offset): count})
        answer = _get(label, url, api)
        rows = _at(answer, api.rows)
        if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
            raise Failure(f"{label}的答复里找不到数据行。", code="bad_answer", hint=_CHECK)
        if rows and (mark := hash(str(rows))) in seen:
            raise Failure(f"{label}翻页后给的还是同一页。", code="bad_paging", hint=_CHECK)
        if rows:
            seen.add(mark)
            yield rows
        count += len(rows)
        total = _total(answer, api)
        limits.check(max(count, total or 0), limits.ROWS, f"{label}的行数", "行", "请缩短时间段。")
        if api.next and (onward := _at(answer, api.next)):
            url = _with(first, {api.cursor: onward}) if api.cursor else _same_site(label, url, str(onward))
        elif not (api.page or api.offset) or not rows or (api.total and total is not None and count >= total):
            paged = api.page or api.offset or api.next
            if (total or 0) > count or (not paged and any(_beside_rows(answer, api, _MORE))):
                message = f"{label}还有没取到的数据（只取到 {count:,} 行）。"
                raise Failure(message, code="bad_paging", hint="请管理员检查 api 里翻页的设置：page、offset 或 next。")
            return


def _total(answer: Any, api: ApiConfig) -> int | None:
    stated = [_at(answer, api.total)] if api.total else _beside_rows(answer, api, _TOTAL)
    return next((int(each) for each in stated if str(each).isdecimal()), None)


def _beside_rows(answer: Any, api: ApiConfig, names: tuple[str, ...]) -> list[Any]:
    holder = _at(answer, (api.rows or "").rpartition(".")[0])
    return [_at(place, name) for place in (holder, answer) for name in names]


def _at(value: Any, path: str | None) -> Any:
    for key in path.split(".") if path else ():
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _flat(row: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str | None]]:
    for key, value in row.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield (
                prefix + key,
                value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False),
            )


def _with(url: str, query: dict[str, object]) -> str:
    parts = urlsplit(url)
    kept = [pair for pair in parse_qsl(parts.query, keep_blank_values=True) if pair[0] not in query]
    return parts._replace(path=quote(parts.path, safe="/%:@,;="), query=urlencode([*kept, *query.items()])).geturl()


def _same_site(label: str, current: str, onward: str) -> str:
    """An answer is data: it may not send the node, and its token, to another address."""
    url = urljoin(current, onward)
    if urlsplit(url)[:2] != urlsplit(current)[:2]:
        raise Failure(f"{label}把请求指向了别的地址，没有跟过去。", code="other_site", hint=_CHECK)
    return _with(url, {})


def _get(label: str, url: str, api: ApiConfig) -> Any:
    class SameSite(urllib.request.HTTPRedirectHandler):
        def redirect_request(self, *details: Any) -> urllib.request.Request | None:
            _same_site(label, url, details[-1])
            return super().redirect_request(*details)

    headers = {"Accept": "application/json"} | {name: value.reveal() for name, value in api.headers.items()}
    try:
        request = urllib.request.Request(url, headers=headers)
        with urllib.request.build_opener(SameSite).open(request, timeout=_TIMEOUT_SECONDS) as response:
            body = response.read(limits.PAGE_BYTES + 1)
        limits.check(len(body), limits.PAGE_BYTES, f"{label}的一页", "MB", "请管理员改成分页读取。")
        # Numbers stay as they were written: a float would lose fen and digits.
        return json.loads(body, parse_float=str)
    except urllib.error.HTTPError as error:
        error.close()
        passing = error.code in (408, 429) or error.code >= 500
        hint = "可以稍后再试。" if passing else _CHECK
        raise Failure(f"{label}答复了错误 {error.code}。", code="api_error", hint=hint, passing=passing) from None
    except (OSError, HTTPException):
        raise Failure(f"连不上{label}。", code="api_unreachable", hint=_CHECK, passing=True) from None
    except ValueError:
        raise Failure(f"{label}没有给出 JSON 答复。", code="bad_answer", hint=_CHECK) from None
