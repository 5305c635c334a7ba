"""DingTalk's error codes, as a reason for the administrator and a time to try again."""

from typing import Any

from bot.channels.base import Undelivered

STALE_TOKEN = ("InvalidAuthentication", "40014", "42001")
CARD_EXISTS = "param.cardAlreadyExist"
FILE_TOO_LARGE = "40006"

_TOO_FAST = "发送太频繁，被钉钉限流了"
_WRONG_CREDENTIALS = (
    "钉钉不认这组应用凭证。请到钉钉开发者后台的“凭证与基础信息”核对 Client ID 和 Client Secret，"
    "改好 zhaoban.toml 里 [dingtalk] 的 client_id 和 client_secret 后重启"
)
_OUT_OF_QUOTA = "公司本月的钉钉接口额度用完了，请管理员到钉钉开发者后台查看用量"
_KNOWN: list[tuple[tuple[str, ...], str, float | None]] = [
    (("Forbidden.AccessDenied.QpsLimitForAppkeyAndApi", "90018"), _TOO_FAST, 1),
    (("Forbidden.AccessDenied.QpsLimitForApi", "90002"), _TOO_FAST, 1),
    (("send.too.fast", "flowControlled"), _TOO_FAST, 3),
    (("410100",), _TOO_FAST, 600),
    (("-1",), "钉钉正忙", 2),
    (STALE_TOKEN, "钉钉不认刚取得的访问令牌", 5),
    (("invalidClientIdOrSecret", "authFailed"), _WRONG_CREDENTIALS, 60),
    (("Forbidden.AccessDenied.ApiCountLimitForOrg", "90020"), _OUT_OF_QUOTA, None),
    (("invalid.openConversationId",), "钉钉找不到这个群，请确认机器人还在群里", None),
    (("group.disbanded",), "这个群已经解散了", None),
    (("invalidStaffId",), "钉钉找不到这个人，请确认对方在应用的可见范围内", None),
    (("contain.notAllowed.text", "param.contentUnsafe"), "内容没有通过钉钉的审核", None),
    (("param.templateNotExist",), "钉钉找不到卡片模板，请检查 [dingtalk] 的 card_template_id", None),
    ((FILE_TOO_LARGE,), "文件超过了钉钉的大小上限，请改用邮件发送", None),
]


class Refused(Undelivered):
    """DingTalk said no. Its own wording is left out, since that may quote a token."""

    def __init__(self, code: str, reason: str, retry_after: float | None) -> None:
        super().__init__(f"{reason}（{code}）。", retry_after=retry_after)
        self.code = code


def refusal(code: str, status: int = 200, body: dict[str, Any] | None = None) -> Refused:
    for codes, reason, retry_after in _KNOWN:
        if code in codes:
            return Refused(code, reason, retry_after)
    if code == "Forbidden.AccessDenied.AccessTokenPermissionDenied":
        scopes = "、".join(((body or {}).get("accessdenieddetail") or {}).get("requiredScopes") or [])
        return Refused(code, f"钉钉应用缺少权限 {scopes}，请管理员在钉钉开发者后台的“权限管理”里开通", None)
    if status == 429 or status >= 500:
        return Refused(code, "钉钉暂时不可用", 2)
    return Refused(code, "钉钉拒绝了这个请求", None)
