"""`zhaoban bundle`: all that an installation needs, for a machine with Python and no network."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from packaging.requirements import Requirement

from skills.builtin.speech import local
from zhaoban.errors import StartError
from zhaoban.setup import bundle_installer as installer

EXTRAS = ("browser", "mcp", "postgres", "voice")

_ARCHIVES = {".tar.gz": "gztar", ".tgz": "gztar", ".tar": "tar", ".zip": "zip"}
# By name, since Compose keeps its passwords and its workspace in deploy/.
_GUIDES = (
    "docs/*.md",
    "docs/*.png",
    "deploy/systemd/*",
    "deploy/nginx.conf",
    "deploy/alerts.yml",
    "deploy/prometheus.yml",
)
_CLIENTS = {"modelscope": "modelscope", "huggingface": "huggingface-hub"}


def make_bundle(
    target: Path, source: Path | None, extras: list[str], index_url: str | None, model: str | None, hub: str
) -> None:
    """`model` is a folder, or a name on `hub`. The bundle appears whole or not at all."""
    source = source or _own_source()
    ending = next((each for each in _ARCHIVES if target.name.lower().endswith(each)), "")
    name = target.name[: len(target.name) - len(ending)] or "zhaoban"
    _check(target, source, extras, model)
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".bundle-", dir=target.parent) as temporary:
        scratch = Path(temporary)
        folder = scratch / "content" / name
        folder.mkdir(parents=True)
        if model:
            _add_model(model, hub, folder / installer.MODEL, scratch, index_url)
        print("正在下载和构建安装包……", flush=True)
        pins = ["--constraint", "constraints.txt"] if (source / "constraints.txt").is_file() else []
        wheels, chosen = folder / installer.WHEELS, f"[{','.join(extras)}]" if extras else ""
        build, where = ["wheel", "--wheel-dir", str(wheels), *pins], source if source.is_dir() else scratch
        _pip([*build, f"{source}{chosen}", "pip"], index_url, where)
        if more := for_other_patch_releases(wheels):
            _pip([*build, *more], index_url, where)
        add_guides(source, folder)
        seal(folder, f"zhaoban{chosen}")
        if ending:
            folder = Path(shutil.make_archive(str(scratch / "bundle"), _ARCHIVES[ending], folder.parent, name))
        folder.rename(target)
    print(f"离线包做好了：{target}。把它拷到那台机器上（要同样是 {installer.system()}），运行：\n")
    if ending:
        unpack = "python3 -m zipfile -e {} ." if ending == ".zip" else "tar xf {}"
        print("    " + unpack.format(shlex.quote(target.name)))
    print(f"    python3 {shlex.quote(f'{name}/install.py')} ~/zhaoban-env")


def for_other_patch_releases(wheels: Path) -> list[str]:
    """pip chose for this very Python, but redis, for one, needs more on Debian's 3.11.2 than on 3.11.7."""
    release = ".".join(map(str, sys.version_info[:2]))
    patches = [{"python_full_version": f"{release}.{patch}"} for patch in range(30)]
    packages = metadata.distributions(path=[str(wheel) for wheel in wheels.glob("*.whl")])
    needs = (Requirement(line) for package in packages for line in package.requires or ())
    return sorted(
        f"{need.name}{need.specifier}"
        for need in needs
        if need.marker and not need.marker.evaluate() and any(map(need.marker.evaluate, patches))
    )


def add_guides(source: Path, folder: Path) -> None:
    """The other machine has no source folder to take the systemd units from."""
    for path in (path for pattern in _GUIDES for path in source.glob(pattern)):
        copy = folder / path.relative_to(source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)


def seal(folder: Path, requirement: str) -> None:
    """Adds the installer, and the list that it checks the files against."""
    found = sorted(path for path in folder.rglob("*") if path.is_file())
    files = {path.relative_to(folder).as_posix(): installer.digest(path) for path in found}
    manifest = {"system": installer.system(), "requirement": requirement, "files": files}
    (folder / installer.MANIFEST).write_text(json.dumps(manifest, indent=1), "utf-8")
    shutil.copyfile(installer.__file__, folder / "install.py")


def _own_source() -> Path:
    """The folder or wheel that this copy was installed from (PEP 610)."""
    origin = urlsplit(json.loads(metadata.distribution("zhaoban").read_text("direct_url.json") or "{}").get("url", ""))
    if origin.scheme != "file" or not (path := Path(url2pathname(origin.path))).exists():
        raise StartError("找不到照办的源代码，请用 --source 指定它所在的文件夹。")
    return path


def _check(target: Path, source: Path, extras: list[str], model: str | None) -> None:
    if target.exists():
        raise StartError(f"{target} 已经存在，我没有改动它。请换一个名字。")
    if not (source / "zhaoban" / "cli.py").is_file() and not (source.is_file() and source.match("zhaoban-*.whl")):
        raise StartError(f"{source} 不是照办的源代码文件夹，也不是它的 .whl 文件。")
    if unknown := [each for each in extras if each not in EXTRAS]:
        raise StartError(f"没有叫 {unknown[0]} 的组件，可以选：{'、'.join(EXTRAS)}。")
    if model and _is_folder(model) and not local.is_model(Path(model)):
        raise StartError(local.not_a_model(model))


def _is_folder(model: str) -> bool:
    """A hub's names are OWNER/NAME."""
    return Path(model).exists() or model.startswith((".", "/")) or model.count("/") != 1


def _add_model(model: str, hub: str, folder: Path, scratch: Path, index_url: str | None) -> None:
    if _is_folder(model):
        shutil.copytree(model, folder, ignore=shutil.ignore_patterns(".*"))
        return
    print(f"正在从 {hub} 下载语音模型 {model}……", flush=True)
    # The hub's client comes with the voice extra, which this machine need not have.
    _pip(["install", "--target", str(scratch / "client"), _CLIENTS[hub]], index_url, scratch)
    sys.path.append(str(scratch / "client"))
    try:
        local.download(hub, model, scratch / "model")
    except Exception as error:  # noqa: BLE001 - each hub's client has errors of its own
        fix = "请检查网络和名字，或者先自己下载，再写 --model 文件夹；不要模型就写 --no-model。"
        raise StartError(f"语音模型 {model} 下载不了（{type(error).__name__}）。{fix}") from None
    if not (scratch / "model").is_dir():
        raise StartError(local.not_a_model(model))
    (scratch / "model").rename(folder)


def _pip(arguments: list[str], index_url: str | None, where: Path) -> None:
    """A mirror's address may hold a password, so it stays off the command line."""
    variables = os.environ | ({"PIP_INDEX_URL": index_url} if index_url else {})
    command = [sys.executable, "-P", "-m", "pip", "--quiet", "--disable-pip-version-check", *arguments]
    if subprocess.run(command, env=variables, cwd=where).returncode:
        raise StartError("pip 没有成功，原因见上面。如果是连不上，请用 --index-url 指定一个镜像。")
