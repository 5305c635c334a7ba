"""The command line."""

import gc
import sys
from typing import Any

import typer
from typer.core import TyperGroup

from zhaoban.commands import bundle, listening, nodes, operations, rules, running, runs, schedules, setup, skills
from zhaoban.commands.usage import explained, give_help_in_chinese
from zhaoban.errors import StartError

SECTIONS = {
    "上手": ("demo", "init", "dataset", "contacts", "doctor", "up", "pair"),
    "日常": ("runs", "schedules", "rules", "backup", "restore", "settle", "clean"),
    "写插件，查问题": ("skill", "parse", "debug"),
    "更多机器": ("node", "worker", "nodes", "serve", "bundle", "listener", "listen"),
}
"""The commands, in the order in which a newcomer needs them."""


class _Root(TyperGroup):
    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        give_help_in_chinese(self)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for title, names in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(9), self.commands[name].help or "") for name in names])


app = typer.Typer(
    cls=_Root,
    help="照办：在群里说一句话，把办公室的活办完。",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    no_args_is_help=True,
)
for _subject in (setup, running, runs, schedules, rules, skills, nodes, listening, operations, bundle):
    app.add_typer(_subject.app)


def main() -> None:
    # At the usual 700, a fifth of a start and a tenth of a busy coordinator's time go on looking for cycles.
    gc.set_threshold(50_000)
    try:
        sys.exit(app(prog_name="zhaoban", standalone_mode=False))
    except typer.TyperException as error:
        print(explained(error), file=sys.stderr)
        sys.exit(error.exit_code)
    except typer.Abort:
        sys.exit("已中止。")
    except StartError as error:
        sys.exit(str(error))
    except OSError as error:
        if error.filename is None:
            raise
        sys.exit(f"{error.filename}：不能读写（{error.strerror}）。")
