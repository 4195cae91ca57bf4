"""Small JSON files that users keep, each of which states its format's version."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from greycard.errors import InputError
from greycard.storage.output import write_bytes
from greycard.storage.text import read_json
from greycard.types import FilePath


def read_fields(path: FilePath, kind: str, version: int) -> dict[str, Any]:
    """The fields of a `kind` file, by their names in lower case. One that states no version is of `version`."""
    fields = read_json(path)
    if not isinstance(fields, dict):
        raise InputError(f"{path}: a {kind} file is a JSON object, and this is a {type(fields).__name__}")
    fields = {name.strip().lower(): value for name, value in fields.items()}
    stated = str(fields.get("format_version", version)).strip().removesuffix(".0")
    if not stated.isdecimal() or not int(stated):
        raise InputError(f"{path}: format_version must be a whole number from 1, got {fields['format_version']!r}")
    if int(stated) > version:
        raise InputError(f"{path}: {kind} format {stated} needs a newer greycard")
    return fields


def write_fields(path: FilePath, version: int, fields: Mapping[str, Any], *, overwrite: bool) -> None:
    """One field to a line."""
    named = {"format_version": version, **fields}.items()
    lines = ",\n".join(f"  {json.dumps(name)}: {json.dumps(value)}" for name, value in named)
    write_bytes(Path(path), f"{{\n{lines}\n}}\n".encode(), overwrite=overwrite)
