// The large view, in which a light is set. The address names the open photo, so reload and Back work.

let current = null;
let currentPixels = null;
let isDrawDue = false;

const isPressed = (id) => byId(id).ariaPressed === "true";
/** A slider or a field that kept the focus would take the arrow keys. */
const releaseFocus = () => byId("name").focus();
const sceneTakers = (photo) => photo.sceneMates.filter((other) => other === photo || !other.monochrome);

function view(photo) {
  const isOpen = current !== null;
  history[isOpen ? "replaceState" : "pushState"](isOpen ? history.state : { overOverview: true }, "", addressOf(photo));
  followAddress();
}

function leaveViewer() {
  if (history.state?.overOverview) return history.back();
  history.replaceState(null, "", "#");
  followAddress();
}

async function followAddress() {
  if (document.activeElement.matches("#lights *, #picture")) releaseFocus();
  const [last, photo] = [current, photoAt(location.hash)];
  [current, currentPixels] = [photo, null];
  if (!photo) {
    byId("viewer").close();
    updateOverview();
    return last?.tile.focus();
  }
  byId("before").ariaPressed = byId("pick").ariaPressed = false;
  byId("verdict").style.minHeight = "";
  byId("options").replaceChildren(...photo.options.map(optionButton));
  if (!byId("viewer").open) byId("viewer").showModal();
  showHint();
  announce();
  const pixels = await storedPixels(photo);
  if (photo !== current) return;
  currentPixels = pixels;
  byId("frame").style.setProperty("--aspect", pixels.width / pixels.height);
  drawViewer();
}

function setLight(light, gesture = null) {
  byId("before").ariaPressed = false;
  byId("verdict").style.minHeight = `${byId("verdict").offsetHeight}px`; // Or its shorter words would move the sliders.
  choose([[current, light]], gesture);
  if (byId("hint").dataset.isNews) showHint();
}

function optionButton({ label, light }, index) {
  const { sensor } = current.profile;
  const detail = sensor.guessed || !isOnScale(light, sensor) ? "" : `\n${temperatureOf(light, sensor).kelvin.toFixed(0)} K`;
  const button = make("button", { onclick: () => setLight(light) }, `${label}${detail} `, make("kbd", {}, index + 1));
  button.ariaKeyShortcuts = index + 1;
  return button;
}

function drawViewer() {
  isDrawDue = false;
  if (currentPixels) draw(byId("picture"), current, currentPixels, isPressed("before") ? null : lightOf(current));
}

function verdictOf(photo) {
  if (photo.choice) return isChanged(photo) ? "✓ You set this light." : "✓ You accepted this light.";
  const reasons = [...photo.concerns, photo.remark].filter(Boolean);
  const change = photo.change ? `greycard made a ${photo.change} change.` : "greycard left it as it came.";
  return [change, ...reasons.map((reason) => shoot.wording[reason].viewer)].join(" ");
}

function updateViewer() {
  if (!current) return;
  const light = lightOf(current);
  const guess = current.profile.sensor.guessed ? " The camera's colours are unknown, so temperatures are rough." : "";
  setText(byId("name"), baseName(current));
  Object.assign(byId("shot"), { textContent: current.shot, hidden: !current.shot });
  setText(byId("position"), `${current.index + 1} of ${photos.length}, ${photos.filter(isWaiting).length} to check`);
  setText(byId("verdict"), verdictOf(current) + guess);
  byId("verdict").classList.toggle("waiting", isWaiting(current));
  setText(byId("notices"), current.notices.map((notice) => `Note: ${notice}.`).join(" "));
  current.options.forEach((option, i) => (byId("options").children[i].ariaPressed = sameLight(option.light, light)));
  byId("lights").disabled = byId("pick").disabled = current.isGreyFile;
  byId("to-scene").hidden = sceneTakers(current).length < 2 || current.isGreyFile;
  byId("to-scene").firstChild.textContent = `Use for all ${sceneTakers(current).length} in this scene`;
  byId("undo").disabled = !undoSteps.length;
  if (!isDrawDue) requestAnimationFrame(drawViewer);
  isDrawDue = true;
}

const following = () => inOrder.slice(current.index + 1).find(passesFilter);
const byRank = photos.filter((photo) => photo.concerns.length).sort((a, b) => a.rank - b.rank);
const isDue = (photo) => isWaiting(photo) && passesFilter(photo);
const nextWaiting = () => byRank.slice(byRank.indexOf(current) + 1).find(isDue) ?? byRank.find(isDue);
const viewOrLeave = (photo) => (photo ? view(photo) : leaveViewer());

byId("start").onclick = () => view(nextWaiting() ?? inOrder.find(passesFilter));
byId("close").onclick = leaveViewer;
byId("viewer").onclose = () => current && !byId("viewer").open && leaveViewer();
byId("previous").onclick = () => view(inOrder.slice(0, current.index).findLast(passesFilter) ?? current);
byId("next").onclick = () => view(following() ?? current);
byId("next-waiting").onclick = () => viewOrLeave(nextWaiting());
byId("accept").onclick = () => {
  accept([current]);
  const staysWithFlagged = current.concerns.length && ["all", "waiting"].includes(byId("filter").value);
  viewOrLeave(staysWithFlagged ? nextWaiting() : following());
};
byId("undo").onclick = () => {
  const { undone, words } = undo();
  view(undone.includes(current) ? current : undone[0]);
  showHint(words);
};
byId("before").onclick = () => {
  byId("before").ariaPressed = !isPressed("before");
  drawViewer();
};
byId("to-scene").onclick = () => {
  choose(sceneTakers(current).map((other) => [other, carried(current, other)]));
  showHint(`All ${sceneTakers(current).length} photos of this scene now have this light.`);
};
listeners.push(updateViewer);
