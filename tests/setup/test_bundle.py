"""`zhaoban bundle` and its installer, with real pip on a tiny project of the same name, and no index."""

import json
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

from zhaoban.errors import StartError
from zhaoban.setup.bundle import EXTRAS, add_guides, make_bundle

OTHER_PATCH = f"{sys.version_info.major}.{sys.version_info.minor}.{int(sys.version_info.micro == 0)}"


def wheel(folder, name, *needs):
    path, about = folder / f"{name}-1-py3-none-any.whl", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(f"{name}.py", "")
        lines = "".join(f"Requires-Dist: {need}\n" for need in needs)
        archive.writestr(f"{name}-1.dist-info/METADATA", f"{about}Provides-Extra: mcp\nProvides-Extra: voice\n{lines}")
        archive.writestr(f"{name}-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr(f"{name}-1.dist-info/RECORD", "")
    return path


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory, require):
    root = tmp_path_factory.mktemp("bundle")
    ensurepip = pytest.importorskip("ensurepip")
    shutil.copy(require(next(Path(ensurepip.__file__).parent.glob("_bundled/pip-*.whl"), None), "pip's wheel"), root)
    needs = ["chosen; extra == 'mcp'", "unchosen; extra == 'voice'", f"older; python_full_version == '{OTHER_PATCH}'"]
    for name in ("chosen", "unchosen", "older"):
        wheel(root, name)
    (root / "model").mkdir()
    for name in ("config.yaml", "model.pt"):
        (root / "model" / name).write_text(name)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PIP_NO_INDEX", "1")
        patch.setenv("PIP_FIND_LINKS", str(root))
        make_bundle(root / "离线 包.zip", wheel(root, "zhaoban", *needs), ["mcp"], None, str(root / "model"), "")
    shutil.unpack_archive(root / "离线 包.zip", root)
    return root / "离线 包"


def install(bundle, target):
    return subprocess.run([sys.executable, "-I", "-S", bundle / "install.py", target], capture_output=True, text=True)


def test_a_bundle_installs_its_extras_and_its_model(unpacked, tmp_path):
    assert {path.name.split("-")[0] for path in unpacked.glob("wheels/*")} == {"zhaoban", "chosen", "older", "pip"}
    assert install(unpacked, tmp_path).returncode == 0
    subprocess.run([tmp_path / "bin" / "python", "-I", "-c", "import zhaoban, chosen"], check=True)
    assert (tmp_path / "speech-model" / "model.pt").read_text() == "model.pt"


def test_the_installer_refuses_a_used_folder_a_damaged_bundle_and_another_python(unpacked, tmp_path):
    bundle = shutil.copytree(unpacked, tmp_path / "copy")
    assert "已经有别的东西" in install(bundle, tmp_path).stderr
    (bundle / "speech-model" / "model.pt").write_text("model")
    assert "model.pt 缺失或者损坏" in install(bundle, tmp_path / "env").stderr
    (bundle / "manifest.json").write_text(json.dumps({"system": "CPython 2.7"}))
    assert "给 CPython 2.7 用的" in install(bundle, tmp_path / "env").stderr
    assert not (tmp_path / "env").exists()


def test_what_cannot_be_bundled_is_refused_and_leaves_nothing(tmp_path):
    for target, source, extras, model, said in (
        (tmp_path, None, [], None, "已经存在"),
        (tmp_path / "new", tmp_path, [], None, "不是照办的源代码"),
        (tmp_path / "new", None, ["vioce"], None, "没有叫 vioce"),
        (tmp_path / "new", None, [], str(tmp_path), "不是语音模型"),
    ):
        with pytest.raises(StartError, match=said):
            make_bundle(target, source, extras, None, model, "")
    assert not any(tmp_path.iterdir())


def test_every_extra_for_users_can_be_chosen():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))["project"]
    assert project["optional-dependencies"].keys() - {"dev", "bench"} == set(EXTRAS)


def test_the_units_and_guides_come_along_but_not_what_compose_keeps_beside_them(tmp_path):
    source, shipped = tmp_path / "source", ["deploy/systemd/zhaoban.service", "docs/deploy.zh-CN.md"]
    for name in (*shipped, "deploy/.env", "deploy/workspace/secrets.env"):
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).touch()
    add_guides(source, bundle := tmp_path / "bundle")
    assert sorted(path.relative_to(bundle).as_posix() for path in bundle.rglob("*") if path.is_file()) == shipped
