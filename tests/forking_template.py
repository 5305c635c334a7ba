"""What every forked `zhaoban` finds loaded. Nothing here may start a thread, so the table libraries stay out."""

import gc
from importlib import import_module

from nlu.words.dictionary import dictionary

gc.disable()
for name in ("zhaoban.cli", "zhaoban.coordinator", "zhaoban.worker", "alembic.command", "tests.forking"):
    import_module(name)
dictionary()
gc.freeze()
gc.enable()
