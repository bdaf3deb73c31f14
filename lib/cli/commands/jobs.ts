import type { Command } from "commander";
import { OURS } from "../../api/route.ts";
import { timeOf } from "../../model/clock.ts";
import { apiCommand, type ConnectionOptions, connect } from "../client.ts";
import { wholeNumberUpTo } from "../options.ts";
import { type Format, formatOption, printRecords } from "../output.ts";
import { followJob, type WireJob } from "../progress.ts";

type Options = ConnectionOptions & { readonly format: Format };

const print = (jobs: readonly WireJob[], format: Format): Promise<void> =>
  printRecords(
    jobs,
    {
      id: (job) => job.id,
      title: (job) => job.title,
      state: (job) => job.state,
      progress: ({ progress }) =>
        progress && [progress.done, progress.total].filter((count) => count !== undefined).join(" of "),
      due: (job) => (job.state === "waiting" ? timeOf(job.run_at) : undefined),
      error: (job) => job.error,
    },
    format,
  );

export function jobsCommand(program: Command): void {
  const jobs = program.command("jobs").description("see and retry background jobs");
  apiCommand(jobs, "list")
    .description("list jobs, newest first")
    .option("--state <state>", "waiting, running, succeeded or failed")
    .option("--limit <count>", "how many", wholeNumberUpTo(1_000_000), 100)
    .addOption(formatOption())
    .action(async (options: Options & { state?: string; limit: number }) => {
      await print(
        await (await connect(options)).list<WireJob>(`${OURS}/jobs`, "jobs", { state: options.state }, options.limit),
        options.format,
      );
    });
  apiCommand(jobs, "wait <id>")
    .description("show a job's progress until it ends")
    .addOption(formatOption())
    .action(async (id: string, options: Options) =>
      print([await followJob(await connect(options), id, "Waiting")], options.format),
    );
  apiCommand(jobs, "retry <id>")
    .description("resume a failed job from its last checkpoint")
    .addOption(formatOption())
    .action(async (id: string, options: Options) => {
      await print(
        [await (await connect(options)).send<WireJob>("POST", `${OURS}/jobs/${encodeURIComponent(id)}/retry`)],
        options.format,
      );
    });
}
