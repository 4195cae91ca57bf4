"""A `Container` to a HEIC file's bytes."""

import struct

from greycard.files.isobmff import packed
from greycard.files.photo.heic_fields import full_box
from greycard.files.photo.heic_items import Container

_SAMSUNG_CLIP = b"MotionPhoto_Datampv2"


def _item_table(container: Container, number_size: int) -> bytes:
    entries = [
        full_box(
            b"infe",
            number.to_bytes(number_size) + b"\0\0" + item.kind + item.names,
            version=2 if number_size == 2 else 3,
            flags=item.flags,
        )
        for number, item in container.items.items()
    ]
    return full_box(b"iinf", len(entries).to_bytes(number_size) + b"".join(entries), version=number_size // 4)


def _reference_table(container: Container, number_size: int) -> bytes:
    entries = []
    for kind, source, targets in container.references:
        listed = b"".join(target.to_bytes(number_size) for target in targets)
        entries.append(packed(kind, source.to_bytes(number_size) + len(targets).to_bytes(2) + listed))
    return full_box(b"iref", b"".join(entries), version=number_size // 4) if entries else b""


def _property_table(container: Container, number_size: int) -> bytes:
    owners = {group.number: group.properties for group in container.groups if group.properties}
    owners |= {number: item.properties for number, item in container.items.items() if item.properties}
    shared = dict.fromkeys(bytes(each.box) for properties in owners.values() for each in properties)
    indices = {box: index for index, box in enumerate(shared, 1)}
    index_size = 1 if len(shared) < 128 else 2
    entries = [len(owners).to_bytes(4)]
    for number, properties in sorted(owners.items()):
        entries.append(number.to_bytes(number_size) + bytes([len(properties)]))
        for box, essential in properties:
            entries.append((essential << (8 * index_size - 1) | indices[bytes(box)]).to_bytes(index_size))
    associations = full_box(b"ipma", b"".join(entries), version=number_size // 4, flags=index_size - 1)
    return packed(b"iprp", packed(b"ipco", b"".join(shared)) + associations)


def _group_table(container: Container) -> bytes:
    entries = []
    for group in container.groups:
        numbers = b"".join(number.to_bytes(4) for number in (group.number, len(group.members), *group.members))
        entries.append(packed(group.kind, group.header + numbers + group.details))
    return packed(b"grpl", b"".join(entries)) if entries else b""


def _location_table(container: Container, number_size: int, data_start: int) -> bytes:
    next_offset = {True: 0, False: data_start}
    entries = []
    for number, item in container.items.items():
        place = struct.pack(">II", next_offset[item.inline], len(item.data)) if item.data else b""
        entries.append(number.to_bytes(number_size) + struct.pack(">HHH", item.inline, 0, bool(place)) + place)
        next_offset[item.inline] += len(item.data)
    field_sizes = b"\x44\0"  # Offsets and lengths have four bytes, and there is no base offset.
    body = field_sizes + len(entries).to_bytes(number_size) + b"".join(entries)
    return full_box(b"iloc", body, version=number_size // 2)


def _headers(container: Container, data_start: int) -> bytes:
    number_size = 2 if container.unused_number() <= 2**16 else 4
    inline = b"".join(item.data for item in container.items.values() if item.inline)
    tables = [
        *(bytes(box) for box in container.headers),
        full_box(b"pitm", container.primary.to_bytes(number_size), version=number_size // 4),
        _item_table(container, number_size),
        _reference_table(container, number_size),
        _property_table(container, number_size),
        _group_table(container),
        packed(b"idat", inline) if inline else b"",
        _location_table(container, number_size, data_start),
    ]
    return b"".join(bytes(box) for box in container.leading) + full_box(b"meta", b"".join(tables))


def _moved_trailer(container: Container, new_start: int) -> bytes:
    """Samsung's trailer says where its clip lies, counting from the start of the file."""
    before, marker, after = container.trailer.rpartition(_SAMSUNG_CLIP)
    within_trailer = int.from_bytes(after[:4]) - container.trailer_start
    if not marker or not 0 <= within_trailer < len(container.trailer):
        return container.trailer
    return before + marker + (new_start + within_trailer).to_bytes(4) + after[4:]


def pack(container: Container) -> bytes:
    data = packed(b"mdat", b"".join(item.data for item in container.items.values() if not item.inline))
    headers = _headers(container, len(_headers(container, 0)) + 8)
    return headers + data + _moved_trailer(container, len(headers) + len(data))
