"""The 24 patches of a ColorChecker Classic, row by row from dark skin."""

import numpy as np

from greycard.colour.adaptation import adaptation
from greycard.colour.temperature import D65
from greycard.types import Array

NAMES = (
    *("dark skin", "light skin", "blue sky", "foliage", "blue flower", "bluish green"),
    *("orange", "purplish blue", "moderate red", "purple", "yellow green", "orange yellow"),
    *("blue", "green", "red", "yellow", "magenta", "cyan"),
    *("white", "neutral 8", "neutral 6.5", "neutral 5", "neutral 3.5", "black"),
)
GREYS = slice(19, 23)
"""The white patch is slightly yellow, and the black one shows mostly flare and noise."""

_A = np.array([1.0985, 1.0, 0.3559])
_A_MIRED = 1e6 / 2856
_D65_MIRED = 1e6 / 6504
# XYZ for the CIE 1931 observer, from BabelColor's average of the reflectances of 30 charts.
_UNDER_A = np.array([
    (.1472, .1122, .0224), (.4932, .3769, .0861), (.1740, .1732, .1107), (.1272, .1313, .0237), (.2655, .2281, .1403),
    (.3179, .3832, .1534), (.5296, .3639, .0218), (.1135, .1038, .1219), (.4008, .2380, .0435), (.0971, .0680, .0427),
    (.4200, .4403, .0440), (.6226, .4838, .0276), (.0563, .0501, .0892), (.1664, .2141, .0376), (.3118, .1635, .0164),
    (.7595, .6479, .0370), (.3968, .2339, .0961), (.1213, .1610, .1320), (1.0047, .914, .3143), (.6428, .5878, .2087),
    (.3921, .3590, .1280), (.2078, .1907, .0683), (.0969, .0891, .0323), (.0352, .0320, .0115),
])  # fmt: skip
UNDER_D65 = np.array([
    (.1115, .1007, .0680), (.3720, .3457, .2524), (.1764, .1884, .3448), (.1059, .1333, .0694), (.2480, .2345, .4392),
    (.3094, .4266, .4486), (.3717, .2967, .0634), (.1356, .1181, .3870), (.2767, .1870, .1353), (.0838, .0636, .1399),
    (.3366, .4421, .1132), (.4524, .4207, .0777), (.0799, .0612, .2835), (.1465, .2344, .0985), (.1957, .1170, .0503),
    (.5605, .5942, .0926), (.2944, .1926, .3107), (.1464, .1996, .3931), (.8624, .9124, .9542), (.5568, .5886, .6367),
    (.3404, .3596, .3910), (.1807, .1913, .2088), (.0845, .0895, .0988), (.0305, .0320, .0354),
])  # fmt: skip


def appearance(kelvin: float) -> Array:
    """The patches' XYZ under an ordinary light of this temperature, adapted to D65. It is linear in mired."""
    warmth = np.clip((1e6 / kelvin - _D65_MIRED) / (_A_MIRED - _D65_MIRED), -0.5, 1.5)
    return np.asarray(UNDER_D65 + warmth * (_UNDER_A @ adaptation(_A, D65).T - UNDER_D65))
