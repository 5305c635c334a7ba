"""The YAML files that people write: workflows, rules and schedules. A fault is named with its line."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from engine.plan import storable
from skills.decoding import decoded
from skills.faults import worded

MAX_BYTES = 1_000_000

Model = TypeVar("Model", bound=BaseModel)
Key = Sequence[int | str]

_FIXES = {
    "missing": "缺少这一项",
    "model_type": "要写成“名字: 值”这样的几行",
    "dict_type": "要写成“名字: 值”这样的几行",
    "list_type": "要写成列表，每项以“- ”开头",
    "string_type": "要写一段文字",
}
# By what PyYAML says of it.
_SYNTAX = {
    "mapping values are not": "缩进没有对齐，或者文字里有冒号却没有加引号",
    r"character '\\t'": "缩进要用空格，不能用 Tab",
    "cannot start any token|alphabetic or numeric": "以 *、@ 等符号开头的文字要整个加上引号",
    "escape": "双引号里的反斜杠要写两个，或者改用单引号",
    "end of stream": "引号没有成对",
    "<stream end>|expected ','": "括号没有成对，或者少了逗号",
    "<block end>": "缩进没有对齐，或者引号后面还有别的字",
    "expected ':'": "少了英文的冒号，或者冒号后面少了空格",
    "another document": "一个文件里只能写一份，请去掉 ---",
}


@dataclass(eq=False)
class DocumentError(Exception):
    """A file cannot be used."""

    name: str
    why: str
    line: int | None = None
    key: tuple[int | str, ...] = ()
    kind: str = ""
    """pydantic's name for it, if a model refused the value, or `too_large`."""

    def __str__(self) -> str:
        return f"{self.name} 第 {self.line} 行：{self.why}" if self.line else f"{self.name}：{self.why}"


def _number(loader: yaml.SafeLoader, node: yaml.ScalarNode) -> Any:
    """YAML would read the order 0123 as octal, and the time 8:30 as 510."""
    is_text = ":" in node.value or re.fullmatch(r"0[0-9_]+", node.value)
    value = node.value if is_text else yaml.SafeLoader.yaml_constructors[node.tag](loader, node)
    return node.value if isinstance(value, float) and not math.isfinite(value) else value


def _text(loader: yaml.SafeLoader, node: yaml.ScalarNode) -> str:
    """JSON, which is YAML too, writes an emoji as two escapes."""
    return str(loader.construct_scalar(node)).encode("utf-16", "surrogatepass").decode("utf-16")


class _Loader(yaml.SafeLoader):
    """Without aliases, which let a small file expand without bound. Dates stay text, as they are in JSON."""

    yaml_constructors = yaml.SafeLoader.yaml_constructors | {
        "tag:yaml.org,2002:timestamp": yaml.SafeLoader.construct_yaml_str,
        "tag:yaml.org,2002:str": _text,
        "tag:yaml.org,2002:int": _number,
        "tag:yaml.org,2002:float": _number,
    }

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):
            raise yaml.MarkedYAMLError(problem="以 * 开头的文字要加上引号，不支持别名", problem_mark=self.get_mark())
        event = self.peek_event()  # type: ignore[no-untyped-call]
        if event.tag not in (None, "tag:yaml.org,2002:str"):  # YAML would drop the "not" of `when: ! done`.
            raise yaml.MarkedYAMLError(problem="以 ! 开头的内容要整个加上引号", problem_mark=event.start_mark)
        return super().compose_node(parent, index)

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if (name := str(key.value)) in seen:
                raise yaml.MarkedYAMLError(problem=f"{name} 写了两次", problem_mark=key.start_mark)
            seen.add(name)
        return super().construct_mapping(node, deep)


def _syntax_fault(error: yaml.MarkedYAMLError) -> str:
    problem = error.problem or ""
    if type(error) is yaml.MarkedYAMLError:  # The loader's own.
        return problem
    return next((fix for sign, fix in _SYNTAX.items() if re.search(sign, problem)), "请检查缩进、引号和括号")


def documents_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("[!._~]*") if path.suffix.lower() in (".yaml", ".yml"))


def text_in(path: Path) -> str:
    """Raises `DocumentError`."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise DocumentError(str(path), f"读不了这个文件（{error.strerror}）。") from None
    _check_size(str(path), content)
    if (text := decoded(content)) is None:
        raise DocumentError(str(path), "这不是文本文件，请用 UTF-8 保存。")
    return text


def _check_size(name: str, content: bytes) -> None:
    if len(content) > MAX_BYTES:
        raise DocumentError(name, f"不能超过 {MAX_BYTES // 1000} KB。", kind="too_large")


class Document:
    """Whatever is wrong with it is raised as a `DocumentError`."""

    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self.text = text
        try:
            loader = _Loader(text)
            self._root = loader.get_single_node()
            self.data = loader.construct_document(self._root) if self._root else None
            storable(self.data)
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise DocumentError(name, f"不是有效的 YAML：{_syntax_fault(error)}", line) from None
        except (yaml.YAMLError, RecursionError, OverflowError, ValueError):
            raise DocumentError(name, "不是有效的 YAML：有不能用的字符或数字，或者嵌套得太深") from None

    @classmethod
    def read(cls, path: Path) -> "Document":
        return cls(str(path), text_in(path))

    @classmethod
    def sent(cls, name: str, text: str) -> "Document":
        """From a text that is to become a file."""
        _check_size(name, text.encode(errors="replace"))
        return cls(name, text)

    def parsed(self, model: type[Model]) -> Model:
        return self.part(model, self.data)

    def part(self, model: type[Model], data: Any, at: Key = ()) -> Model:
        """`data`, found under the key `at`, as a model."""
        try:
            return model.model_validate(data)
        except ValidationError as error:
            problem = error.errors()[0]
            key = (*at, *problem["loc"])
            why = f"{'.'.join(map(str, key)) or '内容'}：{worded(problem, **_FIXES)}"
            raise self.fault(key, why, problem["type"]) from None

    def fault(self, key: Key, why: str, kind: str = "") -> DocumentError:
        """With the line of `key`, or of the nearest thing around it that is written."""
        node, line = self._root, 0
        for part in key:
            if isinstance(node, yaml.MappingNode):
                mark, node = next(((k, v) for k, v in node.value if k.value == part), (None, None))
            elif isinstance(node, yaml.SequenceNode) and isinstance(part, int) and part < len(node.value):
                mark = node = node.value[part]
            else:
                break
            line = mark.start_mark.line if mark else line
        return DocumentError(self.name, why, line + 1, tuple(key), kind)
