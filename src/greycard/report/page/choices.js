// What the user has chosen. A photo's `choice` is the light that they set or accepted, and null until they do.
// Each picture has its own key, so two tabs do not undo each other, and a page that is made again keeps the choices.
// Under the key is a list of entries, one [name, choice] for each copy of the picture.

const byId = (id) => document.getElementById(id);
const undoSteps = [];
const listeners = [];

const keyOf = (photo) => `greycard:${photo.row.picture}:${photo.row.space}`;
const copiesByKey = Map.groupBy(photos, keyOf);
const lightOf = (photo) => photo.choice ?? photo.estimate;
const isChanged = (photo) => !sameLight(lightOf(photo), photo.estimate);
const isWaiting = (photo) => photo.concerns.length > 0 && !photo.choice;
const isLight = (rgb) => Array.isArray(rgb) && rgb.length === 3 && rgb.every((v) => v > 0 && Number.isFinite(v));
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

function recall(key) {
  try {
    return JSON.parse(localStorage.getItem(key));
  } catch {
    return null;
  }
}

function keep(key, value) {
  try {
    localStorage.setItem(key, JSON.stringify(value));
  } catch {
    byId("unkept").hidden = false;
    window.onbeforeunload = (event) => event.preventDefault();
  }
}

function announce() {
  for (const listener of listeners) listener();
}

function storedKeys() {
  try {
    return Object.keys(localStorage);
  } catch {
    return [];
  }
}

/** Earlier pages kept each choice under `key` and the file's name without its folder. */
function earlierEntries(key, allKeys) {
  return allKeys.filter((other) => other.startsWith(`${key}:`)).flatMap((other) => {
    const name = other.slice(key.length + 1);
    const namesakes = copiesByKey.get(key).filter((photo) => baseName(photo) === name);
    return (namesakes.length ? namesakes : [{ name }]).map((photo) => [photo.name, recall(other)]);
  });
}

/** The entries under `key`: those about this page's photos, by photo, and the others. */
function recallEntries(key, allKeys) {
  const entries = recall(key) ?? earlierEntries(key, allKeys);
  const byPhoto = paired(copiesByKey.get(key), entries, ([name]) => name);
  const own = new Set(byPhoto.values());
  return { byPhoto, others: entries.filter((entry) => !own.has(entry)) };
}

function recallChoices() {
  const allKeys = storedKeys();
  for (const [key, copies] of copiesByKey) {
    const { byPhoto } = recallEntries(key, allKeys);
    for (const photo of copies) {
      const light = byPhoto.get(photo)?.[1];
      photo.choice = isLight(light) ? light : null;
    }
  }
  announce();
}

function store(pairs) {
  for (const [photo, light] of pairs) photo.choice = light;
  for (const key of new Set(pairs.map(([photo]) => keyOf(photo)))) {
    const entries = copiesByKey.get(key).map((photo) => [photo.name, photo.choice]);
    keep(key, [...entries, ...recallEntries(key, []).others]);
  }
  announce();
}

/** Set each [photo, light]. The steps of one `gesture`, such as a drag, are undone together. */
function choose(pairs, gesture = null) {
  const changes = pairs.filter(([photo, light]) => String(light) !== String(photo.choice));
  if (changes.length && (gesture === null || undoSteps.at(-1)?.gesture !== gesture)) {
    undoSteps.push({ gesture, pairs: changes.map(([photo]) => [photo, photo.choice]) });
  }
  store(changes);
}

const accept = (some) => choose(some.map((photo) => [photo, lightOf(photo)]));

/** Take back the last step. The caller is to show the photos that were `undone`, and the `words` for that. */
function undo() {
  const { pairs } = undoSteps.pop();
  store(pairs);
  const undone = pairs.map(([photo]) => photo);
  return { undone, words: `Undid your last choice for ${undone.length > 1 ? `${undone.length} photos` : baseName(undone[0])}.` };
}

/** The light of `photo`, for another shot of its scene. "As it came" means each shot's own. */
function carried(photo, other) {
  const light = lightOf(photo);
  if (isChanged(photo) && sameLight(light, photo.asItCame)) return other.asItCame;
  if (other.row.space === photo.row.space) return light;
  return lightOfXyz(temperatureOf(light, photo.profile.sensor).xyz, other.profile.sensor);
}

for (const photo of photos) photo.profile = shoot.profiles[photo.profile];
