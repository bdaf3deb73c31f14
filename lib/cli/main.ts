#!/usr/bin/env node
import { Command } from "commander";
import packageJson from "../../package.json" with { type: "json" };
import { describeError } from "../model/logger.ts";
import { accessCommand } from "./commands/access.ts";
import { aclCommand } from "./commands/acl.ts";
import { auditCommand } from "./commands/audit.ts";
import { doctorCommand } from "./commands/doctor.ts";
import { exportCommand } from "./commands/export.ts";
import { fsCommand } from "./commands/fs.ts";
import { importCommand } from "./commands/import.ts";
import { jobsCommand } from "./commands/jobs.ts";
import { lineageCommand } from "./commands/lineage.ts";
import { loginCommand } from "./commands/login.ts";
import { offboardCommand } from "./commands/offboard.ts";
import { searchCommand } from "./commands/search.ts";
import { serveCommand } from "./commands/serve.ts";
import { sqlCommand } from "./commands/sql.ts";
import { syncCommand } from "./commands/sync.ts";
import { tokenCommand } from "./commands/token.ts";
import { traceCommand } from "./commands/trace.ts";
import { printable } from "./output.ts";

const program = new Command("lakewarden").description(packageJson.description).version(packageJson.version);
const commands = [
  serveCommand,
  tokenCommand,
  loginCommand,
  auditCommand,
  jobsCommand,
  sqlCommand,
  fsCommand,
  lineageCommand,
  searchCommand,
  syncCommand,
  aclCommand,
  accessCommand,
  offboardCommand,
  traceCommand,
  doctorCommand,
  exportCommand,
  importCommand,
];
for (const addCommand of commands) addCommand(program);

try {
  await program.parseAsync();
} catch (error) {
  const { code, port } = Object(error);
  const message =
    code === "EADDRINUSE"
      ? `Port ${port} is in use. Stop what holds it, or choose another with --port.`
      : describeError(error);
  console.error(`lakewarden: ${printable(message)}`);
  process.exit(1);
}
