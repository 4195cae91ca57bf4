"""A HEIC file's bytes to a `Container`. A file that is cut short, or that points past its end, is refused."""

from greycard.errors import InputError
from greycard.files.isobmff import Box, extent
from greycard.files.photo.contents import SIGNATURE
from greycard.files.photo.heic_fields import Fields, children, damaged
from greycard.files.photo.heic_items import Container, Group, Item, ItemReference, Property

_C2PA = bytes.fromhex("d8fec3d61b0e483c92975828877ec481")
_TABLES = (b"pitm", b"iinf", b"iloc", b"idat", b"iref", b"iprp", b"grpl")
_MUST_BE_WHOLE = (b"meta", b"mdat", b"moov", b"mpvd", b"sefd")
_IN_FILE = 0
_INLINE = 1
_MOST_SHARING = 4  # Items may share bytes, but together not hold many times the file.
_ZEROED = bytes(256)


def _items(table: bytes) -> dict[int, Item]:
    fields = Fields(table)
    version, _ = fields.version_and_flags()
    fields.take(4 if version else 2)
    items = {}
    for box in children(fields.rest()):
        entry = Fields(box.data)
        version, flags = entry.version_and_flags()
        number = entry.number(4 if version > 2 else 2)
        if entry.number(2):
            raise InputError("encrypted HEIC files are not supported")
        items[number] = Item(entry.take(4), flags, entry.rest())
    return items


def _load_data(items: dict[int, Item], table: bytes, file: bytes, inline: bytes) -> None:
    fields = Fields(table)
    version, _ = fields.version_and_flags()
    offset_size, length_size = divmod(fields.number(1), 16)
    base_size, index_size = divmod(fields.number(1), 16)
    number_size = 4 if version > 1 else 2
    allowance = _MOST_SHARING * len(file)
    for _ in range(fields.number(number_size)):
        number = fields.number(number_size)
        method = fields.number(2) & 15 if version else _IN_FILE
        if fields.number(2) or method not in (_IN_FILE, _INLINE):
            raise InputError("HEIC files that keep their data in other files or items are not supported")
        store = inline if method == _INLINE else file
        base = fields.number(base_size)
        pieces = []
        for _ in range(fields.number(2)):
            fields.take(index_size if version else 0)
            start = base + fields.number(offset_size)
            end = start + length if (length := fields.number(length_size)) else len(store)
            if not start <= end <= len(store):
                raise damaged("part of it lies past the end of the file")
            if (allowance := allowance - max(end - start, 1)) < 0:
                raise damaged("its items overlap")
            pieces.append(store[start:end])
        if number in items:
            items[number].data, items[number].inline = b"".join(pieces), method == _INLINE


def _references(table: bytes) -> list[ItemReference]:
    size = 4 if table[:1] == b"\1" else 2
    references = []
    for box in children(table[4:]):
        fields = Fields(box.data)
        source = fields.number(size)
        references.append(ItemReference(box.kind, source, tuple(fields.number(size) for _ in range(fields.number(2)))))
    return references


def _group(box: Box) -> Group:
    fields = Fields(box.data)
    header, number = fields.take(4), fields.number(4)
    members = tuple(fields.number(4) for _ in range(fields.number(4)))
    return Group(box.kind, header, number, members, fields.rest(), [])


def _load_properties(container: Container, table: bytes) -> None:
    boxes = list(children(table))
    shared = [child for box in boxes if box.kind == b"ipco" for child in children(box.data)]
    owners = {group.number: group.properties for group in container.groups}
    owners |= {number: item.properties for number, item in container.items.items()}
    for fields in (Fields(box.data) for box in boxes if box.kind == b"ipma"):
        version, flags = fields.version_and_flags()
        index_size = 2 if flags & 1 else 1
        for _ in range(fields.number(4)):
            properties = owners.get(fields.number(4 if version else 2), [])
            for _ in range(fields.number(1)):
                essential, index = divmod(fields.number(index_size), 2 ** (8 * index_size - 1))
                if index > len(shared):
                    raise damaged("an item's property is missing")
                if index:
                    properties.append(Property(shared[index - 1], bool(essential)))


def _load_tables(container: Container, meta: bytes, file: bytes) -> None:
    boxes = list(children(meta[4:]))
    tables = dict.fromkeys(_TABLES, b"") | {box.kind: box.data for box in boxes}
    container.headers = [box for box in boxes if box.kind not in _TABLES]
    container.items = _items(tables[b"iinf"])
    container.primary = int.from_bytes(tables[b"pitm"][4:])
    container.groups = [_group(box) for box in children(tables[b"grpl"])]
    _load_data(container.items, tables[b"iloc"], file, tables[b"idat"])
    _load_properties(container, tables[b"iprp"])
    if container.primary not in container.items:
        raise damaged("it has no main picture")
    for reference in _references(tables[b"iref"]):
        if all(number in container.items for number in (reference.source, *reference.targets)):
            container.references.append(reference)
        elif reference.kind == b"dimg":
            raise damaged("a tile is missing")


def _check_coded_picture(item: Item) -> None:
    """libheif leaves a tile blank when it cannot decode it, so look for the holes that a failed copy leaves."""
    settings = Fields(item.body_of(b"hvcC"), 21)
    length_size = (settings.number(1) & 3) + 1
    units = Fields(item.data)
    content_end = len(item.data.rstrip(b"\0"))
    if not content_end:
        raise damaged("part of the picture is missing")
    while units.position < content_end:
        unit = units.take(units.number(length_size))
        if not unit or _ZEROED in unit:  # HEVC escapes every run of zeros.
            raise damaged("part of the picture is missing")


def parse(file: bytes) -> Container:
    container = Container()
    meta, start, has_data = b"", 0, False
    trailing: list[bytes] = []
    while start < len(file):
        kind, body, end = extent(file, start)
        whole = body <= end <= len(file)
        if not whole and kind in _MUST_BE_WHOLE:
            raise damaged("it ends too soon")
        if not whole or (start and kind == b"ftyp"):  # Something else is appended, perhaps a whole clip.
            container.trailer_start = container.trailer_start or start
            trailing.append(file[start:])
            break
        if kind == b"meta":
            meta = file[body:end]
        elif kind == b"mdat":
            has_data = True
        elif kind == b"uuid" and file.startswith(_C2PA, body):
            container.left_out.append(SIGNATURE)
        elif kind == b"moov":
            container.left_out.append("the image sequence")
        elif meta and has_data:
            container.trailer_start = container.trailer_start or start
            trailing.append(file[start:end])
        elif kind not in (b"free", b"skip"):
            container.leading.append(Box(kind, file[body:end]))
        start = end
    container.trailer = b"".join(trailing)
    _load_tables(container, meta, file)
    for item in container.items.values():
        if item.kind == b"hvc1":
            _check_coded_picture(item)
    return container
