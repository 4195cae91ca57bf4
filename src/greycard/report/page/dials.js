// Setting the open photo's light by hand: with the sliders, by number, or on something grey.

const CROSS_STEP = 0.02;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const sliders = [byId("mired"), byId("tint")];

// The sliders have moved this `photo` from the light at their `middle` to this `result`.
let nudge = {};
let gesture = {};
let crossAt = [0.5, 0.5];

/** Touch screens have a button for picking a grey, so that a stray tap sets no light. */
const picksGrey = () => !byId("pick").offsetParent || isPressed("pick");

function showHint(words) {
  const usual = picksGrey() ? "Choose something white or grey in the photo to balance on it." : "Tap the photo to compare it with before.";
  byId("hint").textContent = words ?? (current.isGreyFile ? "" : usual);
  byId("hint").dataset.isNews = words ?? "";
  byId("hint").scrollIntoView({ block: "nearest" });
}

function centreSliders() {
  nudge = { photo: current, middle: lightOf(current), result: lightOf(current) };
  gesture = {};
  for (const slider of sliders) slider.value = 0;
}

function updateDials() {
  if (!current) return;
  const [light, { sensor }] = [lightOf(current), current.profile];
  if (nudge.photo !== current || !sameLight(light, nudge.result)) centreSliders();
  const { kelvin, tint } = temperatureOf(light, sensor);
  const hasNumbers = isOnScale(light, sensor);
  byId("kelvin").value = hasNumbers ? Math.round(kelvin) : "";
  Object.assign(byId("tint-number"), { value: hasNumbers ? Math.round(tint) : "", disabled: !hasNumbers });
}

/** Set the temperature or the tint, and keep the other. */
function dial(change) {
  const { sensor } = current.profile;
  const { kelvin, tint } = { ...temperatureOf(lightOf(current), sensor), ...change };
  if (Number.isFinite(kelvin + tint)) setLight(lightAt(kelvin, clamp(tint, -MOST_TINT, MOST_TINT), sensor));
  else updateDials();
}

/** As people type it: 3200, 3,200 K, 3.200 or 3.2k. */
function kelvinIn(text) {
  const typed = text.replace(/\s/g, "").toLowerCase();
  if (/^\d{1,2}([.,]\d{1,2})?k$/.test(typed)) return 1000 * parseFloat(typed.replace(",", "."));
  return Number(typed.replace(/k$/, "").replace(/[.,](?=\d{3}$)/, ""));
}

function pickGrey(x, y) {
  if (!currentPixels || current.isGreyFile) return;
  if (current.table) return showHint("Its colours come from curves, so use the sliders.");
  const { light, refusal } = lightOfSpot(current, currentPixels, x, y);
  if (light) {
    setLight(light);
    byId("pick").ariaPressed = false;
  }
  showHint(refusal);
}

function moveCross([right, down]) {
  crossAt = [clamp(crossAt[0] + right * CROSS_STEP), clamp(crossAt[1] + down * CROSS_STEP)];
  Object.assign(byId("cross").style, { left: `${100 * crossAt[0]}%`, top: `${100 * crossAt[1]}%` });
}

for (const slider of sliders) {
  slider.oninput = () => {
    nudge.result = nudged(nudge.middle, ...sliders.map((each) => each.valueAsNumber), current.profile.sensor);
    setLight(nudge.result, gesture);
  };
  // Let go at an end, it returns to the middle, so that it can go further.
  slider.onchange = () => Math.abs(slider.value) === Number(slider.max) && centreSliders();
  slider.onpointerdown = () => (gesture = {});
  slider.onpointerup = () => setTimeout(releaseFocus);
}
byId("kelvin").onchange = ({ target }) => {
  const kelvin = kelvinIn(target.value);
  if (kelvin >= Math.floor(warmest) && kelvin <= coolest) return dial({ kelvin });
  updateDials();
  showHint(`Type a temperature from ${Math.ceil(warmest)} to ${coolest} K.`);
};
byId("tint-number").onchange = ({ target }) => dial({ tint: target.valueAsNumber });
byId("kelvin").onkeyup = byId("tint-number").onkeyup = ({ key }) => key === "Enter" && releaseFocus();
byId("pick").onclick = () => {
  byId("pick").ariaPressed = !isPressed("pick");
  showHint();
};
byId("picture").onclick = ({ offsetX, offsetY, target }) => {
  if (picksGrey()) pickGrey(offsetX / target.clientWidth, offsetY / target.clientHeight);
  else byId("before").click();
};
byId("picture").onmousedown = (event) => event.preventDefault(); // With the focus, it would take the arrow keys.
byId("picture").onkeydown = (event) => {
  if (event.key === "Enter") pickGrey(...crossAt);
  if (!(event.key in ARROWS) || event.altKey || event.metaKey) return;
  moveCross(ARROWS[event.key]);
  event.preventDefault();
};
listeners.push(updateDials);
moveCross([0, 0]);
