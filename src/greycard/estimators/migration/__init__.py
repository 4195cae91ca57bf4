"""Opening a model file of any format version. An old one is given the settings that keep its behaviour.

Version 1 held weights and no graph. Each family's module renames them, and gives them the graph that
`scripts/version_1_*.py` made for it. In version 2, `dense` had one expert, and its evidence was weighed in code.
"""

import safetensors

from greycard.errors import ModelError
from greycard.estimators.migration import cocoa, dense, multi_hypothesis
from greycard.estimators.model_file import FORMAT_VERSION, Model, read_model
from greycard.estimators.setting_limits import check_settings
from greycard.types import FilePath

_STEPS = {
    1: {"dense": dense.from_1, "cocoa": cocoa.from_1, "multi-hypothesis": multi_hypothesis.from_1},
    2: {"dense": dense.from_2},
    3: {"dense": dense.from_3},
}
"""From each version to the next, for the methods whose names start so."""


def load_model(path: FilePath) -> Model:
    try:
        model, stored_version = read_model(path)
        check_settings(model)
        for version in range(stored_version, FORMAT_VERSION):
            for family, step in _STEPS[version].items():
                model = step(model) if model.method.startswith(family) else model
    except OSError as error:
        raise ModelError(f"cannot read the model {path}: {error.strerror or error}") from None
    except ModelError:
        raise
    except (safetensors.SafetensorError, LookupError, TypeError, ValueError, AttributeError, RecursionError):
        raise ModelError(f"{path} is not a greycard model, or is damaged") from None
    return model
