"""The suite tries a few seeded inputs. `FUZZ=100 pytest tests/fuzz --timeout=0` tries a hundred times as many."""

import os

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st


def seeded(examples):
    count = examples * int(os.environ.get("FUZZ", "1"))
    return settings(derandomize=True, deadline=None, max_examples=count, suppress_health_check=list(HealthCheck))


def words(text):
    return text.split()


def salad(pieces, most=10):
    """These words and a stray character, in any order."""
    word = st.sampled_from([*words(pieces), " ", "\n"] if isinstance(pieces, str) else pieces)
    return st.lists(st.one_of(word, word.map(str), word.map(str), st.text(max_size=1)), max_size=most).map("".join)
