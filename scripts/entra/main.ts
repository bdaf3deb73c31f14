// Sets up Entra ID for the current azd environment. azd runs it before and after each provision.
import { execFileSync } from "node:child_process";
import { decodeJwt } from "jose";
import { describeError } from "../../lib/model/logger.ts";
import { PUBLIC_GRAPH_URL } from "../../lib/model/settings.ts";
import { connectGraph } from "./graph.ts";
import { setUpEntra } from "./set-up.ts";

const azd = (...args: string[]): string => execFileSync("azd", args, { encoding: "utf8" });

try {
  const values: Record<string, string> = JSON.parse(azd("env", "get-values", "--output", "json"));
  // Run in the project, azd gives a token for the tenant of the environment's subscription, not the user's home tenant.
  const { token } = JSON.parse(azd("auth", "token", "--scope", `${PUBLIC_GRAPH_URL}/.default`, "--output", "json"));
  await setUpEntra(connectGraph(`${PUBLIC_GRAPH_URL}/v1.0/`, token), {
    name: String(values.AZURE_ENV_NAME),
    operatorId: String(decodeJwt(token).oid),
    values,
    remember: (name, value) => azd("env", "set", name, value),
  });
  console.log("Entra ID is set up for Lakewarden.");
} catch (error) {
  console.error(describeError(error));
  process.exitCode = 1;
}
