"""The environment variables that a plugin's code may see."""

import os

PRIVATE_VARIABLES = ("ZHAOBAN_TOKEN", "ZHAOBAN_REDIS_URL", "ZHAOBAN_DATABASE_URL")
"""The product's own keys, for which no skill has a use."""


def for_plugins() -> dict[str, str]:
    return {name: value for name, value in os.environ.copy().items() if name not in PRIVATE_VARIABLES}
