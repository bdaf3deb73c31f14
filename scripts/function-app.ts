import { existsSync } from "node:fs";
import { cp, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { bundle } from "./bundle.ts";

/** Only `func start` uses the embedded store, and it finds lmdb in the project's node_modules. */
const LEFT_OUT = "lmdb";

/** Lays out the function app in `folder`, all but its node_modules. */
export async function buildFunctionApp(folder: string): Promise<void> {
  await rm(folder, { recursive: true, force: true });
  const entryPoints = { index: "functions/index.ts", "query-worker": "lib/query/sandbox/query-worker.ts" };
  const { inputs, packages } = await bundle(entryPoints, folder);
  const standIns = inputs.filter((input) => input.startsWith("lib/local/"));
  if (standIns.length > 0) throw new Error(`The function app must not import ${standIns.join(", ")}.`);

  packages.delete(LEFT_OUT);
  const { name, version, dependencies } = JSON.parse(await readFile("package.json", "utf8"));
  const undeclared = [...packages].filter((each) => !dependencies[each]);
  if (undeclared.length > 0) throw new Error(`Add ${undeclared.join(", ")} to the dependencies in package.json.`);
  const shipped = Object.fromEntries([...packages].sort().map((each) => [each, dependencies[each]]));
  const manifest = { name, version, type: "module", main: "index.js", dependencies: shipped };
  await writeFile(join(folder, "package.json"), JSON.stringify(manifest, undefined, 2));
  await cp("host.json", join(folder, "host.json"));

  // The project's own build makes the web explorer.
  await import("./build.ts");
  if (existsSync("dist/ui")) await cp("dist/ui", join(folder, "ui"), { recursive: true });
}
