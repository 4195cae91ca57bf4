"""Which files are which."""

from pathlib import Path

from greycard.errors import InputError, OutputError

RAW_SUFFIXES = frozenset(
    ".3fr .ari .arw .bay .cap .cr2 .cr3 .crw .dcr .dcs .dng .drf .eip .erf .fff .iiq .k25 .kdc .mdc .mef .mos .mrw "  # noqa: SIM905
    ".nef .nrw .orf .ori .pef .ptx .pxn .raf .raw .rw2 .rwl .sr2 .srf .srw .x3f".split()
)
PHOTO_SUFFIXES = {
    **dict.fromkeys((".jpg", ".jpeg", ".jpe", ".jfif"), "jpg"),
    **dict.fromkeys((".tif", ".tiff"), "tiff"),
    **dict.fromkeys((".heic", ".heif", ".hif"), "heic"),
    ".png": "png",
    ".webp": "webp",
}
CLIP_SUFFIXES = frozenset(
    ".3gp .avi .braw .crm .insv .m2ts .m4v .mkv .mov .mp4 .mpeg .mpg .mts .mxf .nev .r3d .webm .wmv".split()  # noqa: SIM905
)
UNREAD_SUFFIXES = frozenset(
    f".{name}"
    for name in "arq bmp dpx exr gpr hdr insp j2k jp2 jps jxl jxr mpo pfm pgm pnm ppm psb psd qoi tga xcf".split()  # noqa: SIM905
)
"""Pictures that a folder may hold, and that greycard passes over."""
PHOTO_FORMATS = ("jpg", "png", "tiff", "webp", "heic")
MAX_FILE_BYTES = 4 * 2**30


def is_raw(path: Path) -> bool:
    return path.suffix.lower() in RAW_SUFFIXES


def is_clip(path: Path) -> bool:
    return path.suffix.lower() in CLIP_SUFFIXES


def is_picture(path: Path) -> bool:
    """Whether a folder's file is one to work on. Hidden files, such as macOS's `._` twins, are not."""
    return not path.name.startswith(".") and (is_raw(path) or path.suffix.lower() in {*PHOTO_SUFFIXES, ".gif", ".avif"})


def format_of_output(path: Path) -> str:
    if path.suffix.lower() not in PHOTO_SUFFIXES:
        raise OutputError(f"cannot tell a format from the name {path.name}; end it in .{', .'.join(PHOTO_FORMATS)}")
    return PHOTO_SUFFIXES[path.suffix.lower()]


def photo_format(data: bytes) -> str | None:
    """The format that the first bytes announce, whatever the name says."""
    if data[:2] == b"\xff\xd8":
        return "jpg"
    if data[:8] == b"\x89PNG\r\n\x1a\n":
        return "png"
    if data[:4] in (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"):
        return "tiff"
    if data[:4] == b"RIFF" and data[8:12] == b"WEBP":
        return "webp"
    if data[4:8] == b"ftyp" and data[8:12] in (b"heic", b"heix", b"mif1", b"msf1", b"hevc", b"hevx"):
        return "heic"
    return None


def read_file(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"the file is past the limit of {MAX_FILE_BYTES >> 30} GB")
        if not path.is_file():
            raise InputError("it is a folder or a device, not a file")
        data = path.read_bytes()
    except OSError as error:
        raise InputError(str(error.strerror)) from None
    if not data:
        raise InputError("the file is empty")
    return data
