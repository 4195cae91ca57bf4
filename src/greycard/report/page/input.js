// Keys and clicks for the whole page, and its start.

const SHORTCUTS = { arrowleft: "previous", arrowright: "next", n: "next-waiting", a: "accept", b: "before", s: "to-scene", z: "undo" };
const OVERVIEW_SHORTCUTS = { n: "start", z: "undo-overview" };
const REPEATABLE = "input, summary, #previous, #next, #before, #undo";
// Not every phone counts the taps of a double tap.
const [DOUBLE_TAP_MS, DOUBLE_TAP_PIXELS] = [300, 20];

let lastTap = null;

document.onkeydown = (event) => {
  const { target } = event;
  const isForControl = target.matches(".number input") || (target.type === "range" && event.key in ARROWS);
  if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey || isForControl || byId("saved").open) return;
  const isDragging = sliders.some((slider) => slider.matches(":active"));
  if (isDragging || (event.repeat && event.key === "Enter")) return event.preventDefault();
  const key = event.key.toLowerCase();
  const id = (current ? SHORTCUTS : OVERVIEW_SHORTCUTS)[key];
  const button = current && /^[1-9]$/.test(key) ? byId("options").children[key - 1] : byId(id);
  if (!button || button.hidden) return;
  event.preventDefault();
  if (!event.repeat || button.matches(REPEATABLE)) button.click();
};

/** The first click often brings another photo under the pointer, and the second must not act on that. */
function dropSecondClick(event) {
  if (!event.detail) return; // It came from a key.
  const isNear = navigator.maxTouchPoints > 0 && lastTap && Math.hypot(event.x - lastTap.x, event.y - lastTap.y) < DOUBLE_TAP_PIXELS;
  const isSecond = event.detail > 1 || (isNear && event.timeStamp - lastTap.timeStamp < DOUBLE_TAP_MS);
  const repeated = event.target.closest(REPEATABLE);
  if (isSecond && !repeated?.contains(lastTap?.target)) event.stopPropagation();
  else lastTap = { x: event.x, y: event.y, timeStamp: event.timeStamp, target: event.target };
}

document.addEventListener("click", dropSecondClick, { capture: true });
window.onpopstate = followAddress;
window.onstorage = recallChoices;
window.onpageshow = (event) => event.persisted && recallChoices();
buildOverview();
followAddress();
// Asked before the first frame, Chromium now and then gives a file:// page an empty storage that keeps nothing.
requestAnimationFrame(recallChoices);
