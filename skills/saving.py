"""Writes a small file whole or not at all."""

import os
import secrets
import shutil
from pathlib import Path


def save_text(path: Path, text: str) -> None:
    """As UTF-8. A file that exists keeps its permissions, and a link to it stays a link."""
    path = path.resolve()
    path.parent.mkdir(exist_ok=True)
    draft = path.with_name(f".{secrets.token_hex(6)}.new")
    try:
        with draft.open("xb") as file:
            if path.exists():
                shutil.copymode(path, draft)
            file.write(text.encode())
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
