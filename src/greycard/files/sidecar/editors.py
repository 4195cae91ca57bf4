"""Each editor's sidecar, by the name of its format."""

from greycard.files.sidecar.adobe import Adobe
from greycard.files.sidecar.darktable import Darktable
from greycard.files.sidecar.protocol import Sidecar
from greycard.files.sidecar.rawtherapee import RawTherapee

SIDECARS: dict[str, Sidecar] = {"xmp": Adobe(), "darktable": Darktable(), "rawtherapee": RawTherapee()}
