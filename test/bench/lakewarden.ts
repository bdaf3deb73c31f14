import { cp, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { openLocalDirectory } from "../../lib/local/directory/local-directory.ts";
import { localIdentity, localPath } from "../../lib/local/stand-ins.ts";
import { range } from "./load.ts";
import { freePorts, startProcess } from "./server-process.ts";
import { clientAt, READERS, type Target, USERS, userName } from "./target.ts";

const ADMIN = "root@example.com";

/**
 * The built command on the embedded store, new or a copy of the data folder `copyOf`. Each user is in `groups` groups,
 * and is granted access through one.
 */
export async function startLakewarden(groups: number, copyOf?: string): Promise<Target & { data: string }> {
  const data = await mkdtemp(join(tmpdir(), "lakewarden-bench-"));
  if (copyOf) await cp(copyOf, data, { recursive: true });
  const users = range(USERS).map(userName);
  const teams = users.map((user, index) => [`team${index}`, [user]]);
  const filler = range(groups - 2).map((index) => [`group${index}`, ["staff"]]);
  const file = join(data, "people.json");
  const everyone = [...users, ...READERS, "outsider@example.com"];
  await writeFile(
    file,
    JSON.stringify({
      admins: [ADMIN],
      users: everyone,
      groups: Object.fromEntries([["staff", everyone], ...teams, ...filler]),
    }),
  );
  const directory = await openLocalDirectory({ dataDirectory: data, file, clock: Date.now });
  const tokens = new Map([ADMIN, ...everyone].map((name) => [name, directory.issueToken(name)]));
  const adminToken = tokens.get(ADMIN) as string;

  const port = await freePorts();
  const url = `http://127.0.0.1:${port}`;
  const admin = clientAt(url, adminToken);
  const command = [
    new URL("../../dist/lakewarden.js", import.meta.url).pathname,
    "serve",
    "--data",
    data,
    "--port",
    `${port}`,
  ];
  const start = () => startProcess(process.execPath, command, () => admin.fetch("~/catalogs"));
  const target = {
    data,
    name: "Lakewarden",
    url,
    adminToken,
    tokenOf: (user: string) => tokens.get(user) as string,
    granteeFor: (index: number) => `team${index % USERS}`,
    process: await start(),
    async restart() {
      await target.process.stop();
      target.process = await start();
      return target.process;
    },
    async close() {
      await target.process.stop();
      await rm(data, { recursive: true });
    },
  };
  if (copyOf) return target;
  await admin.post("~/storage-credentials", {
    name: "lake",
    azure_managed_identity: { managed_identity_id: localIdentity("lake") },
  });
  await admin.post("~/external-locations", {
    name: "lake",
    url: localPath("lake"),
    credential_name: "lake",
    skip_validation: true,
  });
  return target;
}
