"""Changes a YAML file's data, and leaves the rest of its text as its author wrote it.

The text is cut into its top-level entries and its steps, each with the comments above it, so that a comment moves and
goes with what it describes. ruamel.yaml edits the pieces that change.
"""

import io
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import yaml

from engine.documents import Document, DocumentError

_PLAIN = re.compile(r"[^\W\d][^:?]*")
_WORDS = yaml.SafeLoader.bool_values.keys() | {"null"}


def is_same(old: Any, new: Any) -> bool:
    """As far as a browser can tell: 1 is 1.0, but is not true."""
    if isinstance(old, dict) and isinstance(new, dict):
        return old.keys() == new.keys() and all(is_same(old[key], new[key]) for key in old)
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(is_same, old, new))
    return bool(old == new) and isinstance(old, bool) == isinstance(new, bool)


def rewritten(document: Document, data: dict[str, Any], sources: Sequence[int | None]) -> str:
    """`sources` gives, for each step in `data`, its place in the document, if it has one."""
    from ruamel.yaml.error import YAMLError

    if is_same(document.data, data):
        return document.text
    with suppress(YAMLError, DocumentError):
        text = _by_pieces(document, data, sources)
        if "\r\n" in document.text:
            text = re.sub("\r?\n", "\r\n", text)
        if is_same(Document(document.name, text).data, data):
            return text
    # The meaning comes first, in a file that is laid out in some way that cannot be cut.
    return yaml.safe_dump(data, allow_unicode=True, sort_keys=False)


def _by_pieces(document: Document, data: dict[str, Any], sources: Sequence[int | None]) -> str:
    old, lines = document.data or {}, (document.text.rstrip("\r\n") + "\n").splitlines(keepends=True)
    root = yaml.compose(document.text, yaml.SafeLoader)
    entries = root.value if root and old else []
    top, pieces, end = _cut(lines, [key.start_mark.line for key, _ in entries])
    written = {}
    for (key, node), (above, body) in zip(entries, pieces, strict=True):
        name = key.value
        if name == "steps" and data[name] and node.value and not node.flow_style:
            starts = [_dash_line(lines, item) - key.start_mark.line for item in node.value]
            written[name] = above + _steps(body, starts, old[name], data[name], sources)
        elif name in data:
            written[name] = above + _edited(body, {name: old[name]}, {name: data[name]})
    order = [*written]
    for name in (name for name in data if name not in written):
        order.insert(order.index("steps") if "steps" in order else len(order), name)
        written[name] = _dumped(_styled({name: data[name]}))
    return (top if document.text else "") + "".join(written[name] for name in order) + end


def _steps(body: str, starts: list[int], old: list[Any], new: list[Any], sources: Sequence[int | None]) -> str:
    head, *rest = body.splitlines(keepends=True)
    top, pieces, end = _cut(rest, [start - 1 for start in starts], is_file=False)
    indent = pieces[0][1].index("-")
    written = [
        _dumped(_styled([step]), indent)
        if source is None
        else pieces[source][0] + _edited(pieces[source][1], [old[source]], [step], indent)
        for step, source in zip(new, sources, strict=True)
    ]
    return head + top + "".join(written) + end


def _dash_line(lines: list[str], item: yaml.Node) -> int:
    return next((at for at in range(item.start_mark.line, 0, -1) if lines[at].lstrip().startswith("-")), 0)


def _cut(lines: list[str], starts: list[int], is_file: bool = True) -> tuple[str, list[tuple[str, str]], str]:
    """What is above the first piece, each piece as its comments and its body, and the comments below the last."""

    def with_comments(start: int, column: int) -> int:
        # A line that is indented further belongs to the piece before, and may be part of a text.
        while start and (not lines[start - 1].strip() or "#" in lines[start - 1][: column + 1]):
            start -= 1
        return start

    if not starts:
        return "".join(lines), [], ""
    column = len(lines[starts[0]]) - len(lines[starts[0]].lstrip())
    tops = [with_comments(start, column) for start in (*starts, len(lines))]
    if is_file:
        tops[0] = starts[0]
    pieces = [
        ("".join(lines[top:start]), "".join(lines[start:end]))
        for top, start, end in zip(tops, starts, tops[1:], strict=False)
    ]
    return "".join(lines[: tops[0]]), pieces, "".join(lines[tops[-1] :])


def _edited(text: str, old: Any, new: Any, indent: int = 2) -> str:
    return text if is_same(old, new) else _dumped(_merged(_ruamel(indent).load(text), old, new), indent)


def _merged(node: Any, old: Any, new: Any) -> Any:
    """`node` is `old` with its comments and its layout."""
    if is_same(old, new):
        return node
    if isinstance(old, dict) and isinstance(new, dict) and old.keys() == node.keys():
        for key in old.keys() - new.keys():
            del node[key]
        for key, value in new.items():
            if key in old:
                node[key] = _merged(node[key], old[key], value)
            else:
                node.insert(0 if key == "id" else len(node), _styled(key), _styled(value))
        return node
    if isinstance(old, list) and isinstance(new, list) and old:
        del node[len(new) :]
        for index, value in enumerate(new[: len(old)]):
            node[index] = _merged(node[index], old[index], value)
        node.extend(map(_styled, new[len(old) :]))
        return node
    return _styled(new)


def _styled(value: Any) -> Any:
    from ruamel.yaml.comments import CommentedMap, CommentedSeq
    from ruamel.yaml.scalarstring import DoubleQuotedScalarString

    if isinstance(value, dict):
        return CommentedMap({_styled(key): _styled(item) for key, item in value.items()})
    if isinstance(value, list):
        items = CommentedSeq(map(_styled, value))
        if all(not isinstance(item, dict | list) and len(str(item)) < 20 for item in value):
            items.fa.set_flow_style()
        return items
    # ruamel.yaml writes YAML 1.2, where yes and 8:30 are text without quotes. The files are read as YAML 1.1.
    if isinstance(value, str) and not (_PLAIN.fullmatch(value) and value.isprintable() and value.lower() not in _WORDS):
        return DoubleQuotedScalarString(value)
    return value


def _ruamel(indent: int) -> Any:
    from ruamel.yaml import YAML

    editor = YAML()
    editor.preserve_quotes, editor.width = True, 4096
    editor.indent(mapping=2, sequence=indent + 2, offset=indent)
    return editor


def _dumped(node: Any, indent: int = 2) -> str:
    text = io.StringIO()
    _ruamel(indent).dump(node, text)
    return text.getvalue()
