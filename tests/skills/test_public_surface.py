"""The built-in node skills have no way into the product that a plugin lacks."""

import ast
import re
from pathlib import Path

import skills

ROOT = Path(skills.__file__).parents[1]
PRODUCT = {"zhaoban", "bot", "scheduler", "nlu", "engine", "skills"}


def public_modules():
    page = (Path(__file__).parents[2] / "docs" / "plugins.md").read_text("utf-8")
    return set(re.findall(r"`(skills\.\w+)`", page.partition("## What a plugin may import")[2].partition("\n## ")[0]))


def private_imports(code):
    public = public_modules()
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Import):
            imported = [(alias.name, "") for alias in node.names]
        else:
            imported = (
                [(node.module or "", alias.name) for alias in node.names] if isinstance(node, ast.ImportFrom) else []
            )
        for module, name in imported:
            is_outside = module.partition(".")[0] in PRODUCT and not module.startswith("skills.builtin")
            if is_outside and (name.startswith("_") or not public & {module, f"{module}.{name}"}):
                yield f"{module} {name}".strip()


def test_the_built_in_skills_import_only_what_the_manual_offers_to_plugins():
    # signatures.py describes what runs in the coordinator.
    paths = [path for path in (ROOT / "skills" / "builtin").rglob("*.py") if path.name != "signatures.py"]
    assert len(paths) > 20
    assert [(path.name, each) for path in paths for each in private_imports(path.read_text("utf-8"))] == []


def test_the_check_sees_a_private_import():
    code = "from skills import registry\nfrom skills.settings import _revealed, Secret\ndef f(): import engine.store"
    assert list(private_imports(code)) == ["skills registry", "skills.settings _revealed", "engine.store"]
