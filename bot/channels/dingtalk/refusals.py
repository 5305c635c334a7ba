"""DingTalk's error codes, as a reason for the administrator and a time to try again."""

from typing import Any

from bot.channels.base import OverQuota, Undelivered
from bot.channels.dingtalk.meter import Pool

STALE_TOKEN = ("InvalidAuthentication", "40014", "42001")
NO_SUCH_CARD = "param.cardNotExist"
NO_SUCH_FILE = "invalidParameter.robotCode.downloadCode"
FILE_TOO_LARGE = "40006"

_TOO_FAST = "发送太频繁，被钉钉限流了"
_WRONG_CREDENTIALS = (
    "钉钉不认这组应用凭证。请到钉钉开发者后台的“凭证与基础信息”核对 Client ID 和 Client Secret，"
    "改好 zhaoban.toml 里 [dingtalk] 的 client_id 和 client_secret 后重启"
)
_NO_PERMISSION = ("Forbidden.AccessDenied.AccessTokenPermissionDenied", "60011")
_POOLS: dict[str, Pool] = {"Forbidden.AccessDenied.ApiCountLimitForOrg": "calls", "90020": "calls", "20001": "messages"}
_SET_UP: list[tuple[tuple[str, ...], str, float | None]] = [
    (("invalidClientIdOrSecret", "authFailed"), _WRONG_CREDENTIALS, 60),
    (("param.templateNotExist",), "钉钉找不到卡片模板，请检查 [dingtalk] 的 card_template_id", None),
    (("Forbidden.AccessDenied.IpNotInWhiteList", "60020"), "请在钉钉开发者后台把这台机器加进“服务器出口 IP”", None),
    (("50004",), "钉钉应用读不到全部部门，请在开发者后台的“权限管理”里把通讯录权限范围设为“全部员工”", None),
]
_KNOWN: list[tuple[tuple[str, ...], str, float | None]] = [
    (("Forbidden.AccessDenied.QpsLimitForAppkeyAndApi", "90018"), _TOO_FAST, 1),
    (("Forbidden.AccessDenied.QpsLimitForApi", "90002"), _TOO_FAST, 1),
    (("send.too.fast", "flowControlled"), _TOO_FAST, 3),
    (("410100",), _TOO_FAST, 600),
    (("-1",), "钉钉正忙", 2),
    (STALE_TOKEN, "钉钉不认刚取得的访问令牌", 5),
    (("invalid.openConversationId",), "钉钉找不到这个群，请确认机器人还在群里", None),
    (("group.disbanded",), "这个群已经解散了", None),
    (("invalidStaffId",), "钉钉找不到这个人，请确认对方在应用的可见范围内", None),
    (("contain.notAllowed.text", "param.contentUnsafe"), "内容没有通过钉钉的审核", None),
    ((NO_SUCH_FILE,), "钉钉的下载码已经失效，请重新发给我", None),
    ((FILE_TOO_LARGE,), "文件超过了钉钉的大小上限，请改用邮件发送", None),
]


class Refused(Undelivered):
    """DingTalk said no. Its own wording is left out, since that may quote a token."""

    def __init__(self, code: str, reason: str, retry_after: float | None) -> None:
        super().__init__(f"{reason}（{code}）。", retry_after=retry_after)
        self.code = code
        self.reason = reason


class WronglySetUp(Refused):
    """Only the admin can mend it."""


class UsedUp(Refused, OverQuota):
    def __init__(self, code: str) -> None:
        super().__init__(code, "公司本月的钉钉额度用完了，请管理员到钉钉开发者后台查看用量", None)
        self.pool = _POOLS[code]


def refusal(code: str, status: int = 200, body: dict[str, Any] | None = None, scope: str = "") -> Refused:
    """`scope` is the permission that the call needs, for an answer that does not name it."""
    if code in _POOLS:
        return UsedUp(code)
    if code in _NO_PERMISSION:
        scopes = "、".join(((body or {}).get("accessdenieddetail") or {}).get("requiredScopes") or [scope])
        return WronglySetUp(code, f"钉钉应用缺少权限 {scopes}，请管理员在钉钉开发者后台的“权限管理”里开通", None)
    for kind, table in ((WronglySetUp, _SET_UP), (Refused, _KNOWN)):
        for codes, reason, retry_after in table:
            if code in codes:
                return kind(code, reason, retry_after)
    if status == 429 or status >= 500:
        return Refused(code, "钉钉暂时不可用", 2)
    return Refused(code, "钉钉拒绝了这个请求", None)
