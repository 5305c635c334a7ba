"""A yes-or-no question in the terminal."""

import sys

_YES = ("y", "yes", "是", "是的", "对", "好", "好的")
_NO = ("", "n", "no", "否", "不", "不是", "不要")


def agrees(question: str) -> bool:
    """No answer is a no."""
    while True:
        print(f"{question}[y/N] ", end="", flush=True)
        if (answer := sys.stdin.readline().strip().lower()) in (*_YES, *_NO):
            return answer in _YES
        print("请回答 y（是）或者 n（否）。")
