"""Colour matrices fitted to ColorCheckers that are rendered from cameras' spectra, with perspective and noise.

    python benchmarks/charts.py

The charts have Ohta's reflectances, which are not those that the fit assumes. Each matrix is scored on the clean
patches against their true colours, by colour-science.
"""

import tempfile
import warnings
from pathlib import Path

import cv2
import numpy as np
import tifffile
from common import DATA

import greycard
from greycard.colour.spectra import WAVELENGTHS
from greycard.files.sensor_data_sheet import read_spectra

with warnings.catch_warnings(action="ignore"):
    import colour

LIGHTS = {"A": 2856, "D65": 6504}
FULL_WELL, READ_NOISE = 4000, 3
"""In electrons."""
PITCH, GAP = 60, 10


def sampled(distribution):
    return np.stack(
        [np.interp(WAVELENGTHS, distribution.wavelengths, own) for own in np.atleast_2d(distribution.values.T)], 1
    )


OBSERVER = sampled(colour.MSDS_CMFS["CIE 1931 2 Degree Standard Observer"])
REFLECTANCES = np.hstack([sampled(patch) for patch in colour.SDS_COLOURCHECKERS["ColorChecker N Ohta"].values()]).T


def responses(sensitivities, light):
    """To the 24 patches and to a perfect white, whose second channel is 1."""
    lit = sampled(colour.SDS_ILLUMINANTS[light]) * sensitivities
    return REFLECTANCES @ lit / lit[:, 1].sum(), lit.sum(0) / lit[:, 1].sum()


def render(patches, white, rng, *, degrees=0, exposure=0.8, wall=(0.25, 0.2, 0.15)):
    """480 x 640 linear pixels of the chart before a wall, and the chart's corners."""
    card = np.full((4 * PITCH + GAP, 6 * PITCH + GAP, 3), 0.025 * white, np.float32)
    for index, patch in enumerate(patches):
        top, left = (PITCH * place for place in divmod(index, 6))
        card[top + GAP : top + PITCH, left + GAP : left + PITCH] = patch
    flat = np.float32([(0, 0), (1, 0), (1, 1), (0, 1)]) * card.shape[1::-1]
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    corners = 0.85 * (flat - flat.mean(0)) @ [(cos, sin), (-sin, cos)] + (320, 240) + rng.uniform(-20, 20, (4, 2))
    perspective = cv2.getPerspectiveTransform(np.float32(flat), np.float32(corners))
    scene = cv2.warpPerspective(card, perspective, (640, 480), borderValue=(white * wall).tolist())
    electrons = FULL_WELL * exposure / white.max() * cv2.GaussianBlur(scene, (0, 0), 0.7)
    noise = np.sqrt(electrons + READ_NOISE**2) * rng.standard_normal(scene.shape)
    return ((electrons + noise) / FULL_WELL).clip(0, 1), corners


def save(path, linear):
    tifffile.imwrite(path, np.round(linear * 65535).astype(np.uint16), photometric="rgb")


def shoot(folder, sensitivities, rng, lights=LIGHTS):
    for light in lights:
        pixels, _ = render(*responses(sensitivities, light), rng, degrees=rng.uniform(0, 360))
        save(folder / f"{light}.tif", pixels)


def true_differences(camera, sensitivities, light, kelvin):
    """CIEDE2000 between each patch's true colour and the camera's, both adapted to D65."""
    patches, _ = responses(sensitivities, light)
    true_xyz, white = responses(OBSERVER, light)
    found_xyz = patches @ np.linalg.inv(camera.matrix_at(kelvin)).T
    found_xyz *= true_xyz[19:23, 1].sum() / found_xyz[19:23, 1].sum()
    adapted = colour.chromatic_adaptation(
        [true_xyz, found_xyz], white, responses(OBSERVER, "D65")[1], transform="Bradford"
    )
    return colour.delta_E(*colour.XYZ_to_Lab(adapted), method="CIE 2000")


def main():
    files, rng = sorted((DATA / "spectra" / "cameras").glob("*.json"))[::5][:10], np.random.default_rng(0)
    print("camera: mean CIEDE2000 under A and D65, and the error in mired under D50, which was not fitted")
    results = []
    for file in files:
        sensitivities, named = read_spectra(file)
        with tempfile.TemporaryDirectory() as folder:
            shoot(Path(folder), sensitivities, rng)
            camera = greycard.adapt(folder, chart=True, temperature=list(LIGHTS.values()))
        means = [true_differences(camera, sensitivities, *light).mean() for light in LIGHTS.items()]
        card = np.full((8, 8, 3), 0.2 * responses(sensitivities, "D50")[1])
        kelvin = greycard.estimate(card, camera=camera, patch=(0, 0, 8, 8)).temperature
        results.append([*means, abs(1e6 / kelvin - 1e6 / 5003)])
        print(f"{named.name}:", *(f"{value:.2f}" for value in results[-1]), flush=True)
    for name, summary in (("mean", np.mean), ("worst", np.max)):
        print(f"{name}:", *(f"{value:.2f}" for value in summary(results, 0)))


if __name__ == "__main__":
    main()
