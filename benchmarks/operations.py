"""What the IT person waits for: the commands, a plugin's reload, and backing up and restoring.

    python -m benchmarks.operations [--steps 200000] [--megabytes 300] [--only WORD]

A command is a new process, and its figure is the median of three. The large backup is made once. Two thirds of its
files are already compressed, as workbooks and pictures are, and the rest is CSV. Its peer is SQLite's own backup and
then tar with gzip at its fastest. What either restores is compared with the original.
"""

import argparse
import filecmp
import itertools
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from datetime import date
from functools import partial

from benchmarks.common import a_site, check, heading, holds, median, outputs, printed, row, seconds
from benchmarks.history import write_history
from benchmarks.waybills import waybills, write_csv, write_xlsx
from tests.harness import Mailbox, step, until, zhaoban
from zhaoban.sample import write_sample

ROUNDS = 3
DATABASE, FILES = "state/zhaoban.db", "data"
PLUGIN = '''
from zhaoban import Context, skill

@skill("edit.version", effect="none")
def version(ctx: Context) -> int:
    """第几版"""
    return {}
'''


def commands(site, _options):
    numbers, mailbox = itertools.count(), Mailbox()
    write_sample(site.folder, date.today(), mailbox.port)

    def init():
        folder = site.root / f"new{next(numbers)}"
        printed(zhaoban("init", folder))
        check((folder / "zhaoban.toml").is_file(), folder)

    def says(words, *arguments):
        holds(printed(site.command(*arguments)), words)

    def add(path):
        says("运费", "dataset", "add", path, "--name", f"运单{next(numbers)}", "--yes")

    heading("Command", "Time")
    row("`init`", median(init, ROUNDS))
    row("`parse`", median(partial(says, "mail.send", "parse", "把上个月华北的销售做成表发给晓东"), ROUNDS))
    mailbox.start()
    try:
        row("`doctor`, on the sample company", median(partial(says, "工资", "doctor"), ROUNDS))
        for write, kind, count in (
            (write_xlsx, "xlsx", 1000),
            (write_xlsx, "xlsx", 100_000),
            (write_csv, "csv", 500_000),
        ):
            path = write(site.folder / f"{count}.{kind}", waybills(count))
            row(f"`dataset add`, {count:,} rows of {kind}", median(partial(add, path), ROUNDS))
        row("`doctor`, with those nine data sets too", seconds(partial(says, "运单", "doctor")))
    finally:
        mailbox.stop()


def reloading(site, _options):
    numbers = itertools.count()
    site.write("zhaoban.toml", "")
    site.write("plugins/edit.py", PLUGIN.format(next(numbers)))
    site.start("up", "--workers", 2)

    def edit():
        site.write("plugins/edit.py", PLUGIN.format(number := next(numbers)))
        until(lambda: outputs(site, step("a", "edit.version"))["a"] == number)

    heading("", "Time")
    row("From saving a plugin until a run uses it", median(edit))


def write_files(folder, megabytes):
    folder.mkdir()
    table = write_csv(folder / "0.csv", waybills(20_000))
    for number in range(1, megabytes * 10**6 // 3 // table.stat().st_size):
        shutil.copy(table, folder / f"{number}.csv")
    for number in range(megabytes * 2 * 5 // 3):
        (folder / f"{number}.xlsx").write_bytes(os.urandom(200_000))


def tar_backup(folder, archive):
    copy = archive.with_name("copy") / DATABASE
    copy.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(folder / DATABASE)) as source, closing(sqlite3.connect(copy)) as target:
        source.backup(target)
    parts = ["-C", copy.parents[1], DATABASE, "-C", folder, "zhaoban.toml", "plugins", FILES]
    subprocess.check_call(["tar", "--use-compress-program", "gzip -1", "-cf", archive, *parts])
    subprocess.check_call(["sync", archive])


def tar_restore(folder, archive):
    folder.mkdir()
    subprocess.check_call(["tar", "-xf", archive, "-C", folder])
    os.sync()


def by_zhaoban(command, folder, archive):
    printed(zhaoban(command, "--workspace", folder, archive))


def check_copy(original, copy, steps):
    names = [path.name for path in (original / FILES).iterdir()]
    check(filecmp.cmpfiles(original / FILES, copy / FILES, names, shallow=False)[0] == names, copy)
    with closing(sqlite3.connect(copy / DATABASE)) as sql:
        check((count := sql.execute("SELECT count(*) FROM steps").fetchone()) == (steps,), count)


def backups(_site, options):
    heading("Steps, and files", "With", "Backup", "Restore", "Size")
    ways = {
        "Zhaoban": (partial(by_zhaoban, "backup"), partial(by_zhaoban, "restore")),
        "tar": (tar_backup, tar_restore),
    }
    for steps, megabytes in ((1000, 3), (options.steps, options.megabytes)):
        with a_site() as site:
            write_history(site, steps)
            write_files(site.folder / FILES, megabytes)
            for name, (back_up, restore) in ways.items():
                archive, copy = site.root / f"{name}.tar.gz", site.root / name
                os.sync()
                times = seconds(partial(back_up, site.folder, archive)), seconds(partial(restore, copy, archive))
                check_copy(site.folder, copy, steps)
                row(f"{steps:,}, {megabytes} MB", name, *times, f"{archive.stat().st_size / 10**6:.0f} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--steps", type=int, default=200_000)
    parser.add_argument("--megabytes", type=int, default=300)
    parser.add_argument("--only", default="", help="commands, reloading or backups")
    options = parser.parse_args()
    for part in (commands, reloading, backups):
        if options.only in part.__name__:
            with a_site() as site:
                part(site, options)


if __name__ == "__main__":
    main()
