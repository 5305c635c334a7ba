"""What a person sees in a chat."""

import re
from dataclasses import dataclass, field

from markdown_it import MarkdownIt

_MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
_WITHOUT_TABLES = MarkdownIt("commonmark").enable("strikethrough")
BARE_LINK = re.compile(r"(?:[a-z]+://|www\.)[!-~]+", re.IGNORECASE)


@dataclass(frozen=True)
class Message:
    chat: str
    """A conversation id, or the staff id for a 1:1 chat."""
    via: str
    """`webhook`, `api` or `card`."""
    text: str = ""
    markup: list[str] = field(default_factory=list)
    """Whatever was shown as more than plain text, such as `strong_open` or `link_open`."""
    links: list[tuple[str, str]] = field(default_factory=list)
    """Each link's label and target."""
    files: list[tuple[str, bytes]] = field(default_factory=list)
    is_image: bool = False
    actions: list[dict] = field(default_factory=list)
    """Buttons, each with `text` and either `id` or `url`."""
    card: str | None = None
    forwardable: bool = True
    mentions: list[str] = field(default_factory=list)
    """The staff ids that were really @-mentioned. They are left out of `text`."""
    source: str = ""
    """The markdown as it was sent."""
    receipt: str | None = None
    """Its `processQueryKey` or `carrierId`. The webhook gives none."""

    @property
    def buttons(self):
        return [action["text"] for action in self.actions]


def render(markdown, tables=True):
    """The `text` and `markup` of a message. As in DingTalk, a bare newline does not break the line."""
    paragraphs, markup, links = [], [], []
    for block in (_MARKDOWN if tables else _WITHOUT_TABLES).parse(markdown):
        if block.type == "inline":
            shown, unlinked, start = "", "", 0
            for token in block.children:
                shown += {"hardbreak": "\n", "softbreak": " ", "html_inline": ""}.get(token.type, token.content)
                if token.type not in ("text", "hardbreak", "softbreak"):
                    markup.append(token.type)
                if token.type == "link_open":
                    unlinked, start, target = f"{unlinked}{shown[start:]} ", len(shown), token.attrs["href"]
                elif token.type == "link_close":
                    links.append((shown[start:], target))
                    start = len(shown)
            if BARE_LINK.search(unlinked + shown[start:]):
                markup.append("bare_link")
            paragraphs.append(shown)
        elif not block.type.startswith("paragraph"):
            markup.append(block.type)
    text = "\n\n".join(paragraphs).replace("\u200b", "").replace("\u00a0", " ")
    return {"text": text, "markup": markup, "links": links, "source": markdown}
