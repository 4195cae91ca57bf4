"""Adobe's matrix for tungsten light, predicted from its matrix for daylight, which is the only one that LibRaw has."""

import numpy as np

from greycard.colour.temperature import D65
from greycard.core.camera import Camera
from greycard.types import Array

# For each make, and under "" for the rest: the weights of `features` in the log gain of red, and in that of blue.
# scripts/fit_adobe_tungsten.py prints them.
WEIGHTS = {
    "": (
        (-0.0561, 0.0817, 0.4034, -0.1024, -0.3142, 0.0197, 0.024),
        (-0.0274, 0.0524, 0.2199, -0.0794, -0.4531, -0.1693, 0.077),
    ),
    "CANON": (
        (-0.0203, 0.0196, 0.5884, 0.026, -0.3871, -0.1359, 0.2534),
        (-0.155, 0.0235, 0.2218, -0.0179, -0.4021, -0.3059, 0.3097),
    ),
    "FUJIFILM": (
        (0.2176, 0.0422, 0.6033, 0.0465, -0.3903, -0.2774, -0.0902),
        (0.1391, 0.0246, 0.3174, 0.087, -0.4424, -0.2759, 0.0512),
    ),
    "NIKON": (
        (0.1059, -0.0569, 0.0118, -0.0004, -0.3905, -0.0275, 0.1326),
        (0.1369, -0.0125, 0.1812, -0.0372, -0.6945, -0.1538, 0.1316),
    ),
    "OLYMPUS": (
        (-0.06, 0.0832, 0.4844, -0.0741, -0.2029, -0.0435, 0.0352),
        (-0.2841, -0.0269, 0.2593, 0.0947, -1.025, -0.2154, 0.813),
    ),
    "PANASONIC": (
        (0.3152, -0.0456, 0.3034, 0.0114, -0.0786, -0.2051, -0.1937),
        (0.2393, -0.0543, 0.2501, -0.0072, -0.3243, -0.2543, 0.0337),
    ),
    "SONY": (
        (0.0051, -0.0455, 0.2322, 0.0105, -0.4798, -0.1087, 0.2653),
        (0.0708, 0.0372, 0.2968, -0.0, -0.5199, -0.3456, 0.0464),
    ),
}


def features(xyz_to_camera: Array) -> Array:
    """A constant, and the shares of X and of Z in each channel's response to daylight."""
    return np.append(1, (xyz_to_camera / (xyz_to_camera @ D65)[:, None])[:, ::2])


def brand(make: str) -> str:
    return make.partition(" ")[0].upper()


def with_tungsten_matrix(camera: Camera) -> Camera:
    """Only whites matter to a balance, so the second matrix is the first with gains on red and blue."""
    matrix = np.array(camera.xyz_to_camera)
    red, blue = np.exp(np.array(WEIGHTS.get(brand(camera.make), WEIGHTS[""])) @ features(matrix))
    return Camera(camera.make, camera.model, matrix, xyz_to_camera_2=np.diag([red, 1, blue]) @ matrix, illuminant_2="A")
