"""The two emulated platforms behind one face, for tests that tell the same story on both."""

from tests.emulators.dingtalk import DingTalkEmulator
from tests.emulators.wecom import WeComEmulator

AUDIO = b"#!AMR\n" + b"\x7c" * 50  # Never decoded: these memos come with the platform's transcript.


class DingTalk(DingTalkEmulator):
    name = "dingtalk"

    def settings(self):
        keys = {
            "client_id": self.client_id,
            "client_secret": self.client_secret,
            "api_url": self.url,
            "oapi_url": self.url,
        }
        return _section(self.name, keys)

    def memo(self, person, words):
        self.say_voice(person, AUDIO, words)

    def quoted_memo(self, group, person, words, text):
        self.quote_voice(group, person, AUDIO, text, words)

    def close_reply_window(self):
        self.expire_webhooks()

    def unleash(self, chats):
        """Lifts the rate limit, and keeps what is shown in `chats`."""
        self.switches.calls_per_second, self._state.chats = 10**6, chats
        return chats


class WeCom(WeComEmulator):
    name = "wecom"

    def settings(self):
        return _section(self.name, {"bot_id": self.bot_id, "secret": self.secret, "url": self.url})

    def memo(self, person, words):
        self.say_voice(person, words)

    def quoted_memo(self, group, person, words, text):
        self.quote_voice(group, person, words, text)

    def close_reply_window(self):
        self.expire_replies()

    def unleash(self, chats):
        self.switches.per_minute, self._chats.shown = 10**6, chats
        return chats


def _section(name, keys):
    return f"\n[{name}]\n" + "".join(f'{key} = "{value}"\n' for key, value in keys.items())


def move_sample_to(site, platform):
    """The sample company's people and groups, on that platform. Its groups are `cidops` and `cidleads`."""
    settings = (site.folder / "zhaoban.toml").read_text("utf-8")
    settings = settings.replace('chat = "web:', f'chat = "{platform.name}:cid').replace('["web:', f'["{platform.name}:')
    site.write("zhaoban.toml", settings + platform.settings())
