"""Runs the benchmarks one after another, each in a process of its own, and goes on past one that fails."""

import argparse
import subprocess
import sys
import time

NAMES = (
    "startup",
    "interfaces",
    "systems",
    "operations",
    "console",
    "reports",
    "understanding",
    "channels",
    "skill_call",
    "engine",
    "recovery",
    "schedules",
    "rules",
)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"all by default: {', '.join(NAMES)}")
    names, failed = parser.parse_args().names or NAMES, []
    if unknown := [name for name in names if name not in NAMES]:
        parser.error(f"there is no benchmark {unknown[0]}; choose from {', '.join(NAMES)}")
    for name in names:
        print(f"\n## {name}", flush=True)
        began = time.monotonic()
        if code := subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode:
            failed.append(name)
        print(f"\n{name} {'FAILED after' if code else 'took'} {time.monotonic() - began:.0f} s.", flush=True)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
