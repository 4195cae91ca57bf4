"""Render `synthetic.dng`: a still life under a warm lamp, from a camera that was set to daylight.

    python examples/make_synthetic_raw.py [OUT.dng]

Nothing in it is a photograph. The scene is ray-cast here, so its true light is known exactly.
"""

import sys
from pathlib import Path

import numpy as np
import tifffile

from greycard.colour.sensors import AVERAGE_SENSOR, TYPICAL_DAYLIGHT, white_preserving
from greycard.colour.spaces import SRGB
from greycard.colour.temperature import from_temperature

MATRIX = TYPICAL_DAYLIGHT[:, None] * AVERAGE_SENSOR
BLACK, WHITE = 256, 4095
BAYER = ((0, 1), (1, 2))
KELVIN = 3200
# Each ball's centre on the table, radius and linear sRGB colour.
BALLS = [
    ((-1.75, 4.9), 0.55, (0.55, 0.06, 0.04)),
    ((-0.55, 5.6), 0.8, (0.72, 0.72, 0.7)),
    ((0.95, 5.2), 0.6, (0.06, 0.16, 0.45)),
    ((1.75, 4.3), 0.38, (0.7, 0.5, 0.05)),
    ((0.15, 3.9), 0.33, (0.14, 0.36, 0.08)),
    ((-0.95, 3.7), 0.25, (0.7, 0.25, 0.04)),
]
TABLE, WALL = -1.0, (0.5, 0.5, 0.48)
LAMP = np.array([-0.5, 0.7, -0.5]) / np.linalg.norm([-0.5, 0.7, -0.5])


def light_of(kelvin):
    light = MATRIX @ from_temperature(kelvin)
    return light / light[1]


def _distance_to_ball(origins, rays, centre, radius):
    offsets = centre - origins
    along = (offsets * rays).sum(-1)
    gap = radius**2 - (offsets * offsets).sum(-1) + along**2
    return np.where((gap > 0) & (along > 0), along - np.sqrt(np.abs(gap)), np.inf)


def scene(height=400, width=600, paint=WALL):
    """The still life under white light, in linear sRGB."""
    y, x = np.mgrid[:height, :width]
    rays = np.stack([(x - width / 2) / width * 1.05, (height * 0.33 - y) / width * 1.05, np.ones(x.shape)], -1)
    rays /= np.linalg.norm(rays, axis=-1, keepdims=True)
    to_table, to_wall = TABLE / np.minimum(rays[..., 1], -1e-6), 7.5 / rays[..., 2]
    depth, on_table = np.minimum(to_table, to_wall), (to_table < to_wall)[..., None]
    px, py, pz = np.moveaxis(rays * depth[..., None], -1, 0)
    cloth = np.where(((np.floor(px * 1.6 + pz * 0.5) + np.floor(pz * 1.6 - px * 0.5)) % 2)[..., None], 0.62, 0.2)
    wood = np.multiply.outer(1 + 0.15 * np.sin(40 * pz + 3 * np.sin(2 * px)), (0.3, 0.17, 0.08))
    wall = np.where(((abs(px - 2) < 0.9) & (abs(py - 0.9) < 0.6))[..., None], (0.12, 0.25, 0.3), paint)
    colour = np.where(on_table, np.where((abs(px + 0.2 * pz - 0.7) < 1.6)[..., None], cloth, wood), wall)
    normals, gloss = np.where(on_table, (0.0, 1, 0), (0.0, 0, -1)), np.zeros(x.shape)
    balls = [(np.array([bx, TABLE + radius, bz]), radius, albedo) for (bx, bz), radius, albedo in BALLS]
    for centre, radius, albedo in balls:
        distance = _distance_to_ball(np.zeros(3), rays, centre, radius)
        hit = distance < depth
        depth[hit], colour[hit], gloss[hit] = distance[hit], albedo, 0.5
        normals[hit] = (rays[hit] * depth[hit, None] - centre) / radius
    points = rays * depth[..., None] + 1e-3 * normals
    lit = np.all([np.isinf(_distance_to_ball(points, LAMP, centre, radius)) for centre, radius, _ in balls], 0)
    halfway = (LAMP - rays) / np.linalg.norm(LAMP - rays, axis=-1, keepdims=True)
    shine = gloss * lit * (normals * halfway).sum(-1).clip(0) ** 60
    shade = (0.25 + 0.08 * normals[..., 1] + 0.8 * lit * (normals @ LAMP).clip(0)) * (1 - 0.06 * points[..., 0])
    return colour * shade[..., None] + shine[..., None]


def sensor_data(light, height=400, width=600, seed=0, paint=WALL):
    """The scene as the synthetic sensor sees it under `light`, with shot noise; 1 is its white level."""
    linear = 0.8 * scene(height, width, paint) @ white_preserving(MATRIX @ SRGB.to_xyz).T * light / max(light)
    return np.random.default_rng(seed).poisson(linear * 20_000) / 20_000


def write_dng(path, linear, *, pattern=BAYER, as_shot=TYPICAL_DAYLIGHT, black=((BLACK,),), orientation=1, tags=()):
    """Without a `pattern`, a linear DNG."""

    def rationals(values):
        return [part for value in np.ravel(values) for part in (round(value * 10_000), 10_000)]

    y, x = np.indices(linear.shape[:2])
    floor = np.array(black)[y % len(black), x % len(black), None]
    values = np.round(floor + linear.clip(0, 1) * (WHITE - floor)).astype(np.uint16)
    samples = 3 if pattern is None else 1
    tags = [
        (271, "s", 0, "greycard"),
        (272, "s", 0, "Synthetic"),
        (274, "H", 1, orientation),
        (50706, "B", 4, (1, 4, 0, 0)),
        (50708, "s", 0, "greycard Synthetic"),
        (50713, "H", 2, np.shape(black)),
        (50714, "H", np.size(black) * samples, np.repeat(black, samples).tolist()),
        (50717, "H", samples, [WHITE] * samples),
        (50721, "2i", 9, rationals(MATRIX)),
        (50728, "2I", 3, rationals(as_shot)),
        (50778, "H", 1, 21),
        *tags,
    ]
    if pattern is not None:
        values = values[y, x, np.array(pattern)[y % len(pattern), x % len(pattern)]]
        tags += [(33421, "H", 2, np.shape(pattern)), (33422, "B", np.size(pattern), np.ravel(pattern).tolist())]
    kind = "linear_raw" if pattern is None else "cfa"
    tifffile.imwrite(path, values, photometric=kind, extratags=tags, metadata=None, software="greycard", subfiletype=0)


if __name__ == "__main__":
    write_dng(sys.argv[1] if sys.argv[1:] else Path(__file__).with_name("synthetic.dng"), sensor_data(light_of(KELVIN)))
