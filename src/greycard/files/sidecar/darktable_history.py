"""The history in darktable's sidecar: a list of steps, of which each module's last one counts."""

import base64
import hashlib
import zlib
from dataclasses import dataclass

from greycard.errors import InputError
from greycard.files.xmp import editing as xmp

NAMESPACE = "http://darktable.sf.net/"
_VERSION, _END, _PRESETS_APPLIED, _MODULE_ORDER, _HASH, _HISTORY, _MASKS = (
    xmp.Field("darktable", NAMESPACE, name)
    for name in (
        "xmp_version", "history_end", "auto_presets_applied", "iop_order_version", "history_current_hash",
        "history", "masks_history",
    )
)  # fmt: skip
_DEFAULT_HASH = xmp.Field("darktable", NAMESPACE, "history_auto_hash")
_NUMBER, _OPERATION, _ENABLED, _MODULE_VERSION, _PARAMS, _INSTANCE_NAME, _INSTANCE, _MASK_STEP = (
    xmp.Field("darktable", NAMESPACE, name)
    for name in ("num", "operation", "enabled", "modversion", "params", "multi_name", "multi_priority", "mask_num")
)
_REQUIRED = {_NUMBER, _OPERATION, _ENABLED, _MODULE_VERSION, _PARAMS}
_FRESH = {_VERSION: "5", _PRESETS_APPLIED: "0", _MODULE_ORDER: "2"}
"""Without these darktable leaves out its default rendering, and runs its modules in the order of version 2."""
_OLDEST_VERSION = 3
"""Earlier steps have no numbers."""
_MOST_HEX_BYTES = 100
_MOST_PARAMS_BYTES = 4096


@dataclass(frozen=True)
class Step:
    """A module's settings. `params` is the module's C struct, whose layout `version` gives."""

    operation: str
    version: int
    params: bytes
    enabled: bool = True
    instance: int = 0


def _damaged() -> InputError:
    return InputError("its darktable history is damaged, so it was left alone")


def _integer(text: str) -> int:
    try:
        return int(text)
    except ValueError:
        raise _damaged() from None


def _decoded(params: str) -> bytes:
    """Hexadecimal, or else `gz`, two digits and deflated base 64."""
    try:
        if params.startswith("gz"):
            return zlib.decompressobj().decompress(base64.b64decode(params[4:]), _MOST_PARAMS_BYTES)
        return bytes.fromhex(params)
    except (ValueError, zlib.error):
        raise _damaged() from None


def _encoded(params: bytes) -> str:
    """As darktable does. The two digits are at least how many times larger the inflated bytes are."""
    if len(params) <= _MOST_HEX_BYTES:
        return params.hex()
    deflated = zlib.compress(params)
    return f"gz{min(len(params) // len(deflated) + 1, 99):02}{base64.b64encode(deflated).decode()}"


class History:
    """Steps from `history_end` on are ones that the user has undone. They stay in the file, and have no effect."""

    def __init__(self, xml: bytes) -> None:
        self._xml = xml
        self._header = xmp.read(xml, [_VERSION, _END, _HASH, _DEFAULT_HASH])
        self._entries = xmp.read_items(xml, _HISTORY, [*_REQUIRED, _INSTANCE])
        if _integer(self._header.get(_VERSION, _FRESH[_VERSION])) < _OLDEST_VERSION:
            raise InputError("its sidecar is from darktable 2; open the picture in a later darktable first")
        if not all(entry.keys() >= _REQUIRED for entry in self._entries):
            raise _damaged()
        self._numbers = [_integer(entry[_NUMBER]) for entry in self._entries]
        end = _integer(self._header.get(_END, str(len(self._entries))))
        self._end = len(self._entries) if end < 0 else min(end, len(self._entries))
        self._in_order = sorted(range(len(self._entries)), key=self._numbers.__getitem__)

    @property
    def is_untouched(self) -> bool:
        """Whether its hash is still the one that darktable noted when it applied its defaults."""
        return bool(now := self._header.get(_HASH)) and now == self._header.get(_DEFAULT_HASH)

    def _last_entries(self, operation: str) -> dict[int, int]:
        """For each instance of a module, the index of its entry that counts."""
        indices = (index for index in self._in_order[: self._end] if self._entries[index][_OPERATION] == operation)
        return {_integer(self._entries[index].get(_INSTANCE, "0")): index for index in indices}

    def in_effect(self, operation: str) -> list[Step]:
        """One step for each instance of this module, the first instance first."""
        steps = []
        for instance, index in sorted(self._last_entries(operation).items()):
            entry = self._entries[index]
            version, params = _integer(entry[_MODULE_VERSION]), _decoded(entry[_PARAMS])
            steps.append(Step(operation, version, params, entry[_ENABLED] == "1", instance))
        return steps

    def _inserted(self, values: dict[xmp.Field, str]) -> bytes:
        """A new entry goes before the undone ones, which move up by one, and their masks with them."""
        number = self._numbers[self._in_order[self._end - 1]] + 1 if self._end else 0
        xml = self._xml
        for field, counter in ((_HISTORY, _NUMBER), (_MASKS, _MASK_STEP)):
            numbers = [_integer(item.get(counter, "-1")) for item in xmp.read_items(xml, field, [counter])]
            moved = {index: {counter: str(old + 1)} for index, old in enumerate(numbers) if old >= number}
            xml = xmp.with_item_values(xml, field, moved)
        fresh = {} if _VERSION in self._header else _FRESH
        xml = xmp.with_values(xml, fresh | {_END: str(self._end + 1)})
        return xmp.with_item(xml, _HISTORY, self._end, {_NUMBER: str(number), **values})

    def with_step(self, step: Step) -> bytes:
        """The sidecar with this step in effect. A module that has an entry keeps its place and its blending."""
        values = {_ENABLED: str(int(step.enabled)), _MODULE_VERSION: str(step.version), _PARAMS: _encoded(step.params)}
        if (index := self._last_entries(step.operation).get(step.instance)) is not None:
            xml = xmp.with_item_values(self._xml, _HISTORY, {index: values})
        else:
            instance = {_INSTANCE_NAME: "", _INSTANCE: str(step.instance)}
            xml = self._inserted({_OPERATION: step.operation, **values, **instance})
        if _HASH not in self._header or xml == self._xml:
            return xml
        # darktable takes a picture whose hash has not changed for one that is unedited, or whose thumbnail is fresh.
        return xmp.with_values(xml, {_HASH: hashlib.md5(xml, usedforsecurity=False).hexdigest()})
