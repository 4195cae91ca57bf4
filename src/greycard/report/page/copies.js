// Which photo something is about. Its pixels say so, whatever it is now called, and its path tells copies apart.

const photos = shoot.photos;
const copiesByPicture = Map.groupBy(photos, (photo) => photo.row.picture);

const partsOf = (name) => name.normalize().split(/[\\/]/);
const baseName = (photo) => photo.name.split(/[\\/]/).at(-1);

/** A map from `copies` to the `entries` about them, one each. Names that share the longest end are paired first. */
function paired(copies, entries, nameOf) {
  const pairs = new Map();
  const unpaired = new Set(entries);
  for (let depth = Math.max(0, ...copies.map((photo) => partsOf(photo.name).length)); depth >= 0; depth--) {
    const end = (name) => partsOf(name).reverse().slice(0, depth).join("/");
    const byEnd = Map.groupBy(unpaired, (entry) => end(nameOf(entry)));
    for (const photo of copies) {
      const entry = !pairs.has(photo) && byEnd.get(end(photo.name))?.shift();
      if (unpaired.delete(entry)) pairs.set(photo, entry);
    }
  }
  return pairs;
}

const addressOf = (photo) => `#${new URLSearchParams({ name: photo.name, picture: photo.row.picture })}`;

function photoAt(address) {
  const fields = new URLSearchParams(address.slice(1));
  const [photo = null] = paired(copiesByPicture.get(fields.get("picture")) ?? [], [fields], () => fields.get("name") ?? "").keys();
  return photo;
}
