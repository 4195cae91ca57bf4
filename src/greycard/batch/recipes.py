"""Digests of a run's settings, by which a later run knows that it would make the same output."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from greycard import __version__
from greycard.balance.finding import Finding
from greycard.balance.light_sources import Estimated, Matched, Tinted
from greycard.balance.saved_rows import SavedRow
from greycard.batch.records import digest
from greycard.estimators.model_file import SHIPPED
from greycard.files.formats import read_file
from greycard.pictures.read_options import ReadOptions


def by_content(setting: Any) -> object:
    """Files count by their content, so a model that was trained again under one name is another."""
    match setting:
        case Tinted(source, tint):
            return by_content(source), tint
        case Estimated(model=model) if model:
            return replace(setting, model=digest(read_file(Path(model))))
        case ReadOptions(mask=mask, flat=flat):
            contents = mask and digest(read_file(Path(mask))), flat and digest(flat.gains.tobytes())
            return replace(setting, mask=contents, flat=None)
        case Matched(references):
            return [digest(reference.chroma.tobytes()) for reference in references]
        case SavedRow(row):
            return row
        case Finding():
            return np.round(setting.light, 6).tolist()
    return setting


@cache
def _shipped_models() -> str:
    return digest(b"".join(path.read_bytes() for path in sorted(SHIPPED.glob("*.safetensors"))))


def settings_digest(*settings: object) -> str:
    return digest(repr((__version__, _shipped_models(), tuple(map(by_content, settings)))).encode())
