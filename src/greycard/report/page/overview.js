// The shoot by scene. A thumbnail is drawn only when it comes near the screen.

const THUMBNAIL_SIDE = 224;
const CHANGE_MARKS = { large: "Large change", medium: "Medium change", slight: "Slight change" };
const FILTERS = {
  all: () => true,
  waiting: isWaiting,
  unreviewed: (photo) => !photo.choice,
  changed: isChanged,
  corrected: (photo) => photo.change !== null,
  medium: (photo) => photo.change === "medium" || photo.change === "large",
  large: (photo) => photo.change === "large",
};

const make = (tag, properties, ...children) => {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
};
const passesFilter = (photo) => FILTERS[byId("filter").value](photo);

function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** Scenes of several shots in their order, then all the photos that stand alone, and then each clip's shots. */
function groupByScene() {
  const scenes = [...Map.groupBy(photos, (photo) => photo.scene ?? photo).values()];
  for (const scene of scenes) for (const photo of scene) photo.sceneMates = scene;
  const groups = scenes.filter((scene) => scene.length > 1).map((members, i) => ({ title: `Scene ${i + 1}`, members }));
  const alone = scenes.filter((scene) => scene.length === 1).flat();
  const byClip = Map.groupBy(alone, (photo) => (photo.shot ? photo.row.file : "Single photos"));
  return [...groups, ...[...byClip].map(([title, members]) => ({ title, members }))];
}

const groups = groupByScene();
const inOrder = groups.flatMap((group) => group.members);
const photoOfTile = new Map();

async function drawThumbnail(photo) {
  const light = lightOf(photo);
  if (!photo.isNear || photo.drawn === light) return;
  photo.drawn = light;
  const stored = await storedPixels(photo, THUMBNAIL_SIDE);
  draw(photo.tile.firstChild, photo, stored, lightOf(photo));
}

const nearScreen = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      const photo = photoOfTile.get(target);
      photo.isNear = isIntersecting;
      drawThumbnail(photo);
    }
  },
  { rootMargin: "300px" },
);

function listFiles(details, lines, what) {
  details.hidden = !lines.length;
  details.append(make("summary", {}, `${counted(lines.length, "file")} ${what}`), make("ul", {}, ...lines.map((line) => make("li", {}, line))));
}

function whatGreycardChanged() {
  const bySize = Map.groupBy(photos, (photo) => photo.change);
  const sizes = Object.keys(CHANGE_MARKS).filter((size) => bySize.has(size));
  const counts = sizes.map((size) => counted(bySize.get(size).length, `${size} change`));
  return `greycard made ${new Intl.ListFormat("en-GB").format(counts) || "no changes"}.`;
}

function buildOverview() {
  document.title = `${shoot.name}: greycard review`;
  byId("shoot").textContent = shoot.name;
  byId("changes").textContent = whatGreycardChanged();
  listFiles(byId("failures"), shoot.failures, "could not be read");
  listFiles(byId("passed-over"), shoot.passedOver, "passed over");
  for (const [index, photo] of inOrder.entries()) {
    const mark = make("small", { className: photo.change, hidden: !photo.change }, CHANGE_MARKS[photo.change] ?? "");
    const parts = [make("canvas", { width: 3, height: 2, ariaHidden: true }), mark, make("span", { className: photo.shot ? "shot" : "" }, photo.shot ?? baseName(photo)), make("span")];
    photo.index = index;
    photo.tile = make("button", { className: "tile", title: photo.name, onclick: () => view(photo) }, ...parts);
    photoOfTile.set(photo.tile, photo);
    nearScreen.observe(photo.tile);
  }
  for (const group of groups) {
    const onclick = () => accept(group.members.filter(passesFilter));
    const button = make("button", { ariaLabel: `Accept these: ${group.title}`, onclick }, "Accept these");
    const tiles = make("div", { className: "tiles" }, ...group.members.map((photo) => photo.tile));
    group.words = make("p");
    group.section = make("section", {}, make("div", { className: "row" }, make("h2", {}, group.title), group.words, button), tiles);
    byId("scenes").append(group.section);
  }
}

function stateOf(photo) {
  if (photo.choice) return isChanged(photo) ? "✓ Set by you" : "✓ Accepted";
  return photo.concerns[0] ?? photo.remark ?? "";
}

function whatNeedsALook(some) {
  const waiting = some.filter(isWaiting);
  if (!waiting.length) return `${counted(some.length, "photo")}. Nothing needs a look.`;
  const kinds = [...Map.groupBy(waiting, (photo) => photo.concerns[0])];
  const reasons = kinds.map(([concern, own]) => `${own.length} ${shoot.wording[concern].overview}`);
  return `${counted(some.length, "photo")}. ${waiting.length} ${waiting.length > 1 ? "need" : "needs"} a look: ${reasons.join(", ")}.`;
}

function updateOverview() {
  const flagged = photos.filter((photo) => photo.concerns.length);
  const toCheck = flagged.length ? flagged : photos;
  const done = toCheck.filter((photo) => photo.choice).length;
  Object.assign(byId("progress"), { max: toCheck.length, value: done });
  setText(byId("progress-words"), `${done} of ${toCheck.length} checked`);
  setText(byId("summary"), whatNeedsALook(photos));
  byId("undo-overview").disabled = !undoSteps.length;
  byId("empty").hidden = photos.some(passesFilter);
  byId("start").disabled = !byId("empty").hidden;
  for (const { section, words, members } of groups) {
    section.hidden = !members.some(passesFilter);
    setText(words, groups.length > 1 ? whatNeedsALook(members) : "");
    words.classList.toggle("waiting", members.some(isWaiting));
  }
  for (const photo of photos) {
    photo.tile.hidden = !passesFilter(photo);
    photo.tile.lastChild.classList.toggle("waiting", isWaiting(photo));
    setText(photo.tile.lastChild, stateOf(photo));
    drawThumbnail(photo);
  }
}

byId("filter").onchange = updateOverview;
byId("undo-overview").onclick = () => {
  const { undone, words } = undo();
  if (!undone.every(passesFilter)) byId("filter").value = "all";
  updateOverview();
  byId("loaded").textContent = words;
  undone[0].tile.focus();
};
listeners.push(() => byId("viewer").open || updateOverview());
