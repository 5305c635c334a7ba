"""Plugins, packages and wheels, made on the spot."""

from zipfile import ZipFile


def plugin(name, answer='"好"', *, params="", options='effect="none"', top="", needs=()):
    header = f"# /// script\n# dependencies = {list(needs)}\n# ///\n" if needs else ""
    return (
        f"{header}from zhaoban import Context, skill\n{top}\n"
        f'@skill("{name}", {options})\ndef act(ctx: Context, {params}):\n    """试验"""\n    return {answer}\n'
    )


def package_files(name, version, code, requires=(), entry_point=None):
    record = f"{name}-{version}.dist-info"
    lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    files = {
        f"{name}/__init__.py": code,
        f"{record}/METADATA": "\n".join([*lines, *(f"Requires-Dist: {each}" for each in requires)]) + "\n",
        f"{record}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    if entry_point:
        files[f"{record}/entry_points.txt"] = f"[zhaoban.skills]\n{name} = {entry_point}\n"
    return files | {f"{record}/RECORD": "".join(f"{path},,\n" for path in [*files, f"{record}/RECORD"])}


def wheel(folder, name, version, requires=()):
    folder.mkdir(parents=True, exist_ok=True)
    with ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as archive:
        for path, text in package_files(name, version, f'VERSION = "{version}"', requires).items():
            archive.writestr(path, text)


def install(folder, name, version, code):
    for path, text in package_files(name, version, code, entry_point=name).items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text, "utf-8")


def offline(folder):
    """Variables under which uv reads no settings of this machine's, and asks no index."""
    (folder / "pip.conf").write_text("[global]\nno-index = true\n")
    return {"PIP_CONFIG_FILE": str(folder / "pip.conf"), "UV_CACHE_DIR": str(folder / "uv"), "UV_NO_CONFIG": "1"}
