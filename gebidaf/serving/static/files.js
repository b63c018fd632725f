// From what the user picked or dropped to a list of { name, read }, where read() gives the file.

// Inside a folder, hidden files and hidden subfolders are left out.
const isHidden = (path) => path.split("/").slice(1).some((part) => part.startsWith("."));
const byName = (one, other) => one.name.localeCompare(other.name, "en", { numeric: true });

export function pickedFiles(files) {
  return Array.from(files, (file) => ({ name: file.webkitRelativePath || file.name, read: () => file }))
    .filter(({ name }) => !isHidden(name))
    .sort(byName);
}

export async function droppedFiles(dataTransfer) {
  // The items can be read only while the event is being handled, so before any await.
  const found = Array.from(dataTransfer.items).filter((item) => item.kind === "file").map((item) => {
    const entry = item.webkitGetAsEntry();
    return entry?.isDirectory ? filesIn(entry) : pickedFiles([item.getAsFile()]);
  });
  return (await Promise.all(found)).flat().sort(byName);
}

async function filesIn(entry) {
  const name = entry.fullPath.slice(1);
  if (isHidden(name)) return [];
  if (entry.isFile) return [{ name, read: () => new Promise((resolve, reject) => entry.file(resolve, reject)) }];
  const reader = entry.createReader();
  const children = [];
  try {
    // A folder's entries come in batches, until an empty one.
    for (let batch; batch?.length !== 0; children.push(...batch)) {
      batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    }
  } catch (error) {
    return [{ name, read: () => Promise.reject(error) }];
  }
  return (await Promise.all(children.map(filesIn))).flat();
}
