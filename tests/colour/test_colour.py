import warnings

import numpy as np
import pytest
from support import angle

from greycard.colour import angles, spaces, spectra, temperature
from greycard.colour.adaptation import adaptation
from greycard.core.posterior import Posterior, joint
from greycard.evaluation import metrics
from greycard.files.sensor_data_sheet import read_spectra

with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    import colour

LIGHTS = np.random.default_rng(0).uniform(0.2, 1.5, (50, 3))


def test_errors_and_arc_match_worked_values():
    assert angles.recovery_error((0.5, 1, 0.6), (0.7, 1, 0.6)) == pytest.approx(7.7670, abs=1e-4)
    assert angles.reproduction_error((0.5, 1, 0.6), (0.7, 1, 0.6)) == pytest.approx(9.4462, abs=1e-4)
    assert angles.to_arc((0.5, 1, 0.6)) == pytest.approx((-11.2277, 12.9646), abs=1e-4)


def test_planes_of_lights_round_trip():
    assert angles.recovery_error(angles.from_arc(angles.to_arc(LIGHTS)), LIGHTS).max() < 1e-9
    assert angles.recovery_error(angles.from_chroma(angles.to_chroma(LIGHTS)), LIGHTS).max() < 1e-9


def test_summaries_match_worked_values():
    summary = metrics.summarise(np.array([100.0, 1, 2, 3, 4, 5, 6, 7]))
    worked = {
        "count": 8,
        "mean": 16,
        "median": 4.5,
        "trimean": 4.5,
        "best25": 1.5,
        "worst25": 53.5,
        "p95": 67.45,
        "max": 100,
    }
    assert summary == pytest.approx(worked)
    assert metrics.summarise(np.array([0.0, 1, 2, 6, 9]))["trimean"] == (1 + 2 * 2 + 6) / 4


def test_comparison_finds_a_planted_difference_and_no_other():
    rng = np.random.default_rng(0)
    errors, noise = rng.uniform(1, 4, 400), rng.normal(0, 0.3, 200)
    better = metrics.compare(errors - 0.2 + np.tile(noise, 2), errors)
    assert better["wilcoxon_p"] < 1e-6
    assert better["difference_interval"][0] < -0.2 < better["difference_interval"][1] < 0
    assert metrics.compare(errors + np.concatenate([noise, -noise]), errors)["wilcoxon_p"] > 0.5


@pytest.mark.parametrize("kelvin", [2000, 2856, 4000, 6504, 12000])
@pytest.mark.parametrize("tint", [-40, 0, 25])
def test_temperature_agrees_with_colour_science(kelvin, tint):
    xyz = temperature.from_temperature(kelvin, tint)
    theirs, distance = colour.temperature.uv_to_CCT_Ohno2013(colour.UCS_to_uv(colour.XYZ_to_UCS(xyz)))
    assert 1e6 / theirs == pytest.approx(1e6 / kelvin, abs=0.6)
    assert 3000 * distance == pytest.approx(tint, abs=1)
    assert temperature.to_temperature(xyz) == pytest.approx((kelvin, tint), rel=1e-3, abs=0.1)


def test_d65_is_where_adobe_puts_it():
    assert temperature.to_temperature(temperature.D65) == pytest.approx((6504, 10), abs=1.5)


@pytest.mark.parametrize(
    ("name", "decode"),
    [
        ("srgb", colour.models.eotf_sRGB),
        ("bt709", colour.models.oetf_inverse_BT709),
        ("hlg", colour.models.oetf_inverse_BT2100_HLG),
        ("pq", lambda signal: colour.models.eotf_ST2084(signal) / 10_000),
        ("adobe-rgb", colour.RGB_COLOURSPACES["Adobe RGB (1998)"].cctf_decoding),
    ],
)
def test_curves_agree_with_colour_science(name, decode):
    curve, signal = spaces.ENCODINGS[name].curve, np.linspace(0, 1, 101)
    assert curve.decode(signal) == pytest.approx(decode(signal), abs=3e-4)
    assert curve.encode(curve.decode(signal)) == pytest.approx(signal, abs=1e-5)


def test_adaptation_is_bradford():
    source = temperature.from_temperature(3000, 5)
    theirs = colour.adaptation.matrix_chromatic_adaptation_VonKries(source, temperature.D65, "Bradford")
    assert adaptation(source, temperature.D65) == pytest.approx(theirs, abs=1e-6)


def test_a_matrix_from_spectra_predicts_real_reflectances():
    sensor = colour.MSDS_CAMERA_SENSITIVITIES["Nikon 5100 (NPL)"][spectra.WAVELENGTHS]
    observer = colour.MSDS_CMFS["CIE 1931 2 Degree Standard Observer"][spectra.WAVELENGTHS]
    chart = [
        np.interp(spectra.WAVELENGTHS, sd.wavelengths, sd.values)
        for sd in colour.SDS_COLOURCHECKERS["BabelColor Average"].values()
    ]
    lit = np.array(chart) * colour.SDS_ILLUMINANTS["D65"][spectra.WAVELENGTHS]
    assert angles.recovery_error(lit @ observer @ spectra.colour_matrix(sensor).T, lit @ sensor).mean() < 1
    assert angle(spectra.daylight_response(sensor), colour.SDS_ILLUMINANTS["D55"][spectra.WAVELENGTHS] @ sensor) < 0.05


def test_every_published_sensor_has_a_plausible_daylight(data):
    files = [path for path in (data / "spectra").rglob("*.json") if '"R"' in path.read_text()]
    daylights = np.array([spectra.daylight_response(read_spectra(path)[0]) for path in files])
    assert len(daylights) == 51
    assert (daylights > 0.25).all()
    assert (daylights < 1.3).all()


def _blobs(*blobs):
    chroma = np.stack(np.meshgrid(np.linspace(-1, 1, 101), np.linspace(-0.3, 0.3, 31)), -1).reshape(-1, 2)
    mass = sum(
        share * np.exp(-((chroma - (x, 0)) ** 2).sum(1) / (2 * width**2)) / width**2 for x, width, share in blobs
    )
    return Posterior(angles.unit(angles.from_chroma(chroma)), mass / mass.sum())


def test_radius_of_a_gaussian():
    expected = 0.08 * angles.DEGREES_PER_CHROMA * np.sqrt(-2 * np.log(0.1))
    assert _blobs((0, 0.08, 1)).radius(np.ones(3)) == pytest.approx(expected, rel=0.03)


def test_alternatives_are_the_other_modes_and_not_the_flanks_of_the_first():
    found = _blobs((0, 0.03, 0.6), (0.6, 0.03, 0.1), (-0.5, 0.03, 0.28), (0.9, 0.03, 0.02)).alternatives(np.ones(3))
    assert [angles.to_chroma(light)[0] for light, _ in found] == pytest.approx([-0.5, 0.6], abs=0.02)
    assert [probability for _, probability in found] == pytest.approx([0.28, 0.1], abs=0.02)
    assert _blobs((0, 0.04, 1)).alternatives(np.ones(3)) == []


def test_the_joint_posterior_keeps_the_mode_that_shots_share():
    shots = [_blobs((0.3, 0.04, 0.4), (other, 0.04, 0.6)) for other in (-0.6, -0.2, 0.8)]
    assert angles.to_chroma(joint(shots).mean())[0] == pytest.approx(0.3, abs=0.03)


@pytest.mark.parametrize(
    ("name", "curve_name", "gamut"),
    [
        ("s-log3", "S-Log3", "S-Gamut3.Cine"),
        ("v-log", "V-Log", "V-Gamut"),
        ("c-log", "Canon Log", "Cinema Gamut"),
        ("c-log2", "Canon Log 2", "Cinema Gamut"),
        ("f-log2", "F-Log2", "F-Gamut"),
        ("c-log3", "Canon Log 3", "Cinema Gamut"),
        ("f-log", "F-Log", "F-Gamut"),
        ("log-c3", "ARRI LogC3", "ARRI Wide Gamut 3"),
        ("apple-log", "Apple Log Profile", "ITU-R BT.2020"),
    ],
)
def test_log_encodings_agree_with_colour_science(name, curve_name, gamut):
    encoding, signal = spaces.ENCODINGS[name], np.linspace(0, 1, 1024)
    reflectance = encoding.curve.decode(signal) / encoding.curve.diffuse_white
    assert reflectance == pytest.approx(colour.log_decoding(signal, curve_name), rel=1e-5, abs=2e-5)
    assert encoding.curve.encode(encoding.curve.decode(signal)) == pytest.approx(signal, abs=2e-4)
    assert encoding.primaries == pytest.approx(colour.RGB_COLOURSPACES[gamut].primaries.ravel())
