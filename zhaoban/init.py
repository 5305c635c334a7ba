"""`zhaoban init`."""

import shlex
from importlib.resources import files
from pathlib import Path

from zhaoban.errors import StartError


def init(folder: Path) -> None:
    settings = folder / "zhaoban.toml"
    if settings.exists():
        raise StartError(f"{settings} 已经存在，我没有改动它。")
    for name in ("data", "plugins", "workflows", "rules"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    settings.write_bytes(files("zhaoban").joinpath("starter.toml").read_bytes())
    if not (ignored := folder / ".gitignore").exists():
        ignored.write_text("state/\n", "utf-8")
    print(f"工作区建好了。请在 {settings} 里写上联系人、数据和邮箱，然后运行：\n")
    print(f"    zhaoban up --workspace {shlex.quote(str(folder))}")
