"""One person in a group of their own, on the web chat or on an emulated platform."""

import re
import time
from dataclasses import dataclass

import urllib3

from benchmarks.common import check

PATIENCE_SECONDS = 60


@dataclass
class Shown:
    text: str
    files: list[str]
    buttons: list[str]
    source: object


class Chat:
    def __init__(self, person):
        self.person = person
        self.group = self.place = f"cid{person}"
        self._old = 0

    def forget(self):
        """What has been shown so far no longer counts."""
        self._old = len(self._shown())

    def sees(self, *words, file="", button=""):
        """Waits until the bot's messages hold these words and a file of this kind. Gives the one with that button."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            shown = [
                each for each in self._shown()[self._old :] if not re.search("^收到，正在", each.text, re.MULTILINE)
            ]
            text = "\n".join(each.text for each in shown)
            has_file = not file or any(name.endswith(file) for each in shown for name in each.files)
            cards = [each for each in shown if not button or button in each.buttons]
            if cards and has_file and all(word in text for word in words):
                return cards[-1]
            check(time.monotonic() < deadline, f"{words} {file} {button} are not in: {shown}")


class WebChat(Chat):
    channel = "web"

    def __init__(self, site, person):
        super().__init__(person)
        self._site, self._version, self._downloaded = site, "", set()

    def _post(self, **fields):
        body, kind = urllib3.encode_multipart_formdata({"sender": self.person} | fields)
        answer = self._site.request("POST", f"/api/chats/{self.place}/messages", body, headers={"Content-Type": kind})
        check(answer.status == 200, answer.data)
        self._version = ""

    def say(self, text):
        self._post(text=text)

    def send(self, name, data, text):
        self._post(text=text, file=(name, data))

    def speak(self, audio, _words):
        self._post(voice=("memo.amr", audio))

    def click(self, card, label, by):
        value = card.source["buttons"][card.buttons.index(label)]["value"]
        self._site.post(f"/api/chats/{self.place}/clicks", {"sender": by, "value": value})

    def _shown(self):
        """As the page does it, with a long poll. Each file is downloaded."""
        chat = self._site.get(f"/api/chats/{self.place}/messages{self._version}")
        self._version = f"?wait=1&version={chat['version']}"
        replies = [each for each in chat["messages"] if each["from_bot"]]
        for file in (file for each in replies for file in each["files"] if file["url"] not in self._downloaded):
            check(len(self._site.request("GET", file["url"]).data) == file["size"], file)
            self._downloaded.add(file["url"])
        return [
            Shown(each["text"], [f["name"] for f in each["files"]], [b["label"] for b in each["buttons"]], each)
            for each in replies
        ]


class PlatformChat(Chat):
    def __init__(self, platform, person):
        super().__init__(person)
        self._platform, self.channel = platform, platform.name

    def say(self, text):
        self._platform.say(self.group, self.person, text)

    def send(self, name, data, text):
        """A bot in a group gets a file only when it is quoted."""
        self._platform.quote_file(self.group, self.person, name, data, text)

    def speak(self, audio, words):
        """1:1. WeCom gives a bot its own transcript, and never the sound."""
        self.place = self.person
        self._platform.say_voice(self.person, words if self.channel == "wecom" else audio)

    def click(self, card, label, by):
        self._platform.click(card.source, label, by)

    def _shown(self):
        time.sleep(0.001)
        return [
            Shown(each.text, [".png" if each.is_image else name for name, _ in each.files], each.buttons, each)
            for each in self._platform.messages(self.place)
        ]
