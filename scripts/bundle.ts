import { build, type Plugin } from "esbuild";

/**
 * What a cold start loads is bundled, which saves time and memory. Every other package stays outside, since bundling
 * breaks those that have native code, read their own files, or are CommonJS behind a dynamic import.
 */
const BUNDLED = /^(@azure\/(?!functions$)|@opentelemetry\/|(@hono\/node-server|hono|jose|lru-cache|zod)$)/;

const REQUIRE =
  'import { createRequire as _requireOf } from "node:module"; const require = _requireOf(import.meta.url);';

/** Gives the source files that went in, and the packages that must be installed beside the result. */
export async function bundle(entryPoints: Record<string, string>, outdir: string, chunkNames?: string) {
  const packages = new Set<string>();
  const keepingOutside: Plugin = {
    name: "packages",
    setup(bundler) {
      bundler.onResolve({ filter: /^[@a-z][^:]*$/ }, ({ path, importer, kind }) => {
        const name = path.split("/", path.startsWith("@") ? 2 : 1).join("/");
        if (kind === "entry-point" || importer.includes("node_modules") || BUNDLED.test(name)) return undefined;
        packages.add(name);
        return { external: true };
      });
    },
  };
  const { metafile } = await build({
    entryPoints,
    outdir,
    chunkNames,
    bundle: true,
    splitting: true,
    format: "esm",
    platform: "node",
    target: "node20.19",
    // Node keeps the text in memory. Names stay, for stack traces.
    minifyWhitespace: true,
    lineLimit: 200,
    metafile: true,
    plugins: [keepingOutside],
    banner: { js: REQUIRE },
  });
  return { inputs: Object.keys(metafile.inputs), packages };
}
