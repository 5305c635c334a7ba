"""Checks a call's parameters against a skill's JSON schema."""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import Any

import jsonschema_rs

from skills.period import Period
from skills.spec import SkillSpec


def _is_read_by(parse: Callable[[str], object], text: str) -> bool:
    try:
        parse(text)
    except ValueError:
        return False
    return True


def _nothing_remote(address: str) -> Any:
    raise ValueError(f"a skill's schema may not refer to {address}")


def validator_of(spec: SkillSpec) -> jsonschema_rs.Validator:
    """Raises `ValueError` for a schema that cannot be used."""
    # Which parameters are required is checked apart, since expressions may supply some.
    schema = {key: value for key, value in spec.json_schema.items() if key != "required"}
    # The standard date-time demands an offset, and the times that people say are local.
    formats: dict[str, Callable[[str], bool]] = {
        "period": partial(_is_read_by, Period.parse),
        "date-time": partial(_is_read_by, datetime.fromisoformat),
    }
    return jsonschema_rs.validator_for(schema, formats=formats, validate_formats=True, retriever=_nothing_remote)
