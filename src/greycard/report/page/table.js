// The table that `--from` reads: saving it, and loading it again. See files/estimates_table.py.

// The page's own column, which only `learn` reads. It says "yes" for each light that the user set or accepted.
const ACCEPTED = "accepted";
// The method that leaves all of a shot's frames alone, and not only the middle one.
const AS_IT_CAME = "as-it-came";
const UNKNOWN_FOLDER = "/path/to";

function rowOf(photo) {
  if (!isChanged(photo)) return photo.row;
  const [r, g, b] = photo.choice.map((value) => value.toFixed(6));
  const { kelvin, tint, real } = temperatureOf(photo.choice, photo.profile.sensor);
  const dial = real && !photo.profile.sensor.guessed ? [kelvin.toFixed(0), tint.toFixed(1)] : ["", ""];
  const isAsItCame = photo.shot && sameLight(photo.choice, photo.asItCame);
  const method = photo.table ? photo.row.method : isAsItCame ? AS_IT_CAME : "chosen";
  return { ...photo.row, r, g, b, temperature: dial[0], tint: dial[1], radius: "", status: "ok", method, check: "" };
}

function csvLine(cells) {
  return cells.map((cell) => (/[",\r\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell)).join(",") + "\n";
}

const shellWord = (word) => (/^[\p{L}\p{N}_@%+=:,./-]+$/u.test(word) ? word : `'${word.replaceAll("'", `'"'"'`)}'`);
const isOutOfReach = (path) => path.fromPage === null || location.protocol !== "file:";

/** The page holds no absolute path, but its own address gives one. See report/private_paths.py. */
function absolutePath(path) {
  if (isOutOfReach(path)) return `${UNKNOWN_FOLDER}/${path.name}`;
  const { host, pathname } = new URL(path.fromPage.toWellFormed().split("/").map(encodeURIComponent).join("/"), location);
  return (host && `//${host}`) + decodeURIComponent(pathname).replace(/^\/(?=[a-z]:\/)/i, ""); // Windows has /C:/...
}

function showCommand(table) {
  const lines = shoot.commands.map((command) =>
    [...command, "--from", table].map((word) => (typeof word === "string" ? word : absolutePath(word))),
  );
  byId("command").textContent = lines.map((words) => words.map(shellWord).join(" ")).join("\n");
  byId("fill-in").hidden = !lines.flat().some((word) => word.startsWith(`${UNKNOWN_FOLDER}/`));
}

/** Later tables are numbered. A browser would rename them itself, and the command would then name the first. */
function saveTable() {
  const key = `greycard-saves:${shoot.table}`;
  const number = (shoot.saves = Math.max(recall(key) ?? 0, shoot.saves ?? 0) + 1);
  keep(key, number);
  const name = `${shoot.table}${number > 1 ? `-${number}` : ""}.csv`;
  const rows = photos.map((photo) => {
    const row = rowOf(photo);
    return [...shoot.columns.map((column) => row[column]), photo.choice ? "yes" : ""];
  });
  const file = new Blob(["\ufeff", ...[[...shoot.columns, ACCEPTED], ...rows].map(csvLine)], { type: "text/csv" });
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: name }).click();
  byId("saved-name").textContent = `Saved ${name}`;
  showCommand(name);
  byId("copy").textContent = "Copy command";
  byId("saved").showModal();
}

/** Rows as objects. A spreadsheet may have changed the separator. */
function parseTable(text) {
  const separator = text.match(/[,;\t]/)?.[0] ?? ",";
  const cell = new RegExp(`(?:"((?:[^"]|"")*)"|([^${separator}\\r\\n]*))(${separator}|\\r\\n?|\\n|$)`, "g");
  const lines = [[]];
  for (const [, quoted, plain, end] of text.matchAll(cell)) {
    lines.at(-1).push(quoted?.replaceAll('""', '"') ?? plain);
    if (end !== separator) lines.push([]);
  }
  const [header = [], ...rows] = lines.filter((cells) => cells.some(Boolean));
  return rows.map((cells) => Object.fromEntries(header.map((name, i) => [name.trim().toLowerCase(), cells[i] ?? ""])));
}

const numberIn = (cell) => (cell?.trim() ? Number(cell.replace(",", ".")) : NaN);

/** Its r, g and b, unless they are missing, or only its temperature or tint is not as the page would write it. */
function lightOfRow(row, photo) {
  const { sensor } = photo.profile;
  const rgb = [row.r, row.g, row.b].map(numberIn);
  const [kelvin, tint] = [row.temperature, row.tint].map(numberIn);
  const dialled = kelvin > 1000 && !sensor.guessed ? lightAt(kelvin, tint || 0, sensor) : null;
  if (!isLight(rgb) || (row.space && row.space !== photo.row.space)) return dialled;
  const light = asLight(rgb);
  const own = temperatureOf(light, sensor);
  const agrees = Math.abs(1e6 / own.kelvin - 1e6 / kelvin) < 0.3 && !(Math.abs(own.tint - tint) > 0.06);
  const isFirstDial = kelvin === numberIn(photo.row.temperature) && tint === numberIn(photo.row.tint);
  return agrees || isFirstDial || !dialled ? light : dialled;
}

/** What the user has chosen once `row` has given `photo` this `light`. */
function choiceFrom(row, light, photo) {
  const isAsWritten = row.method !== AS_IT_CAME && sameLight(light, [photo.row.r, photo.row.g, photo.row.b]);
  if (!isAsWritten && !sameLight(light, photo.estimate)) return light;
  const wasAccepted = photo.choice && !isChanged(photo);
  return row[ACCEPTED]?.trim().toLowerCase() === "yes" || wasAccepted ? photo.estimate : null;
}

/** A row with a `picture` is about that picture, and any other is about the file that it names. */
async function loadTable(file) {
  const byPicture = Map.groupBy(parseTable(await file.text()), (row) => row.picture?.toLowerCase() ?? "");
  const byName = new Map(byPicture.get("")?.map((row) => [[row.file, row.shot ?? ""].join("\n"), row]));
  const pairs = [];
  for (const [picture, copies] of copiesByPicture) {
    const rows = byPicture.get(picture) ?? [];
    const byCopy = paired(copies, rows, (row) => row.file ?? "");
    for (const photo of copies) {
      const row = byCopy.get(photo) ?? byName.get([photo.row.file, photo.row.shot].join("\n")) ?? rows[0];
      const light = row && lightOfRow(row, photo);
      if (isLight(light)) pairs.push([photo, choiceFrom(row, light, photo)]);
    }
  }
  choose(pairs);
  byId("loaded").textContent = pairs.length
    ? `${file.name} gave the light for ${pairs.length} of ${counted(photos.length, "photo")}.`
    : `${file.name} has no lights for these photos, so nothing has changed.`;
}

byId("save").onclick = saveTable;
byId("load").onclick = () => byId("table-file").click();
byId("table-file").onchange = async ({ target }) => {
  if (target.files.length) await loadTable(target.files[0]);
  target.value = "";
};
byId("copy").onclick = async ({ target }) => {
  getSelection().selectAllChildren(byId("command"));
  await navigator.clipboard.writeText(byId("command").textContent);
  target.textContent = "Copied";
};
