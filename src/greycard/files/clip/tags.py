"""A clip's tags: which ones stay true when it is encoded again, and which ones an output has lost."""

from typing import Any

_OF_THE_CODING = (
    *("encoder", "software", "alpha_mode", "bps", "number_of_bytes", "_statistics_"),
    *("major_brand", "minor_version", "compatible_brands", "duration"),
)


def _once(value: str) -> str:
    """What the value repeats with semicolons between, or else all of it."""
    ended = value + ";"
    return value[: (ended * 2).find(ended, 1) - 1]


def of(container: Any) -> dict[str, str]:
    """FFmpeg joins the copies of a tag that a movie holds in several places. Those of a date are spelt differently."""
    if "mp4" not in container.format.name:
        return dict(container.metadata)
    return {
        key: value.partition(";")[0] if key == "creation_time" else _once(value)
        for key, value in container.metadata.items()
    }


def still_true(tags: dict[str, str]) -> dict[str, str]:
    return {key: value for key, value in tags.items() if not key.lower().startswith(_OF_THE_CODING)}


def lost(source: Any, output: Any) -> list[str]:
    """Names for the source's tags that the output lacks. Containers rename tags, move them, and respell dates."""
    written = [pair for holder in (output, *output.streams) for pair in holder.metadata.items()]
    keys, values = {key.lower() for key, _ in written}, {value for _, value in written}
    return [
        f"the tag {key!r}"
        for key, value in still_true(of(source)).items()
        if value.strip() and key.lower() not in keys and value not in values
    ]
