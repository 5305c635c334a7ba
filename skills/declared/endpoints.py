"""`[endpoints."crm.tag"]`: an HTTP request as a skill, with the requests that check it and undo it."""

import mimetypes
from contextlib import suppress
from email.message import EmailMessage
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from pydantic import Field

from skills.context import Context
from skills.contract import Skill
from skills.declared.declaration import Declaration, Wrong
from skills.declared.placeholders import Filler, holes
from skills.declared.replies import Test, complaint, output_of, parsed, passes, reports_error, text_of
from skills.declared.requests import Request
from skills.errors import Failure, NotDone
from skills.spec import Effect
from skills.values import File, Result, portable_name

if TYPE_CHECKING:
    from skills.builtin.web.fetching import Response

# Statuses with which a server turns a request away without acting on it. 409 may mean "already under way".
_TURNED_AWAY = (400, 401, 402, 403, 404, 405, 406, 408, 410, 411, 412, 413, 414, 415, 422, 428, 429, 431)
_NOT_THERE = (404, 410)
_DOCUMENTS = ("image/", "application/pdf", "application/zip", "application/vnd.ms-", "application/vnd.openxml")
_KEY_HINT = "请管理员检查这个接口的密钥和权限。"
# For the node's own limit, which ends the whole process and so can say less about the cause.
_GRACE_SECONDS = 10


class Endpoint(Declaration, Request):
    not_done: Test = None
    """Picks out the failed replies after which it is certain that nothing happened."""
    verify: Request | None = None
    undo: Request | None = None
    timeout: float = Field(20, gt=0, le=3600)
    max_mb: float = Field(5, gt=0, le=100)

    @property
    def _effect(self) -> Effect:
        return self.effect or ("none" if self.only_reads else "once")

    def skill_named(self, name: str) -> Skill[..., Any]:
        self.check()
        risk = self.risk or ("low" if self.only_reads and self._effect == "none" else "high")
        actions = (self._run, self._verify if self.verify else None, self._undo if self.undo else None)
        timeout = 2 * self.timeout + _GRACE_SECONDS
        return self._skill(name, actions, effect=self._effect, risk=risk, timeout=timeout, limit=self.limit)

    def check(self) -> None:
        super().check()
        self.check_in(self, "")
        self.check_test("not_done", self.not_done, "http_status")
        for name, parameter in self.params.items():
            if parameter.type == "file":
                raise Wrong(f"params.{name}", "接口不能上传文件，file 只能用在脚本里")
        if self._effect == "none" and (self.verify or self.undo):
            raise Wrong("effect", '只读的请求用不着 verify 和 undo；它会改动数据的话，请写 effect = "once"')
        if self.verify:
            self.verify.check_in(self, "verify.")
            if self.verify.success is None and not self.verify.status:
                raise Wrong("verify.success", "要写明怎样的答复才算已经生效；只看状态码的话，写 status = 200")
        if self.undo:
            self.undo.check_in(self, "undo.", *(["found"] if self.verify else []))
            if "method" not in self.undo.model_fields_set:
                raise Wrong("undo.method", '要写明方法，比如 method = "DELETE"')

    def _ask(self, request: Request, filler: Filler) -> Filler:
        """The values, with the answer among them."""
        if request is not self and request.origin == self.origin:
            # The credentials, but no idempotency key: with it, the server would take an undo for a repeat.
            own = {"content-type", *map(str.lower, request.headers)}
            shared = {
                key: text for key, text in self.headers.items() if key.lower() not in own and not any(holes(text))
            }
            request = request.model_copy(update={"headers": shared | request.headers})
        response = request.send(filler, self.timeout, int(self.max_mb * 10**6))
        return filler.knowing(_response=response, http_status=response.status, reply=parsed(text_of(response.body)))

    def _run(self, ctx: Context, arguments: dict[str, Any]) -> Any:
        answer = self._done(self, self.filler(ctx, arguments))
        if self.output is None and (file := _download(ctx, answer.values["_response"])):
            return Result(files=[file])
        if self.output is None and self._effect != "none":
            return None
        return output_of(self.output or "{reply}", answer, has_effect=self._effect != "none")

    def _done(self, request: Request, filler: Filler) -> Filler:
        answer = self._ask(request, filler)
        status = answer.values["http_status"]
        if not request.accepts(status):
            raise self._failure(answer, is_certain=status in _TURNED_AWAY)
        try:
            worked = passes(request.success, answer) if request.success else not reports_error(answer.values["reply"])
        except Failure:
            if not reports_error(answer.values["reply"]):
                raise
            worked = False
        if not worked:
            raise self._failure(answer)
        return answer

    def _failure(self, answer: Filler, is_certain: bool = False) -> Failure:
        status, reason = answer.values["http_status"], complaint(answer)
        if self.not_done and not is_certain:
            with suppress(Failure):
                is_certain = passes(self.not_done, answer)
        code, what = ("rejected", "接口没有办成") if status < 300 else ("http_error", f"接口答复了 HTTP {status}")
        return (NotDone if is_certain else Failure)(
            f"{what}：{reason}。" if reason else f"{what}。",
            code=code,
            hint=_KEY_HINT if status in (401, 403) else "",
            passing=answer.values["_response"].is_passing,
        )

    def _verify(self, ctx: Context, arguments: dict[str, Any]) -> bool:
        return self._found(self.filler(ctx, arguments)) is not None

    def _found(self, filler: Filler) -> Filler | None:
        """The answer that shows the effect. An error is never a no, since a no lets the step run again."""
        assert self.verify
        answer = self._ask(self.verify, filler)
        status, is_error = answer.values["http_status"], reports_error(answer.values["reply"])
        if status in _NOT_THERE:
            is_error = False
        elif not (self.verify.accepts(status) or 200 <= status < 300):
            raise self._failure(answer)
        if self.verify.accepts(status) and (
            passes(self.verify.success, answer) if self.verify.success else not is_error
        ):
            return answer
        if is_error:
            raise self._failure(answer)
        return None

    def _undo(self, ctx: Context, arguments: dict[str, Any]) -> None:
        assert self.undo
        filler = self.filler(ctx, arguments)
        if any(path.partition(".")[0] == "found" for path in holes(self.undo.model_dump())):
            try:
                found = self._found(filler)
            except Failure as failure:
                raise NotDone(str(failure), code=failure.diagnosis.code, passing=failure.diagnosis.passing) from None
            if found is None:
                raise NotDone("没有查到要撤销的记录。", code="not_found", passing=False)
            filler = filler.knowing(found=found.values["reply"])
        self._done(self.undo, filler)


def _download(ctx: Context, response: "Response") -> File | None:
    """The answer as a file, if that is what it is."""
    headers = EmailMessage()
    headers["Content-Disposition"] = response.headers.get("Content-Disposition", "inline")
    if not headers.is_attachment() and not response.content_type.startswith(_DOCUMENTS):
        return None
    name = unquote(headers.get_filename("")) or "附件" + (mimetypes.guess_extension(response.content_type) or "")
    (path := ctx.scratch / "download").write_bytes(response.body)
    return ctx.save(path, portable_name(name))
