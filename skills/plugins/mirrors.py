"""pip's settings, which uv does not read, as uv's variables."""

import configparser
import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from skills.decoding import decoded

_VARIABLES = {
    "index-url": ("UV_DEFAULT_INDEX", "UV_INDEX_URL"),
    "extra-index-url": ("UV_EXTRA_INDEX_URL", "UV_INDEX"),
    "trusted-host": ("UV_INSECURE_HOST",),
    "cert": ("SSL_CERT_FILE",),
    "proxy": ("ALL_PROXY", "all_proxy"),
}


def pip_settings(environment: Mapping[str, str]) -> dict[str, str]:
    """As `pip install` would see them: later files win, `[install]` over `[global]`, and `PIP_*` over all."""
    parser = configparser.RawConfigParser(strict=False)
    parser.optionxform = lambda optionstr: optionstr.lower().replace("_", "-")  # type: ignore[method-assign]
    for path in _files(environment):
        with suppress(OSError, configparser.Error):
            parser.read_string(decoded(path.read_bytes()) or "")
    written = {key: value for name in ("global", "install") if name in parser for key, value in parser.items(name)}
    named = {name[4:].lower().replace("_", "-"): value for name, value in environment.items() if name[:4] == "PIP_"}
    return {key: value.strip() for settings in (written, named) for key, value in settings.items() if value.strip()}


def _files(environment: Mapping[str, str]) -> list[Path]:
    chosen, home = environment.get("PIP_CONFIG_FILE"), Path(environment.get("HOME") or Path.home())
    if chosen == os.devnull:
        return []
    if sys.platform == "win32":
        name, machine = "pip.ini", [Path(environment.get("PROGRAMDATA", "C:/ProgramData"), "pip")]
        user = [home / "pip", Path(environment.get("APPDATA", home), "pip")]
    else:
        name = "pip.conf"
        machine = [*(Path(each, "pip") for each in environment.get("XDG_CONFIG_DIRS", "/etc/xdg").split(":"))]
        machine += [Path("/etc"), Path("/Library/Application Support/pip")]
        user = [home / ".pip", Path(environment.get("XDG_CONFIG_HOME") or home / ".config", "pip")]
        user.append(home / "Library/Application Support/pip")
    folders = [*machine, *([] if chosen and Path(chosen).exists() else user), Path(sys.prefix)]
    return [folder / name for folder in folders] + ([Path(chosen)] if chosen else [])


def for_uv(pip: Mapping[str, str], environment: Mapping[str, str]) -> dict[str, str]:
    """The environment with pip's settings added, wherever uv's own variables say nothing."""
    added = {
        names[0]: " ".join(pip[key].split())
        for key, names in _VARIABLES.items()
        if key in pip and not any(environment.get(name) for name in names)
    }
    return {**environment, **added}
