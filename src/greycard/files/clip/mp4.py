"""Adding to a finished MP4 or QuickTime file what FFmpeg leaves out: boxes that describe it, and whole tracks."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

import numpy as np

from greycard.errors import InputError
from greycard.files.clip import boxes, log_tags, maker_boxes
from greycard.files.isobmff import Box
from greycard.files.xmp import pointers

_STILL_TRUE = (
    b"logs",
    b"st3d",
    b"sv3d",
    b"vexu",
    b"hfov",
    b"clap",
    b"gama",
    b"amve",
    b"mdcv",
    b"clli",
    b"SA3D",
    b"SAND",
)
"""The boxes of a sample description that depend on neither the codec nor the balance."""
_C2PA = bytes.fromhex("d8fec3d61b0e483c92975828877ec481")
_SONY_PROFILE = b"PROF"
"""Starts the box in which Sony repeats the codec and its bit rate."""
_XMP = bytes.fromhex("be7acfcb97a942e89c71999491e3afac")
_COPY_BYTES = 2**20


@dataclass
class Additions:
    """`written` has the source's number for each track that FFmpeg wrote, in order. `whole` are copied as they are.

    `described` goes into the video's sample description, and `covers` holds JPEG or PNG files.
    """

    source: Path | None = None
    movie: Box = field(default_factory=lambda: Box(b"file"))
    written: list[int] = field(default_factory=list)
    whole: list[Box] = field(default_factory=list)
    described: list[Box] = field(default_factory=list)
    covers: list[bytes] = field(default_factory=list)
    encoding: str | None = None


def tracks(movie: Box) -> dict[int, Box]:
    return {boxes.track_number(track): track for track in movie.find(b"moov").all(b"trak")}


def is_signature(box: Box) -> bool:
    return box.data.startswith(_C2PA)


def is_signed(movie: Box) -> bool:
    return any(map(is_signature, movie.all(b"uuid")))


def has_two_views(track: Box) -> bool:
    return bool(boxes.description(track).all(b"lhvC"))


def needs_dolby_vision(track: Box) -> bool:
    """Profile 5 stores pixels that have no right colours without its metadata."""
    return any(box.numbers("B", 2)[0] >> 1 == 5 for box in boxes.description(track).all(b"dvcC"))


def references(track: Box) -> Iterator[tuple[bytes, tuple[int, ...]]]:
    for box in track.find(b"tref").children:
        yield box.kind, box.numbers(f"{len(box.data) // 4}I")


def _chunks(table: Box, length: int) -> list[tuple[int, int]]:
    """The position and size of each run of samples, in a file of this length."""
    offsets = table.find(b"co64" if table.all(b"co64") else b"stco")
    starts = offsets.numbers(f"{offsets.numbers('I', 4)[0]}{'Q' if offsets.kind == b'co64' else 'I'}", 8)
    runs, sizes = table.find(b"stsc"), table.find(b"stsz")
    first_chunks, counts, _ = np.reshape(runs.numbers(f"{3 * runs.numbers('I', 4)[0]}I", 8), (-1, 3)).T
    if not starts or not len(counts):
        return []
    samples = counts[np.searchsorted(first_chunks, np.arange(len(starts)) + 1, "right") - 1]
    each, total = sizes.numbers("2I", 4)
    if each:
        lengths = [count * each for count in samples.tolist()]
    else:
        ends = np.cumsum([0, *sizes.numbers(f"{total}I", 12)])
        lengths = np.diff(ends[np.cumsum([0, *samples]).clip(0, total)]).tolist()
    chunks = list(zip(starts, lengths, strict=True))
    if sum(lengths) > length or any(start + size > length for start, size in chunks):
        raise InputError("it is damaged or truncated: a track's index points past the end")
    return chunks


def _copy(file: BinaryIO, span: range, out: BinaryIO) -> None:
    file.seek(span.start)
    for at in span[::_COPY_BYTES]:
        out.write(file.read(min(span.stop - at, _COPY_BYTES)))


def _copy_samples(track: Box, source: Path, out: BinaryIO) -> None:
    """Append the track's media to `out`, and point its index there."""
    table, starts = boxes.sample_table(track), []
    chunks = _chunks(table, source.stat().st_size)
    out.write(struct.pack(">I4sQ", 1, b"mdat", 16 + sum(size for _, size in chunks)))
    with source.open("rb") as file:
        for start, size in chunks:
            starts.append(out.tell())
            _copy(file, range(start, start + size), out)
    table.remove(b"stco", b"co64")
    table.children.append(Box(b"co64", struct.pack(f">4xI{len(starts)}Q", len(starts), *starts)))


def _renumber(track: Box, number: int) -> None:
    header = track.find(b"tkhd")
    at = boxes.after_dates(header)
    header.data = header.data[:at] + struct.pack(">I", number) + header.data[at + 4 :]


def _link(old: Box, new: Box, numbers: dict[int, int]) -> None:
    """Give `new` the references of `old`, less those to tracks that are gone."""
    links = [] if new is old else new.find(b"tref").children
    made = {box.kind for box in links}
    for kind, targets in references(old):
        if kind not in made and (kept := [numbers[target] for target in targets if target in numbers]):
            links.append(Box(kind, struct.pack(f">{len(kept)}I", *kept)))
    new.remove(b"tref")
    if links:
        new.children.insert(1, Box(b"tref", b"", links))


def _take(old: Box, new: Box, *kinds: bytes) -> None:
    """The old boxes of these kinds replace the new."""
    taken = old.all(*kinds)
    new.remove(*(box.kind for box in taken))
    new.children += taken


def _makers_kinds(box: Box) -> list[bytes]:
    return [child.kind for child in box.children if maker_boxes.is_portable(child.kind)]


def _take_after(old: Box, new: Box) -> None:
    _take(old, new, b"uuid", b"udta", b"meta", *_makers_kinds(old))
    kinds = [kind for kind in _STILL_TRUE if kind != b"vexu" or not has_two_views(old)]
    if boxes.description(old).all(*kinds):
        _take(boxes.description(old), boxes.description(new), *kinds)
    # Players choose one track from each alternate group, and start with the one that is enabled.
    before, after = old.find(b"tkhd"), new.find(b"tkhd")
    group = slice(-50, -48)
    if len(before.data) >= len(after.data):
        after.data = after.data[: group.start] + before.data[group] + after.data[group.stop :]


def _cover_art(covers: list[bytes]) -> Box:
    pictures = [Box(b"data", struct.pack(">I4x", 14 if data[1:4] == b"PNG" else 13) + data) for data in covers]
    handler = Box(b"hdlr", bytes(8) + b"mdirappl" + bytes(9))
    return Box(b"meta", bytes(4), [handler, Box(b"ilst", b"", [Box(b"covr", b"", pictures)])])


def _unsigned(box: Box) -> Box:
    """The box, less any pointer from its XMP to a signature."""
    if box.kind != b"XMP_" and not box.data.startswith(_XMP):
        return box
    start = 0 if box.kind == b"XMP_" else len(_XMP)
    return Box(box.kind, box.data[:start] + pointers.without(box.data[start:], "signature"))


def _take_tags(additions: Additions, moov: Box) -> None:
    """The old movie's tags replace FFmpeg's, which are a selection of them. A new name for the encoding stays."""
    old = additions.movie.find(b"moov")
    ours, theirs = (boxes.split(movie.find(b"udta").data) for movie in (moov, old))
    if old.all(b"udta", b"meta"):
        ours = [Box(log_tags.BOX, additions.encoding.encode())] if additions.encoding else []
        theirs = [box for box in theirs if box.kind != log_tags.BOX]
    covers = [_cover_art(additions.covers)] if additions.covers else []
    _take(old, moov, b"uuid", b"meta", *_makers_kinds(old))
    moov.remove(b"udta")
    moov.children.append(Box(b"udta", b"", [*ours, *map(_unsigned, theirs), *covers]))


def _beside_the_movie(movie: Box) -> Iterator[Box]:
    """XMP and makers' notes. Of a `meta` box only the XML is kept, since its items are positions in the old file."""
    yield from (_unsigned(box) for box in movie.all(b"uuid") if not box.data.startswith((_C2PA, _SONY_PROFILE)))
    for box in movie.all(b"meta"):
        if (inside := Box(b"meta", b"", boxes.split(box.data[4:]))).all(b"xml "):
            yield Box(b"meta", bytes(4), inside.all(b"hdlr", b"xml "))


def _append_makers_boxes(source: Path, out: BinaryIO) -> None:
    """They go last and in their order, because Samsung's and Insta360's are found from the end of the file."""
    with source.open("rb") as file:
        for kind, span in boxes.spans(source):
            if maker_boxes.is_portable(kind):
                _copy(file, span, out)


def finish(path: Path, additions: Additions) -> None:
    """FFmpeg puts the `moov` box last, so it can be written again without moving the media."""
    position, moov = next((at, box) for at, box in boxes.top_level(path) if box.kind == b"moov")
    old, new = tracks(additions.movie), moov.all(b"trak")
    pairs = [(old[number], track) for number, track in zip(additions.written, new, strict=False) if number in old]
    numbers = {boxes.track_number(before): boxes.track_number(after) for before, after in pairs}
    free = max(map(boxes.track_number, new)) + 1
    boxes.description(new[0]).children += additions.described
    for before, after in pairs:
        _take_after(before, after)
    with path.open("rb+") as out:
        out.truncate(out.seek(position))
        for track in additions.whole:
            assert additions.source is not None
            _copy_samples(track, additions.source, out)
            numbers[boxes.track_number(track)] = free
            _renumber(track, free)
            moov.children.append(track)
            pairs.append((track, track))
            free += 1
        for before, after in pairs:
            _link(before, after, numbers)
        header = moov.find(b"mvhd")
        header.data = header.data[:-4] + struct.pack(">I", free)
        _take_tags(additions, moov)
        out.write(b"".join(map(bytes, [moov, *_beside_the_movie(additions.movie)])))
        if old and additions.source:
            _append_makers_boxes(additions.source, out)
