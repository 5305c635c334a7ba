"""Installs an offline bundle, in which this file is `install.py`. It needs only the standard library.

An older Python must be able to read it, so as to say that it is the wrong one.
"""

import argparse
import hashlib
import json
import os
import platform
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

MANIFEST = "manifest.json"
WHEELS = "wheels"
MODEL = "speech-model"
"""Its folder, in the bundle and in the environment."""


def system() -> str:
    version = ".".join(platform.python_version_tuple()[:2])
    return f"{platform.system()} {platform.machine()} 上的 {platform.python_implementation()} {version}"


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def install(bundle: Path, target: Path) -> None:
    requirement = _checked(bundle)
    is_new = not target.exists()
    if not is_new and not (target / "pyvenv.cfg").is_file() and (target.is_file() or any(target.iterdir())):
        sys.exit(f"{target} 里已经有别的东西，我没有改动它。请换一个文件夹。")
    print(f"正在装到 {target}……", flush=True)
    # Debian's Python comes without pip, so the bundle's own runs from its wheel.
    venv.create(target, symlinks=os.name != "nt")
    programs = Path(sysconfig.get_path("scripts", "venv", {"base": str(target)}))
    pip = next((bundle / WHEELS).glob("pip-*.whl")) / "pip"
    command = [str(programs / "python"), "-I", str(pip), "--isolated", "install", "--quiet", "--no-index"]
    command += ["--force-reinstall", "--find-links", str(bundle / WHEELS), requirement, "pip"]
    if subprocess.run(command, env=os.environ | {"PIP_CONFIG_FILE": os.devnull}).returncode:
        if is_new:
            shutil.rmtree(target)
        sys.exit(
            "没有装好，原因见上面。如果它说 No matching distribution，请在和这台机器系统版本相同的机器上重做离线包。"
        )
    print(f"装好了。接下来运行：{programs / 'zhaoban'} init 公司")
    if (bundle / MODEL).is_dir():
        shutil.copytree(bundle / MODEL, target / MODEL, dirs_exist_ok=True)
        print(f"新建的工作区会用上语音模型。已有的工作区请在 [speech] 里写：local_model = '{target / MODEL}'")


def _checked(bundle: Path) -> str:
    """Gives what to install."""
    try:
        manifest = json.loads((bundle / MANIFEST).read_text("utf-8"))
    except (OSError, ValueError):
        sys.exit(f"离线包不完整：{MANIFEST} 读不了。请重新拷贝和解压。")
    if manifest["system"] != system():
        sys.exit(f"这个离线包是给 {manifest['system']} 用的，而这里是 {system()}。请换一个 Python，或者重做离线包。")
    for name, expected in manifest["files"].items():
        if not (bundle / name).is_file() or digest(bundle / name) != expected:
            sys.exit(f"离线包不完整：{name} 缺失或者损坏了。请重新拷贝和解压。")
    return str(manifest["requirement"])


def main() -> None:
    parser = argparse.ArgumentParser(description="不用联网，把照办装进一个独立的 Python 环境；已经装过就是升级。")
    parser.add_argument("folder", nargs="?", type=Path, default="~/zhaoban-env", help="装到哪里，默认是 ~/zhaoban-env")
    try:
        install(Path(__file__).resolve().parent, parser.parse_args().folder.expanduser().resolve())
    except OSError as error:
        sys.exit(f"{error.filename}：不能读写（{error.strerror}）。")


if __name__ == "__main__":
    main()
