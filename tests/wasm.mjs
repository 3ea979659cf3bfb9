// node wasm.mjs MICROPYTHON.mjs FOLDER: runs FOLDER/script.py with FOLDER as the filesystem.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

const [interpreter, folder] = process.argv.slice(2);
const { loadMicroPython } = await import(pathToFileURL(interpreter));
const python = await loadMicroPython({ heapsize: 8 << 20, pystack: 16 << 10 });

function copy(from, to) {
  for (const entry of readdirSync(from, { withFileTypes: true })) {
    if (entry.isDirectory()) {
      python.FS.mkdirTree(`${to}/${entry.name}`);
      copy(join(from, entry.name), `${to}/${entry.name}`);
    } else {
      python.FS.writeFile(`${to}/${entry.name}`, readFileSync(join(from, entry.name)));
    }
  }
}

copy(folder, "");
try {
  python.runPython(readFileSync(join(folder, "script.py"), "utf8"));
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
