import { type Command, InvalidArgumentError } from "commander";
import type {
  WireEffect,
  WireExplanation,
  WireHolder,
  WirePastGrant,
  WireReached,
} from "../../api/review/present-access.ts";
import type { WireLive } from "../../api/review/present-records.ts";
import * as tables from "../../api/review/tables.ts";
import { OURS } from "../../api/route.ts";
import { timeOf } from "../../model/clock.ts";
import { connect } from "../client.ts";
import { printable, printRecords } from "../output.ts";
import {
  listOf,
  type ObjectOptions,
  objectCommand,
  objectOf,
  type ReportOptions,
  reportCommand,
} from "./access-options.ts";
import { requestCommands } from "./access-requests.ts";

const ACCESS = `${OURS}/access`;
const ACTION_HELP = "read (the default for data), write, grant, drop, create_table and so on";

function explainCommand(access: Command): void {
  objectCommand(access, "explain")
    .description("why someone may, or may not, do something")
    .option("--principal <name>", "who (default: you)")
    .option("--action <action>", ACTION_HELP)
    .action(async (name: string, options: ObjectOptions & { principal?: string; action?: string }) => {
      const query = { ...objectOf(name, options), principal: options.principal, action: options.action };
      const found = await (await connect(options)).get<WireExplanation>(`${ACCESS}/explanation`, query);
      if (options.format === "json") return console.log(JSON.stringify(found, null, 2));
      const { principal, allowed, action, full_name, access: level, expires_at } = found;
      const limits = `${level === "filtered" ? ", filtered" : ""}${expires_at ? `, until ${timeOf(expires_at)}` : ""}`;
      const answer = `${principal} may${allowed ? "" : " not"} ${action} ${full_name}${limits}.\n`;
      if (options.format === "table") console.log(printable(answer));
      await printRecords(found.steps, tables.stepColumns, options.format);
    });
}

type PreviewOptions = ObjectOptions &
  Partial<
    Record<"principal" | "until" | "column", string> & Record<"grant" | "revoke" | "setTag" | "unsetTag", string[]>
  >;

function previewCommand(access: Command): void {
  objectCommand(access, "preview")
    .description("who would gain and lose from a grant, revoke or tag change, without making it")
    .option("--grant <privileges>", "such as SELECT,MODIFY", listOf)
    .option("--revoke <privileges>", "such as SELECT", listOf)
    .option("--principal <name>", "whose grants change")
    .option("--until <time>", "when the grant ends, such as 2027-03-01T00:00:00Z")
    .option("--set-tag <key=value...>", "tags to set")
    .option("--unset-tag <key...>", "tags to remove")
    .option("--column <name>", "the column that the tags are on")
    .action(async (name: string, options: PreviewOptions) => {
      const { principal, grant: add, revoke: remove, until: expires_at, column, setTag, unsetTag } = options;
      if ((add || remove) && !principal) throw new Error("Say whose grants change, with --principal.");
      if (!(add || remove || setTag || unsetTag)) throw new Error("Give --grant, --revoke, --set-tag or --unset-tag.");
      const body = {
        ...objectOf(name, options),
        changes: add || remove ? [{ principal, add, remove, expires_at }] : [],
        set_tags: setTag
          ?.map((tag) => tag.split("="))
          .map(([key, ...rest]) => ({ key, value: rest.join("="), column })),
        unset_tags: unsetTag?.map((key) => ({ key, column })),
      };
      const client = await connect(options);
      const found = await client.send<{ effects: WireEffect[]; truncated: boolean }>("POST", `${ACCESS}/preview`, body);
      await printRecords(found.effects, tables.effectColumns, options.format);
      if (found.truncated) console.error("There is more than this. Preview the change on a smaller container.");
    });
}

function endOfDay(text: string): string {
  if (!/^\d{4}-\d\d-\d\d/.test(text)) throw new InvalidArgumentError("Write it as 2027-03-01 or 2027-03-01T09:00:00Z.");
  return text.length === 10 ? `${text}T23:59:59.999Z` : text;
}

export function accessCommand(program: Command): void {
  const access = program.command("access").description("explain, review and request access");
  explainCommand(access);

  objectCommand(access, "who")
    .description("who can read an object, with groups expanded")
    .option("--action <action>", ACTION_HELP)
    .action(async (name: string, options: ObjectOptions & { action?: string }) => {
      const query = { ...objectOf(name, options), action: options.action };
      const found = await (await connect(options)).get<{ principals: WireHolder[] }>(`${ACCESS}/principals`, query);
      await printRecords(found.principals, tables.holderColumns, options.format);
    });

  reportCommand(access, "reach [principal]")
    .description("what a principal can read, write or grant (default: you)")
    .action(async (principal: string | undefined, options: ReportOptions) => {
      const objects = await (await connect(options)).list<WireReached>(`${ACCESS}/objects`, "objects", { principal });
      await printRecords(objects, tables.reachedColumns, options.format);
    });

  previewCommand(access);

  objectCommand(access, "history", "[object]")
    .description("the grants that were in force at a past time, on one object or on all")
    .requiredOption("--at <time>", "such as 2027-03-01T09:00:00Z. A date means the end of that day, in UTC", endOfDay)
    .option("--principal <name>", "only grants made to this principal")
    .action(async (name: string | undefined, options: ObjectOptions & { at: string; principal?: string }) => {
      const query = { ...objectOf(name, options), at: options.at, principal: options.principal };
      const grants = await (await connect(options)).list<WirePastGrant>(`${ACCESS}/past-grants`, "grants", query);
      await printRecords(grants, tables.pastGrantColumns, options.format);
    });

  objectCommand(access, "credentials")
    .description("the credentials for an object that have not expired yet")
    .action(async (name: string, options: ObjectOptions) => {
      const live = await (await connect(options)).get<WireLive>(`${ACCESS}/live-credentials`, objectOf(name, options));
      await printRecords(live.credentials, tables.credentialColumns, options.format);
      console.error(live.summary);
    });

  requestCommands(access);
}
