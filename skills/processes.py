"""Ends a program that was started."""

import subprocess
from contextlib import suppress

import psutil


def end(process: subprocess.Popen[bytes]) -> None:
    """With whatever it started, unless it has ended by itself."""
    if process.poll() is not None:
        return
    family = []
    with suppress(psutil.Error):
        family = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    for member in family:
        with suppress(psutil.Error):
            member.kill()
    process.wait()
