// Lights, temperatures and 3 x 3 matrices. These repeat colour/temperature.py, camera.py and light.py.
// A light is [r, 1, b]. A `sensor` relates a picture's RGB to XYZ, by one or two matrices.

const shoot = JSON.parse(document.getElementById("data").textContent);
const { locus, tintPerUv, coolest, warmest, faintest } = shoot.constants;
const FIRST_GUESS_KELVIN = 5000;
const ITERATIONS = 6;
const MOST_TINT = 150;
// How far a light may be from the one that its temperature and tint give, as a share of each channel.
const SCALE_TOLERANCE = 0.005;
// The usual lights, from which a nudge takes its direction.
const NUDGE_KELVINS = [3000, 10000];

const clamp = (value, low = 0, high = 1) => Math.min(Math.max(value, low), high);
const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const cross = (a, b) => [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];
const transposed = (matrix) => matrix.map((_, i) => matrix.map((row) => row[i]));
const apply = (matrix, vector) => matrix.map((row) => dot(row, vector));
const product = (a, b) => a.map((row) => apply(transposed(b), row));
const scaled = (matrix, factor) => matrix.map((row) => row.map((value) => value * factor));
const diagonal = ([r, g, b]) => [[r, 0, 0], [0, g, 0], [0, 0, b]];

function inverse([a, b, c]) {
  return scaled(transposed([cross(b, c), cross(c, a), cross(a, b)]), 1 / dot(a, cross(b, c)));
}

/** `share` of the way from `a` to `b`, which are numbers or nested lists of them. */
function mix(a, b, share) {
  return Array.isArray(a) ? a.map((value, i) => mix(value, b[i], share)) : a + share * (b - a);
}

/** The value at `x`, from `values` at the rising positions `xs`. */
function interpolate(x, xs, values) {
  const found = xs.findIndex((position) => position > x);
  if (found <= 0) return values.at(found);
  return mix(values[found - 1], values[found], (x - xs[found - 1]) / (xs[found] - xs[found - 1]));
}

/** As a table holds it, to six places. */
function asLight(rgb) {
  const least = Math.max(...rgb) * faintest;
  const raised = rgb.map((value) => Math.max(value, least));
  return raised.map((value) => Number((value / raised[1]).toFixed(6)));
}

const sameLight = (a, b) => a.every((value, i) => Math.abs(value - b[i]) < 2e-6);

function isotemperatureLine(mired) {
  const [u, v, du, dv] = [locus.u, locus.v, locus.du, locus.dv].map((column) => interpolate(mired, locus.mired, column));
  const length = Math.hypot(du, dv);
  return [u, v, du / length, dv / length];
}

function toTemperature([x, y, z]) {
  const sum = x + 15 * y + 3 * z;
  const [u, v] = [(4 * x) / sum, (6 * y) / sum];
  const beyond = locus.mired.map((_, i) => (v - locus.v[i]) * locus.du[i] - (u - locus.u[i]) * locus.dv[i]);
  const i = beyond.slice(1).findIndex((distance) => distance <= 0);
  let mired = locus.mired.at(-1);
  if (i >= 0) mired = mix(locus.mired[i], locus.mired[i + 1], Math.max(beyond[i], 0) / (Math.abs(beyond[i]) - beyond[i + 1]));
  mired = Math.max(mired, 1e6 / coolest);
  const [locusU, locusV, du, dv] = isotemperatureLine(mired);
  return { kelvin: 1e6 / mired, tint: tintPerUv * ((u - locusU) * du + (v - locusV) * dv) };
}

function fromTemperature(kelvin, tint) {
  const [locusU, locusV, du, dv] = isotemperatureLine(1e6 / kelvin);
  const [u, v] = [locusU + (du * tint) / tintPerUv, locusV + (dv * tint) / tintPerUv];
  return [(1.5 * u) / v, 1, (4 - u - 10 * v) / (2 * v)];
}

const matrixAt = (sensor, kelvin) => interpolate(1e6 / kelvin, sensor.mireds, sensor.fromXyz);

/** Kelvin and tint. `real` is false for a colour that no light has. */
function temperatureOf(light, sensor) {
  let xyz = apply(inverse(matrixAt(sensor, FIRST_GUESS_KELVIN)), light);
  for (let i = 0; i < ITERATIONS; i++) xyz = apply(inverse(matrixAt(sensor, toTemperature(xyz).kelvin)), light);
  return { ...toTemperature(xyz), xyz, real: xyz[1] > 0 && dot(xyz, [1, 15, 3]) > 0 };
}

const lightOfXyz = (xyz, sensor) => asLight(apply(matrixAt(sensor, toTemperature(xyz).kelvin), xyz));
const lightAt = (kelvin, tint, sensor) => lightOfXyz(fromTemperature(clamp(kelvin, warmest, coolest), tint), sensor);

/** Whether a temperature and a tint can describe `light`. That of a strong cast is often past their ends. */
function isOnScale(light, sensor) {
  const { kelvin, tint } = temperatureOf(light, sensor);
  const described = lightAt(kelvin, clamp(tint, -MOST_TINT, MOST_TINT), sensor);
  return described.every((value, c) => Math.abs(value / light[c] - 1) < SCALE_TOLERANCE);
}

/** The light that makes the picture `warmer` by so many mireds, and more `magenta` by so much tint.
 * Each step multiplies `light` by what that step does to the nearest usual light, so it works off the scale too. */
function nudged(light, warmer, magenta, sensor) {
  const kelvin = clamp(temperatureOf(light, sensor).kelvin, ...NUDGE_KELVINS);
  const usual = lightAt(kelvin, 0, sensor);
  const [bluer, greener] = [lightAt(1e6 / (1e6 / kelvin - 1), 0, sensor), lightAt(kelvin, 1, sensor)];
  return asLight(light.map((value, c) => value * (bluer[c] / usual[c]) ** warmer * (greener[c] / usual[c]) ** magenta));
}
