// Open-source Unity Catalog, with authorization on, on an H2 file.
import { execFileSync } from "node:child_process";
import { createPrivateKey, randomUUID } from "node:crypto";
import { linkSync, mkdirSync, writeFileSync } from "node:fs";
import { mkdir, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { networkInterfaces, tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { SignJWT } from "jose";
import { range } from "./load.ts";
import { freePorts, startProcess } from "./server-process.ts";
import { clientAt, READERS, type Target, USERS, userName } from "./target.ts";

const MAIN = "io.unitycatalog.server.UnityCatalogServer";

export function peerClasspath(): string {
  const pom = new URL("peer-pom.xml", import.meta.url).pathname;
  const options = [
    "--batch-mode",
    "--quiet",
    "--file",
    pom,
    "dependency:build-classpath",
    "-Dmdep.outputFile=/dev/fd/1",
  ];
  return (
    /\/.*\.jar/.exec(
      execFileSync("bash", ["-o", "pipefail", "-c", 'mvn "$@" | cat', "-", ...options], { encoding: "utf8" }),
    )?.[0] ?? ""
  );
}

/** More than a table gets in one run. */
const PUBLISHED_COMMITS = 600;

const configurationIn = (folder: string) => ({
  "server.properties": `server.env=prod
server.authorization=enable
server.allowed-issuers=http://127.0.0.1
server.audiences=bench
server.managed-table.enabled=true
storage-root.tables=${pathToFileURL(join(folder, "tables"))}
adls.storageAccountName.0=devstoreaccount1
adls.tenantId.0=none
adls.clientId.0=none
adls.clientSecret.0=none
adls.testMode.0=true`,
  "hibernate.properties": `hibernate.connection.driver_class=org.h2.Driver
hibernate.connection.url=jdbc:h2:file:./etc/db/h2db;DB_CLOSE_DELAY=-1`,
  "server.log4j2.properties": "rootLogger.level=off",
});

function publishCommits(tableLocation: string) {
  const log = join(fileURLToPath(tableLocation), "_delta_log");
  const fileOf = (version: number) => join(log, `${String(version).padStart(20, "0")}.json`);
  mkdirSync(log, { recursive: true });
  writeFileSync(fileOf(0), "{}");
  for (const version of range(PUBLISHED_COMMITS)) linkSync(fileOf(0), fileOf(version + 1));
}

export async function startPeer(classpath: string): Promise<Target> {
  if (Object.keys(networkInterfaces()).some((name) => name !== "lo")) {
    throw new Error("The peer listens on every interface, so it runs only in a network namespace with loopback alone.");
  }
  const cwd = await mkdtemp(join(tmpdir(), "lakewarden-peer-"));
  const conf = join(cwd, "etc/conf");
  await mkdir(conf, { recursive: true });
  for (const [name, text] of Object.entries(configurationIn(cwd))) await writeFile(join(conf, name), text);
  execFileSync("java", ["-cp", classpath, MAIN, "--upgrade-schema"], { cwd, stdio: "ignore" });

  const port = await freePorts();
  const url = `http://127.0.0.1:${port}`;
  // It writes its signing key at its first start.
  async function sign(subject: string) {
    const key = createPrivateKey({ key: await readFile(join(conf, "private_key.der")), format: "der", type: "pkcs8" });
    return new SignJWT({ iss: "internal", sub: subject, jti: randomUUID(), type: "ACCESS" })
      .setProtectedHeader({ alg: "RS512" })
      .setIssuedAt()
      .sign(key);
  }
  let adminToken: string | undefined;
  const probe = async () => clientAt(url, adminToken ?? (await sign("admin"))).fetch("~/catalogs");
  const start = () =>
    startProcess("java", ["-cp", classpath, MAIN, "--port", `${port}`], probe, { cwd, stdio: "ignore" });
  const first = await start();
  adminToken = await sign("admin");

  const tokens = new Map<string, string>();
  for (const value of [...range(USERS).map(userName), ...READERS]) {
    await clientAt(url, adminToken).post("/api/1.0/unity-control/scim2/Users", {
      displayName: value,
      emails: [{ value, primary: true }],
    });
    tokens.set(value, await sign(value));
  }
  const target: Target = {
    name: "Unity Catalog",
    url,
    adminToken,
    tokenOf: (user) => tokens.get(user) as string,
    granteeFor: userName,
    publishCommits,
    process: first,
    async restart() {
      await target.process.stop();
      target.process = await start();
      return target.process;
    },
    async close() {
      await target.process.stop("SIGKILL");
      await rm(cwd, { recursive: true });
    },
  };
  return target;
}
