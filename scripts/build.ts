// Builds the command and the explorer.
import { rm } from "node:fs/promises";
import { build as buildExplorer } from "vite";
import { bundle } from "./bundle.ts";

await rm("dist/chunks", { recursive: true, force: true });
const entryPoints = { lakewarden: "lib/cli/main.ts", "chunks/query-worker": "lib/query/sandbox/query-worker.ts" };
await bundle(entryPoints, "dist", "chunks/[name]-[hash]");
await buildExplorer({ root: "ui" });
