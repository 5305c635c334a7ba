"""WeCom's error codes, as a reason for the administrator and a time to try again."""

from typing import Any

from bot.channels.base import NoAnswer, Undelivered

WRONG_BOT = 853000
NOT_SUBSCRIBED = 846609
TOO_FAST_OR_STRANGER = 846607
STALE_TOKEN = (40014, 42001)
NO_SUCH_MEMBER = 81013

TOO_FAST = "发送太频繁，被企业微信限流了"
_KNOWN: dict[int, tuple[str, float | None]] = {
    WRONG_BOT: ("企业微信不认这组机器人凭证，请核对 [wecom] 的 bot_id 和 secret 后重启", 60),
    NOT_SUBSCRIBED: ("和企业微信的连接失效了，正在重连", 1),
    TOO_FAST_OR_STRANGER: (TOO_FAST, 1),
    45009: (TOO_FAST, 5),
    -1: ("企业微信正忙", 2),
    6000: ("企业微信正忙", 1),
    600039: ("企业微信不让机器人主动往这个群发消息，请先在群里 @ 它一次", None),
    40001: ("企业微信不认这组应用凭证，请核对 [wecom.app] 的 corp_id 和 secret 后重启", 60),
    40013: ("企业微信不认这个企业 ID，请核对 [wecom.app] 的 corp_id 后重启", 60),
    40056: ("企业微信不认这个应用，请核对 [wecom.app] 的 agent_id 后重启", None),
    60020: ("这台机器的出口 IP 不在应用的“企业可信IP”里，请管理员到企业微信管理后台添加", None),
    NO_SUCH_MEMBER: ("企业微信找不到这个人，请确认对方在应用的可见范围内", None),
    93000: ("这个群的消息推送地址已经失效，请核对 [wecom.webhooks]", None),
} | dict.fromkeys(STALE_TOKEN, ("企业微信不认刚取得的访问令牌", 5))


class Refused(Undelivered):
    """WeCom said no. Its own wording is left out, since that may quote a token."""

    def __init__(self, code: int) -> None:
        reason, retry_after = _KNOWN.get(code, ("企业微信拒绝了这个请求", None))
        super().__init__(f"{reason}（{code}）。", retry_after=retry_after)
        self.code = code


def accepted(answer: Any) -> dict[str, Any]:
    """The answer, if it says that all went well."""
    match answer:
        case {"errcode": 0}:
            return dict(answer)
        case {"errcode": int(code)}:
            raise Refused(code)
    raise NoAnswer("企业微信的答复里没有结果。")


def not_connected() -> Undelivered:
    return Undelivered("还没有连上企业微信。", retry_after=1)


def unreachable(host: str | None, error: Exception) -> Undelivered:
    return Undelivered(f"连不上企业微信（{host}，{type(error).__name__}），请检查网络和代理。", retry_after=2)


def upload_broke() -> Undelivered:
    """Nobody sees an upload, so it is safe to repeat whatever became of it."""
    return Undelivered("文件上传到一半，连接断了。", retry_after=1)
