"""The cameras that took the published sets, with LibRaw's D65 matrices. The sets' own pictures carry none."""

import numpy as np

from greycard.core.camera import Camera

_MATRIX_SCALE = 10_000
_CAMERAS = {
    "canon-1d": ("Canon", "EOS-1D", (6806, -179, -1020, -8097, 16415, 1687, -3267, 4236, 7690)),
    "canon-1ds-mk3": ("Canon", "EOS-1Ds Mark III", (5859, -211, -930, -8255, 16017, 2353, -1732, 1887, 7448)),
    "canon-550d": ("Canon", "EOS 550D", (6941, -1164, -857, -3825, 11597, 2534, -416, 1540, 6039)),
    "canon-5d": ("Canon", "EOS 5D", (6347, -479, -972, -8297, 15954, 2480, -1968, 2131, 7649)),
    "canon-5dsr": ("Canon", "EOS 5DS R", (6250, -711, -808, -5153, 12794, 2636, -1249, 2198, 5610)),
    "canon-600d": ("Canon", "EOS 600D", (6461, -907, -882, -4300, 12184, 2378, -819, 1944, 5931)),
    "fujifilm-xm1": ("Fujifilm", "X-M1", (10413, -3996, -993, -3721, 11640, 2361, -733, 1540, 6011)),
    "nikon-d40": ("Nikon", "D40", (6992, -1668, -806, -8138, 15748, 2543, -874, 850, 7897)),
    "nikon-d5200": ("Nikon", "D5200", (8322, -3112, -1047, -6367, 14342, 2179, -988, 1638, 6394)),
    "nikon-d810": ("Nikon", "D810", (9369, -3195, -791, -4488, 12430, 2301, -893, 1796, 6872)),
    "olympus-epl6": ("Olympus", "E-PL6", (8380, -2630, -639, -2887, 10725, 2496, -627, 1427, 5438)),
    "panasonic-gx1": ("Panasonic", "DMC-GX1", (6763, -1919, -863, -3868, 11515, 2684, -1216, 2387, 5879)),
    "samsung-nx2000": ("Samsung", "NX2000", (7557, -2522, -739, -4679, 12949, 1894, -840, 1777, 5311)),
    "sony-a57": ("Sony", "SLT-A57", (5991, -1456, -455, -4764, 12135, 2980, -707, 1425, 6701)),
    "sony-imx135": ("Sony", "IMX135", None),
}


def camera_named(name: str, black_level: object = None, white_level: object = None) -> Camera:
    """Of a camera that is not listed, only the name and levels are known."""
    make, model, numbers = _CAMERAS.get(name, ("", name, None))
    matrix = None if numbers is None else np.array(numbers) / _MATRIX_SCALE
    return Camera(make, model, matrix, black_level, white_level)
