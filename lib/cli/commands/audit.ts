import type { Command } from "commander";
import type { presentEvent } from "../../api/records.ts";
import { OURS } from "../../api/route.ts";
import { timeOf } from "../../model/clock.ts";
import { apiCommand, type ConnectionOptions, connect } from "../client.ts";
import { wholeNumberUpTo } from "../options.ts";
import { type Format, formatOption, printRecords } from "../output.ts";

type Options = ConnectionOptions &
  Partial<Record<"principal" | "object" | "type" | "action" | "outcome" | "from" | "to", string>> & {
    limit: number;
    format: Format;
  };

export function auditCommand(program: Command): void {
  apiCommand(program, "audit")
    .description("read the audit trail, newest first")
    .option("--principal <name>", "only this principal's requests")
    .option("--object <name>", "only requests about this object")
    .option("--type <type>", "the object's securable type", "table")
    .option("--action <name>", "such as generateTemporaryTableCredential")
    .option("--outcome <outcome>", "allowed, denied or failed")
    .option("--from <time>", "such as 2027-03-01T00:00:00Z")
    .option("--to <time>", "such as 2027-03-02T00:00:00Z")
    .option("--limit <count>", "how many", wholeNumberUpTo(1_000_000), 100)
    .addOption(formatOption())
    .action(async (options: Options) => {
      const { principal, object: full_name, type: securable_type, action, outcome, from, to } = options;
      const query = { principal, full_name, securable_type, action, outcome, from, to };
      const client = await connect(options);
      await printRecords(
        await client.list<ReturnType<typeof presentEvent>>(`${OURS}/audit-events`, "events", query, options.limit),
        {
          time: (event) => timeOf(event.time),
          principal: (event) => event.principal_name,
          action: (event) => event.action,
          outcome: (event) => event.outcome,
          objects: (event) => event.objects.map((object) => object.full_name ?? object.id).join(", "),
        },
        options.format,
      );
    });
}
