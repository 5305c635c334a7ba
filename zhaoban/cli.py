"""The command line."""

import sys

import typer

from zhaoban.commands import bundle, listening, nodes, operations, rules, running, runs, schedules, setup, skills
from zhaoban.errors import StartError

app = typer.Typer(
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
