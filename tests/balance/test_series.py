"""Series: which shots share a light, and what that means for a whole shoot."""

import csv
import io
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
from make_synthetic_raw import light_of, sensor_data, write_dng
from support import angle, load, output_of, records, save

import greycard
from greycard.balance.finding import Finding, Subject
from greycard.balance.series import in_series
from greycard.batch import examining, shoot
from greycard.batch.headers import capture_in
from greycard.colour.angles import from_chroma, to_chroma
from greycard.colour.spaces import SRGB
from greycard.core.capture import Capture
from greycard.estimators.base import Doubt, Prediction
from greycard.estimators.common_space import light_at
from greycard.pictures.opening import open_file
from greycard.pictures.read_options import ReadOptions

NOON = datetime(2024, 5, 1, 12)
WHITE = (1.0, 1.0, 1.0)


def framings(kelvin):
    whole = (0.9 * sensor_data(light_of(kelvin), 120, 180)).clip(0, 0.95).astype(np.float32)
    return [whole, whole[:, 30:], whole[:100, :150]]


def stamp(paths, second=0, *tags):
    time = f"-DateTimeOriginal={NOON + timedelta(seconds=second):%Y:%m:%d %H:%M:%S}"
    output_of("exiftool", "-overwrite_original", time, *tags, *paths)


def room(name, kelvin, second):
    paths = [Path(f"in/{name}{index}.dng") for index in range(3)]
    paths[0].parent.mkdir(exist_ok=True)
    for path, pixels in zip(paths, framings(kelvin), strict=True):
        write_dng(path, pixels)
    stamp(paths, second)
    return paths


def shot(warmth, second=0, *, space="camera", doubt=None, **capture):
    time, encoding = None if second is None else NOON + timedelta(seconds=second), SRGB if space == "srgb" else None
    prediction = Prediction(light_at(np.array([warmth, 0]), encoding), doubt=doubt)
    return Finding(prediction, Subject(space, encoding, space, Capture(time, **capture), ()), "planted")


def linked(shots):
    return [finding.estimate for finding in in_series(shots)]


def scenes(shots):
    return [light.scene for light in linked(shots)]


def test_arrays_of_two_rooms_get_one_light_for_each(camera):
    arrays = [*framings(3000), np.zeros((64, 64, 3), np.float32), *framings(6500)]
    lights = greycard.estimate_series(iter(arrays), camera=camera)
    assert [light.scene for light in lights] == [1, 1, 1, None, 2, 2, 2]
    assert lights[3] == greycard.estimate(arrays[3], camera=camera)
    assert len({light.illuminant for light in lights}) == 3
    assert angle(lights[0], light_of(3000)) < 3
    assert angle(lights[-1], light_of(6500)) < 3
    assert all(light.posterior is None for light in lights)
    assert greycard.estimate_series([]) == []


@pytest.mark.parametrize("sources", ["folder", Path("a.jpg"), np.zeros((8, 8, 3), np.uint8), None])
def test_one_picture_is_not_a_series(sources):
    with pytest.raises(greycard.InputError, match="a list"):
        greycard.estimate_series(sources)


@pytest.mark.parametrize(
    "other",
    [{"second": 3600}, {"flash_fired": True}, {"serial": "2"}, {"model": "Other"}, {"space": "srgb"}, {"second": None}],
)
def test_what_keeps_two_shots_apart(other):
    assert scenes([shot(0.3), shot(0.31)]) == [1, 1]
    shots = [shot(0.3), shot(0.31, **other)]
    assert len(set(scenes(shots))) == 2
    assert [light.illuminant for light in linked(shots)] == [finding.estimate.illuminant for finding in shots]


def test_scatter_is_averaged_away_in_whatever_order_the_shots_come():
    rng = np.random.default_rng(0)
    truths = np.repeat([0.0, 0.4, -0.2], 15)
    shots = [shot(warmth + rng.normal(0, 0.02), 10 * index) for index, warmth in enumerate(truths)]
    lights, order = linked(shots), rng.permutation(len(shots))
    assert [light.scene for light in lights] == [1] * 15 + [2] * 15 + [3] * 15
    assert max(angle(light, from_chroma((truth, 0))) for light, truth in zip(lights, truths, strict=True)) < 0.4
    shuffled = linked([shots[index] for index in order])
    assert [light.illuminant for light in shuffled] == [lights[index].illuminant for index in order]


def test_photos_are_pooled_first_and_decided_last():
    sure, unsure = (shot(0.25, space="srgb", doubt=Doubt(*doubt)) for doubt in ((0, 0.001), (0.45, 0.1)))
    assert unsure.estimate.left_alone
    among_sure = linked([sure, sure, unsure, sure, sure])
    assert len({light.illuminant for light in among_sure}) == 1
    assert not among_sure[2].left_alone
    assert angle(among_sure[2], sure.estimate) < 0.3 * angle(unsure.estimate, sure.estimate)
    assert angle(linked([unsure] * 5)[0], unsure.estimate) < 0.01  # Repeating a doubt does not settle it.


def test_a_good_photo_takes_no_cast_from_neighbours_under_another_light():
    tinted, good = (shot(warmth, space="srgb", doubt=Doubt(0.1, 0.002)) for warmth in (0.5, 0))
    assert linked([tinted, tinted, good, good, good, tinted, tinted])[3].illuminant == WHITE


def test_the_commands_take_a_shoot_as_a_series(run):
    paths = room("b", 3000, 0) + room("a", 6500, 60)
    found = records(run("estimate", *paths, "--json"))
    assert [light["scene"] for light in found] == [1, 1, 1, 2, 2, 2]
    assert [light["illuminant"] for light in found] == [list(own.illuminant) for own in greycard.estimate_series(paths)]
    alone = records(run("estimate", *paths, "--json", "--each"))
    assert {light["scene"] for light in alone} == {None}
    assert len({tuple(light["illuminant"]) for light in alone}) == 6

    table = run("estimate", "in", "--csv").stdout
    assert [row["scene"] for row in csv.DictReader(io.StringIO(table))] == list("111222")
    Path("lights.csv").write_text(table)
    for folder, options in {"plain": [], "saved": ["--from", "lights.csv"], "each": ["--each"]}.items():
        run("correct", "in", "-o", folder, "--format", "png", *options)
    plain, saved, each = (load(f"{folder}/b1.png").astype(int) for folder in ("plain", "saved", "each"))
    assert np.abs(plain - saved).mean() < 0.001 < np.abs(plain - each).mean()


def test_reruns_estimate_only_the_runs_that_have_grown(run, monkeypatch):
    first = room("a", 3000, 0)
    room("b", 6500, 7200)
    late = first[2].rename("late.dng")
    run("correct", "in", "-o", "out")
    examined, examine = [], shoot.examine
    monkeypatch.setattr(shoot, "examine", lambda path, **given: examined.append(path.name) or examine(path, **given))
    assert run("correct", "in", "-o", "out").stdout == ""
    assert examined == []
    late.rename(first[2])
    assert run("correct", "in", "-o", "out").stdout == "out/a2.jpg\n"
    assert sorted(examined) == ["a0.dng", "a1.dng", "a2.dng"]
    assert "another input, settings" in run("correct", "in", "-o", "out", "--each", status=1).stderr


def test_a_raw_in_a_series_is_unpacked_once(run, monkeypatch):
    paths, opened, decoded = room("a", 3000, 0), [], examining.decoded
    monkeypatch.setattr(examining, "decoded", lambda *given: opened.append(given[1].name) or decoded(*given))
    run("correct", "in", "-o", "out")
    assert sorted(opened) == [path.name for path in paths]


def test_a_series_runs_on_a_cluster(run):
    distributed = pytest.importorskip("distributed")
    room("a", 3000, 0)
    run("correct", "in", "-o", "here")
    settings = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None, "n_workers": 1, "processes": False}
    with distributed.LocalCluster(**settings) as cluster:
        run("correct", "in", "-o", "there", "--scheduler", cluster.scheduler_address)
    assert Path("there/a1.jpg").read_bytes() == Path("here/a1.jpg").read_bytes()


def test_photos_from_two_cameras_never_share_a_light(run, photo):
    stamp([save("a.jpg", photo), save("b.jpg", photo[:, 60:])], 0, "-Model=One")
    stamp([save("c.jpg", photo[:, 30:])], 0, "-Model=Two")
    *_, alone = records(run("estimate", ".", "--json", "--each"))
    for options in ([], ["--together"]):
        a, b, c = (light["illuminant"] for light in records(run("estimate", ".", "--json", *options)))
        assert a == b != c == alone["illuminant"]


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif", "a.webp"])
def test_a_header_gives_the_time(tmp_path, photo, name):
    path = save(tmp_path / name, photo)
    assert capture_in(path.read_bytes(), path).time is None
    stamp([path])
    assert capture_in(path.read_bytes(), path).time == NOON


@pytest.mark.parametrize("name", ["photos/iphone.heic", "raw/nikon-d1.NEF", "raw/canon-6d-linear.dng"])
def test_a_real_header_agrees_with_the_whole_file(data, name):
    with open_file(data / name, ReadOptions()) as source:
        assert capture_in((data / name).read_bytes(), data / name).time == source.image.capture.time is not None


def lapse(photo, casts):
    """A fixed view with a grey card in its corner, under each cast."""
    linear = SRGB.curve.decode(photo / 255) * 0.7
    linear[:20, :20] = np.linspace(0.12, 0.28, 20)[:, None]  # Shaded, so that its mean is finer than one 8-bit step.
    shots = [np.uint8(255 * SRGB.curve.encode(linear * from_chroma(cast)) + 0.5) for cast in casts]
    paths = [save(f"in/{index:02}.jpg", shot) for index, shot in enumerate(shots)]
    for index, path in enumerate(paths):
        stamp([path], 600 * index)
    return paths


def greys(folder):
    return [SRGB.curve.decode(load(path)[4:12, 4:12] / 255).mean((0, 1)) for path in sorted(Path(folder).glob("*.jpg"))]


def spread(colours):
    return max(angle(one, other) for one in colours for other in colours)


def test_a_time_lapse_comes_out_one_colour_and_its_table_says_the_same(run, photo):
    lapse(photo, np.random.default_rng(0).normal(0, (0.08, 0.03), (6, 2)))
    run("correct", "in", "-o", "out")
    assert spread(greys("out")) < 2 < 4 < spread(greys("in"))
    Path("lights.csv").write_text(run("estimate", "in", "--csv").stdout)
    run("correct", "in", "-o", "again", "--from", "lights.csv")
    assert max(map(angle, greys("out"), greys("again"))) < 0.1


def test_under_mood_a_sunset_keeps_its_warming_and_loses_its_flicker(run, photo):
    lapse(photo, [(0.025 * index + 0.05 * (-1) ** index, 0) for index in range(10)])
    run("correct", "in", "-o", "out", "--mood", 0.8)
    warmth = to_chroma(greys("out"))[:, 0]
    assert np.diff(warmth).std() < 0.2 * np.diff(to_chroma(greys("in"))[:, 0]).std()
    assert warmth[-1] - warmth[0] > 0.1


def test_raws_of_one_view_follow_their_light_exactly(run):
    kelvins = [5200, 4700, 5000, 4200]
    Path("in").mkdir()
    for index, kelvin in enumerate(kelvins):
        write_dng(path := Path(f"in/{index}.dng"), framings(kelvin)[0] * 0.7**index)
        stamp([path], index)
    lights = greycard.estimate_series(sorted(Path("in").iterdir()))
    assert spread([light.illuminant / light_of(kelvin) for light, kelvin in zip(lights, kelvins, strict=True)]) < 0.2
    assert [light.scene for light in lights] == [1, 2, 3, 4]


def test_a_real_time_lapse_loses_its_flicker(run, data):
    run("correct", data / "cases/steady/lapse", "-o", "out")
    cards = [SRGB.curve.decode(load(path)[-29:-15, 39:53] / 255).mean((0, 1)) for path in Path("out").glob("*.jpg")]
    assert len(cards) == 24
    assert spread(cards) < 2.5


@pytest.mark.parametrize("side", [90, 150])
def test_a_swapped_backdrop_is_no_change_of_light(photo, side):
    shots = []
    for paper in ((200, 200, 200), (225, 170, 180), (150, 180, 220), (220, 210, 180), (130, 200, 130)):
        shots.append(np.uint8(np.linspace(0.8, 1, 320)[:, None] * np.full((240, 1, 3), paper)))
        shots[-1][40 : 40 + side, 90 : 90 + side] = photo[30 : 30 + side, 60 : 60 + side]
    lights = greycard.estimate_series(shots)
    assert spread([light.illuminant for light in lights]) <= spread(greycard.estimate(shots)) + 0.5
