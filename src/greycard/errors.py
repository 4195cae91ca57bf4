"""Everything that greycard raises on purpose."""

from importlib.util import find_spec


class Error(Exception):
    """The base of all greycard's errors."""


class InputError(Error, ValueError):
    """An array, file or option that cannot be used."""


class EncodingError(InputError):
    """The pixels' encoding is unknown, or does not suit the method or light."""


class UnmeasurableError(InputError):
    """A grey card or a chart that this picture does not show well enough."""


class ModelError(Error, ValueError):
    """An unknown method, or a weight file that does not fit it."""


class OutputError(Error):
    """An output that cannot be written, or may not be."""


class MissingExtraError(Error, ImportError):
    """An optional dependency is not installed."""


def require(extra: str, *modules: str) -> None:
    """Raise the one-line install hint unless every module can be imported."""
    for module in modules:
        if find_spec(module) is None:
            raise MissingExtraError(f"this needs {module}: install it with pip install 'greycard[{extra}]'")


def counted(count: int, noun: str) -> str:
    """For messages: "1 clip", "2 clips"."""
    return f"{count} {noun}{'' if count == 1 else 's'}"
