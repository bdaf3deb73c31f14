import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { Command } from "commander";
import { peerClasspath } from "./peer.ts";
import { printTable, rounded } from "./report.ts";
import { throughput } from "./throughput.ts";

const features = readdirSync(new URL("features", import.meta.url)).map((file) => file.replace(/\.ts$/, ""));
const thisProgram = [process.execPath, ...process.execArgv, process.argv[1]];
const run = ([command, ...args]: string[]) => execFileSync(command, args, { stdio: "inherit" });

const program = new Command("npm run bench --");

program
  .command("throughput", { isDefault: true })
  .description("drive Lakewarden and a bare Hono server over HTTP")
  .option("--tables <count>", "tables, each with one grant", Number, 10_000)
  .option("--groups <count>", "groups that each caller is in", Number, 1000)
  .option("--seconds <count>", "the length of each of a call's three measurements", Number, 4)
  .option("--only <words...>", "measure only the calls with these words in their names")
  .option("--keep <folder>", "keep the filled store here, and start from it next time")
  .option("--peer [classpath]", "also run open-source Unity Catalog; needs Linux, Java and Maven")
  .action(async (options) => {
    if (options.peer !== true) return throughput(options);
    // The peer listens on every interface, so once it is downloaded everything moves to a namespace with loopback alone.
    const isolated = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "-"];
    run([...isolated, ...thisProgram, ...process.argv.slice(2), "--peer", peerClasspath()]);
  });

program
  .command("features [names...]")
  .description(`time features, each in its own process: ${features.join(", ")}`)
  .option("--scale <factor>", "multiplies the size of the input", Number, 1)
  .action(async (names: string[], { scale }) => {
    if (names.length !== 1) {
      for (const name of names.length > 0 ? names : features)
        run([...thisProgram, "features", name, "--scale", `${scale}`]);
      return;
    }
    const { default: measure } = await import(`./features/${names[0]}.ts`);
    const figures: { name: string; value: number; unit: string; target?: string }[] = await measure(scale);
    printTable(
      [names[0], "Result", "Target"],
      figures.map(({ name, value, unit, target = "" }) => [name, `${rounded(value)} ${unit}`, target]),
    );
  });

await program.parseAsync();
process.exit();
