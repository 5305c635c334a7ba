"""The command line."""

import sys
from typing import Any

import typer
from typer.core import TyperGroup

from zhaoban.commands import bundle, listening, nodes, operations, rules, running, runs, schedules, setup, skills
from zhaoban.errors import StartError

SECTIONS = {
    "上手": ("demo", "init", "dataset", "contacts", "doctor", "up", "pair"),
    "日常": ("runs", "schedules", "rules", "backup", "restore", "clean"),
    "写插件，查问题": ("skill", "parse", "debug"),
    "更多机器": ("node", "worker", "nodes", "serve", "bundle", "listener", "listen"),
}
"""The commands, in the order in which a newcomer needs them."""


class _Sectioned(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for title, names in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(9), self.commands[name].help or "") for name in names])


app = typer.Typer(
    cls=_Sectioned,
    help="照办：在群里说一句话，把办公室的活办完。",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    no_args_is_help=True,
)
for _subject in (setup, running, runs, schedules, rules, skills, nodes, listening, operations, bundle):
    app.add_typer(_subject.app)


def main() -> None:
    try:
        app(prog_name="zhaoban")
    except StartError as error:
        sys.exit(str(error))
    except OSError as error:
        if error.filename is None:
            raise
        sys.exit(f"{error.filename}：不能读写（{error.strerror}）。")
