"""Starts `zhaoban` in a process forked from one that has already imported it.

The suite starts it hundreds of times, and each fresh start would spend a second or more on the same imports.
"""

import multiprocessing
import os
import signal
import subprocess
import sys
from contextlib import suppress

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(["tests.forking_template"])

_READ_AT_START = ("PYTHON", "LANG", "LC_", "TZ")


def can_fork(extra_variables):
    return not any(name.startswith(_READ_AT_START) for name in extra_variables)


def _become_zhaoban(arguments, env, cwd, streams):
    from zhaoban.cli import main

    os.setsid()
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    for number, (path, mode) in enumerate(zip(streams, ("rb", "ab", "ab"), strict=True)):
        with open(path, mode) as file:  # noqa: PTH123
            os.dup2(file.fileno(), number)
    sys.stdin = open(0, encoding="utf-8", closefd=False)  # noqa: SIM115
    sys.argv = ["zhaoban", *arguments]
    main()


class Forked:
    """As much of `subprocess.Popen` as the tests use."""

    def __init__(self, arguments, env, cwd, stdin, stdout, stderr):
        self._arguments = arguments
        self._process = _context.Process(target=_become_zhaoban, args=(arguments, env, cwd, (stdin, stdout, stderr)))
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired(self._arguments, timeout)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)
