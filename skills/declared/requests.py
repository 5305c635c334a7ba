"""One declared HTTP request. Values go in as text and can change nothing else about it."""

import json
import re
import time
from typing import TYPE_CHECKING, Annotated, Any, Literal
from urllib.parse import quote, unquote, urlencode, urljoin, urlsplit

from pydantic import BeforeValidator, Field

from skills.declared.declaration import Declaration, Wrong
from skills.declared.placeholders import Filler, as_text, holes
from skills.declared.replies import Test
from skills.errors import Failure, NotDone
from skills.settings import Section

if TYPE_CHECKING:
    from skills.builtin.web.fetching import Response

MAX_REDIRECTS = 5

_ORIGIN = re.compile(r"(https?://[^/?#\s]|\$\{\w+\})[^/?#\s]*")
_HEADER = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")

Method = Annotated[
    Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"], BeforeValidator(lambda written: str(written).upper())
]
Numbers = Annotated[list[int], BeforeValidator(lambda written: [written] if isinstance(written, int) else written)]


class Request(Section):
    method: Method = "GET"
    url: str
    query: dict[str, Any] = {}
    headers: dict[str, str] = {}
    json_body: Any = Field(None, alias="json")
    form: dict[str, Any] | None = None
    status: Numbers = []
    """Any 2xx if left out."""
    success: Test = None

    @property
    def only_reads(self) -> bool:
        return self.method in ("GET", "HEAD")

    @property
    def origin(self) -> str:
        """As it was written: the scheme and the host, or the variable that stands for them."""
        match = _ORIGIN.match(self.url)
        return match[0] if match else ""

    def accepts(self, status: int) -> bool:
        return status in self.status if self.status else 200 <= status < 300

    def check_in(self, owner: Declaration, at: str, *also: str) -> None:
        written = {"url": self.url, "query": self.query, "headers": self.headers, "form": self.form}
        for key, value in (written | {"json": self.json_body}).items():
            owner.check_holes(at + key, value, *also)
        owner.check_test(at + "success", self.success, "http_status")
        if not self.origin or "#" in self.url:
            raise Wrong(at + "url", "要写成以 https://、http:// 或 ${环境变量} 开头的网址，不带 #")
        if any(holes(self.origin)):
            raise Wrong(at + "url", "参数不能写在主机名里，只能写在它后面的路径或查询里")
        if self.json_body is not None and self.form is not None:
            raise Wrong(at + "form", "json 和 form 只能写一个")
        if "method" not in self.model_fields_set and (self.json_body is not None or self.form is not None):
            raise Wrong(at + "method", '带 json 或 form 的请求要写明方法，比如 method = "POST"')
        for name in self.headers:
            if not _HEADER.fullmatch(name) or name.lower() in ("content-length", "transfer-encoding"):
                raise Wrong(f"{at}headers.{name}", "不能用这个请求头的名字")

    def send(self, filler: Filler, timeout: float, max_bytes: int) -> "Response":
        """Only a request that reads follows a redirect, and only on its own site."""
        from skills.builtin.web.fetching import fetch

        url, (kind, body) = self._address(filler), self._body(filler)
        headers = self._headers(filler)
        if kind and "content-type" not in map(str.lower, headers):
            headers["Content-Type"] = kind
        options: dict[str, Any] = {"headers": headers, "body": body, "named": [url], "max_bytes": max_bytes}
        deadline = time.monotonic() + timeout
        for _ in range(MAX_REDIRECTS + 1):
            response = fetch(url, method=self.method, timeout=timeout, follow=False, **options)
            if not self._is_redirect(response):
                return response
            target = _on_same_site(url, response.headers["Location"])
            if target is None:
                hint = "如果接口搬家了，请管理员把 url 改成新的地址。"
                raise Failure("接口要跳转到别的网站，没有跟过去。", code="bad_redirect", hint=hint)
            url, timeout = target, max(round(deadline - time.monotonic(), 1), 0.1)
        raise Failure(f"接口不停地跳转，超过了 {MAX_REDIRECTS} 次。", code="too_many_redirects")

    def _is_redirect(self, response: "Response") -> bool:
        return response.is_redirect and self.only_reads and not self.accepts(response.status)

    def _address(self, filler: Filler) -> str:
        path, _, query = self.url.removeprefix(self.origin).partition("?")
        base = filler.text(self.origin).strip()
        segments = [_segment(segment, filler) for segment in path.split("/")]
        address = (base.rstrip("/") if path else base) + "/".join(segments)
        pairs = filter(None, [filler.text(query, _escaped, _escaped), _encoded(filler.value(self.query))])
        for each in pairs:
            address += ("&" if "?" in address else "?") + each
        return address

    def _headers(self, filler: Filler) -> dict[str, str]:
        headers = {}
        for name, written in self.headers.items():
            value = filler.text(written, _escaped if name.lower() == "cookie" else str)
            if _CONTROL.search(value):
                raise _unfit(f"请求头 {name} 里不能有换行或控制字符。")
            if value:
                headers[name] = value
        return headers

    def _body(self, filler: Filler) -> tuple[str, bytes | None]:
        if self.form is not None:
            return "application/x-www-form-urlencoded; charset=utf-8", _encoded(filler.value(self.form)).encode()
        if self.json_body is not None:
            return "application/json; charset=utf-8", json.dumps(
                filler.value(self.json_body), ensure_ascii=False
            ).encode()
        return "", None


def _on_same_site(url: str, location: str) -> str | None:
    try:
        target = urljoin(url, location)
        return target if urlsplit(target)[:2] == urlsplit(url)[:2] else None
    except ValueError:
        return None


def _escaped(text: str) -> str:
    return quote(text, safe="")


def _unfit(message: str) -> NotDone:
    return NotDone(message, code="invalid_params", passing=False)


def _segment(written: str, filler: Filler) -> str:
    """Some proxies decode %2F before they resolve `..`, so escaping is not enough. An empty id would name the list."""
    segment = filler.text(written, _escaped, quote)
    if any(holes(written)):
        plain = unquote(segment)
        if not plain.strip() or {".", ".."} & set(re.split(r"[/\\;]", plain)):
            raise _unfit(f"“{filler.quoted(plain, 50)}”不能放进网址的路径里。" if plain else f"{written} 不能为空。")
    return segment


def _encoded(fields: dict[str, Any]) -> str:
    """A list repeats its key."""
    lists = {key: value if isinstance(value, list) else [value] for key, value in fields.items()}
    return urlencode([(key, as_text(item)) for key, items in lists.items() for item in items], quote_via=quote)
