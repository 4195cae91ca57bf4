// A photo's small picture with a light removed. This repeats render/correction.py, tone_curved.py, highlights.py,
// tone_map.py, gamut.py and develop.py. The numbers come from report/page_picture.py.
// A `painter` is a function (stored pixels, index, out) that sets `out` to one pixel's sRGB levels, from 0 to 255.

const TABLE_STEPS = 4096;
const PATCH_REACH = 3;
// The levels between which a spot shows the colour of the light. Near white, sensor data is stored coarsely.
const PHOTO_LEVELS = [8, 250];
const [SENSOR_FLOOR, SENSOR_CEILING] = [0.0005, 0.9];

/** `curve` from 0 to 1 as a quick function. Its steps are finest near black. */
function tabulated(curve) {
  const table = Float32Array.from({ length: TABLE_STEPS + 1 }, (_, i) => curve((i / TABLE_STEPS) ** 2));
  return (value) => table[(Math.sqrt(clamp(value)) * TABLE_STEPS + 0.5) | 0];
}

const srgbLevel = tabulated((v) => 255 * (v < 0.0031308 ? 12.92 * v : 1.055 * v ** (1 / 2.4) - 0.055));
const ramp = (ends, value) => clamp((value - ends[0]) / (ends[1] - ends[0]));

function applyInto(out, matrix, r, g, b) {
  for (let c = 0; c < 3; c++) out[c] = matrix[c][0] * r + matrix[c][1] * g + matrix[c][2] * b;
}

/** Set `out` to one stored pixel as linear light, in the picture's own RGB. */
function readLinear(out, { profile, storage }, stored, i) {
  if (!storage) return out.set([0, 1, 2].map((c) => profile.linear[stored[i + c]]));
  const { levels, toSensor } = storage;
  applyInto(out, toSensor, levels[stored[i]], levels[stored[i + 1]], levels[stored[i + 2]]);
}

function compressGamut(rgb, { luminance, deepBlue, paling, spill }, white) {
  for (let c = 0; c < 3; c++) rgb[c] = Math.max(rgb[c], 0);
  const lacking = Math.max(deepBlue * rgb[2] - dot(luminance, rgb), 0);
  const spilt = spill * Math.max(rgb[0] - white, rgb[1] - white, rgb[2] - white, 0);
  for (let c = 0; c < 3; c++) rgb[c] += spilt + (paling[c] ?? 0) * lacking;
}

function sensorPainter(photo, light) {
  const { sensor, toSrgb, gamut } = photo.profile;
  const { tone, clip, unbounded } = photo.storage;
  const { kelvin, tint } = temperatureOf(light, sensor);
  const matrix = interpolate(tint, toSrgb.tints, interpolate(1e6 / kelvin, toSrgb.mireds, toSrgb.matrices));
  const anchor = unbounded ? Math.min(...light) : Math.max(...light);
  const gains = light.map((v) => anchor / v);
  const toned = tabulated((v) => interpolate(v, shoot.constants.toneInputs, tone));
  return (stored, i, out) => {
    readLinear(out, photo, stored, i);
    for (let c = 0; c < 3; c++) out[c] = clamp(out[c] * gains[c], 0, clip);
    applyInto(out, matrix, out[0], out[1], out[2]);
    compressGamut(out, gamut, clip);
    for (let c = 0; c < 3; c++) out[c] = toned(out[c]);
  };
}

/** The mixing and the bends for the chroma `cast`. */
function shaping(cast) {
  const { hidden, hidden_bias, answer, answer_bias, chromaAxes, strongestCast, halfShaped, middle } = shoot.constants;
  const inputs = cast.map((v, axis) => clamp(v, -strongestCast[axis], strongestCast[axis]));
  const layer = (weights, biases, values) => weights.map((row, i) => row.reduce((sum, w, j) => sum + w * values[j], biases[i]));
  const numbers = layer(answer, answer_bias, layer(hidden, hidden_bias, inputs).map((v) => Math.max(v, 0)));
  const share = Math.hypot(...cast) / (Math.hypot(...cast) + halfShaped);
  const inChannels = ([along, across]) => chromaAxes[0].map((v, c) => along * v + across * chromaAxes[1][c]);
  const bends = [];
  while (numbers.length > 6) {
    const [side, limit, [offset], push] = [2, 3, 1, 3].map((count) => numbers.splice(0, count));
    const shared = limit.map((v) => share * v);
    bends.push({ side: inChannels(side), limit: shared, offset: share * offset - dot(shared, [middle, middle, middle]), push });
  }
  return { mixing: [0, 1, 2].map((row) => inChannels(numbers.splice(0, 2)).map((v, c) => (row === c) + share * v)), bends };
}

function toneCurvedBalancing({ toXyz, toSensor, power, target }, light) {
  const flatten = (rgb) => rgb.map((v) => Math.max(v, 0) ** power);
  const flatLight = flatten(light.map((v) => v / dot(toXyz[1], light)));
  const luminance = (flat) => dot(toXyz[1], flat.map((v) => Math.max(v, 0) ** (1 / power)));
  const [seen, wanted] = [flatLight, flatten(target)].map((flat) => apply(toSensor, flat).map((v) => Math.max(v, faintest)));
  const { mixing, bends } = shaping(apply(shoot.constants.chromaAxes, seen.map((v, c) => Math.log(v / wanted[c]))));
  const inwards = product(diagonal(seen.map((v) => 1 / v)), toSensor);
  let outwards = product(inverse(toSensor), diagonal(wanted));
  outwards = scaled(outwards, (luminance(flatLight) / luminance(apply(outwards, apply(inwards, flatLight)))) ** power);
  return {
    matrix: product(outwards, product(mixing, inwards)),
    bends: bends.map((bend) => ({ ...bend, side: apply(transposed(inwards), bend.side), push: apply(outwards, bend.push) })),
  };
}

function adaptationMatrix({ toXyz, target }, light) {
  const toCones = product(shoot.constants.bradford, toXyz);
  const source = light.map((v) => v / dot(toXyz[1], light));
  const [seen, wanted] = [apply(toCones, source), apply(toCones, target)];
  const gains = wanted.map((v, c) => v / Math.max(seen[c], faintest));
  const matrix = product(inverse(toCones), product(diagonal(gains), toCones));
  return scaled(matrix, 1 / dot(toXyz[1], apply(matrix, source)));
}

/** `Bends.of_rows` and `keep_white`, in place. */
function mendToneCurved(before, after, bends, { shoulder }) {
  for (const { side, limit, offset, push } of bends) {
    const amount = Math.max(Math.min(dot(side, before), dot(limit, before) + offset), 0);
    for (let c = 0; c < 3; c++) after[c] += amount * push[c];
  }
  const lowest = Math.min(before[0], before[1], before[2]);
  const lift = Math.min(Math.max(after[0] - before[0], after[1] - before[1], after[2] - before[2], 0), 1 - lowest);
  for (let c = 0; c < 3; c++) after[c] += ramp(shoulder, lowest) * (lift - (after[c] - before[c]));
}

/** `reconstruct_clipped`, in place. */
function mendClipped(before, after, { shoulder, linear }) {
  for (let c = 0; c < 3; c++) after[c] = clamp(after[c], Math.min(linear[0], 0), 1);
  const middle = clamp(after[0], Math.min(after[1], after[2]), Math.max(after[1], after[2]));
  const allClipped = ramp(shoulder, Math.min(before[0], before[1], before[2]));
  for (let c = 0; c < 3; c++) {
    const raised = after[c] + ramp(shoulder, before[c]) * Math.max(Math.min(middle, before[c]) - after[c], 0);
    after[c] = raised + allClipped * (before[c] - raised);
  }
}

/** From the picture's linear light to the screen's levels, in place. */
function toScreen(rgb, { toXyz, screen }) {
  let gain = 1 / screen.white;
  if (screen.gamma !== 1) gain *= Math.max(gain * dot(toXyz[1], rgb), 0) ** (screen.gamma - 1);
  applyInto(rgb, screen.matrix, gain * rgb[0], gain * rgb[1], gain * rgb[2]);
  let rollOff = 1;
  if (screen.white < 1) {
    const peak = Math.max(rgb[0], rgb[1], rgb[2], screen.knee);
    const excess = (peak - screen.knee) / (1 - screen.knee);
    rollOff = (screen.knee + ((1 - screen.knee) * excess) / (1 + excess)) / peak;
  }
  for (let c = 0; c < 3; c++) rgb[c] = srgbLevel(rgb[c] * rollOff);
}

const unflatteners = new Map();

function renderedPainter({ profile }, light) {
  const { decoded, linear, isToneCurved, shoulder } = profile;
  const { matrix, bends } = isToneCurved ? toneCurvedBalancing(profile, light) : { matrix: adaptationMatrix(profile, light) };
  if (!unflatteners.has(profile)) unflatteners.set(profile, tabulated((v) => interpolate(v, decoded, linear)));
  const unflatten = unflatteners.get(profile);
  const before = new Float64Array(3);
  return (stored, i, out) => {
    for (let c = 0; c < 3; c++) before[c] = decoded[stored[i + c]];
    applyInto(out, matrix, before[0], before[1], before[2]);
    if (bends) {
      mendToneCurved(before, out, bends, profile);
      for (let c = 0; c < 3; c++) out[c] = unflatten(out[c]);
    } else if (shoulder) mendClipped(before, out, profile);
    toScreen(out, profile);
  };
}

/** The stored picture, at most `longest` pixels a side. */
async function storedPixels(photo, longest = Infinity) {
  const image = Object.assign(new Image(), { src: photo.picture });
  await image.decode();
  const scale = Math.min(longest / Math.max(image.width, image.height), 1);
  const [width, height] = [image.width, image.height].map((side) => Math.ceil(side * scale));
  const context = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
  context.imageSmoothingQuality = "high";
  context.drawImage(image, 0, 0, width, height);
  return context.getImageData(0, 0, width, height);
}

/** Take the levels `rgb` through a colour table, between its eight nearest entries. */
function lookUp(rgb, table) {
  const side = Math.round(Math.cbrt(table.length / 3));
  const places = rgb.map((level) => clamp(level / 255) * (side - 1.001));
  rgb.fill(0);
  for (let corner = 0; corner < 8; corner++) {
    let [entry, weight] = [0, 1];
    for (let c = 0; c < 3; c++) {
      const isNext = (corner >> c) & 1;
      entry = entry * side + Math.floor(places[c]) + isNext;
      weight *= isNext ? places[c] % 1 : 1 - (places[c] % 1);
    }
    for (let c = 0; c < 3; c++) rgb[c] += weight * table.charCodeAt(3 * entry + c);
  }
}

/** Without a `light`, the photo is shown as it came. */
function draw(canvas, photo, { data: stored, width, height }, light) {
  const table = light && photo.table && atob(photo.table);
  const paint = (photo.storage ? sensorPainter : renderedPainter)(photo, light ?? photo.asItCame);
  const shown = new ImageData(width, height);
  const [levels, rgb] = [shown.data.fill(255), new Float64Array(3)];
  for (let i = 0; i < stored.length; i += 4) {
    paint(stored, i, rgb);
    if (table) lookUp(rgb, table);
    for (let c = 0; c < 3; c++) levels[i + c] = rgb[c];
  }
  Object.assign(canvas, { width, height }).getContext("2d").putImageData(shown, 0, 0);
}

/** The light that makes the spot at `x`, `y` (0 to 1) grey, or else a `refusal` that says why there is none. */
function lightOfSpot(photo, { data: stored, width, height }, x, y) {
  const { storage, profile } = photo;
  const [floor, ceiling] = storage ? [SENSOR_FLOOR, SENSOR_CEILING * storage.clip] : PHOTO_LEVELS.map((level) => profile.linear[level]);
  const around = (at, size) =>
    Array.from({ length: 2 * PATCH_REACH + 1 }, (_, i) => clamp(Math.floor(at * size) + i - PATCH_REACH, 0, size - 1));
  const colours = around(y, height).flatMap((row) =>
    around(x, width).map((column) => {
      const rgb = new Float64Array(3);
      readLinear(rgb, photo, stored, 4 * (row * width + column));
      return rgb;
    }),
  );
  const usable = colours.filter((rgb) => Math.max(...rgb) < ceiling);
  if (usable.length <= colours.length / 2) return { refusal: "That spot is clipped, so its colour is lost. Choose a darker grey." };
  const mean = [0, 1, 2].map((c) => usable.reduce((total, rgb) => total + rgb[c], 0) / usable.length);
  if (Math.min(...mean) <= Math.max(floor, 0)) return { refusal: "That spot is too dark or too colourful. Choose a lighter grey." };
  return { light: asLight(mean) };
}
