// How a recipient turns an activation link into a profile file.
import { hash, randomUUID } from "node:crypto";
import type { Call } from "../../call/call.ts";
import { runCall } from "../../call/run-call.ts";
import type { Services } from "../../call/services.ts";
import { ACTIVATION_PAGE, activate, admitRecipient, holderOfCode } from "../../sharing/tokens.ts";
import { readBody } from "../input.ts";
import { originOf, uncached } from "../replies.ts";
import { type Input, openRoute, type Route, UC } from "../route.ts";
import { ENDPOINT } from "./protocol.ts";

type Request = Pick<Input, "request" | "sourceIp">;

function withCode<T>(
  services: Services,
  input: Request,
  action: string,
  code: string,
  operation: (call: Call) => Promise<T>,
) {
  const { sourceIp, request } = input;
  const userAgent = request.header("user-agent")?.slice(0, 300);
  return runCall(
    services,
    { requestId: randomUUID(), action, who: holderOfCode(code), sourceIp, userAgent },
    operation,
  );
}

async function profileFor(services: Services, input: Request, code: string): Promise<Response> {
  const { bearerToken, expiresAt } = await withCode(services, input, "retrieveRecipientToken", code, activate);
  const profile = {
    shareCredentialsVersion: 1,
    endpoint: originOf(services, input) + ENDPOINT,
    bearerToken,
    expirationTime: new Date(expiresAt).toISOString(),
  };
  return uncached(profile, { "content-disposition": 'attachment; filename="config.share"' });
}

const checkCode = (services: Services, input: Request, code: string) =>
  withCode(services, input, "getActivationUrlInfo", code, async (call) => {
    admitRecipient(call, input.sourceIp);
    return {};
  });

const SCRIPT = "document.forms[0].code.value = location.hash.slice(1);";

// Mail scanners open links, so opening this one uses nothing up.
const PAGE = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta name="color-scheme" content="light dark">
<title>Delta Sharing profile</title>
<main>
<h1>Data has been shared with you</h1>
<p>The profile file holds your access token. You can download it only once, so keep it somewhere safe.</p>
<form method="post"><input type="hidden" name="code"><button>Download config.share</button></form>
<p>Then, in Python: <code>delta_sharing.SharingClient("config.share").list_all_tables()</code></p>
</main>
<script>${SCRIPT}</script>
</html>`;

export const activationRoutes: Route[] = [
  openRoute({
    method: "GET",
    path: ACTIVATION_PAGE,
    action: "getActivationPage",
    open: () =>
      new Response(PAGE, {
        headers: {
          "content-type": "text/html; charset=utf-8",
          "content-security-policy": `default-src 'none'; script-src 'sha256-${hash("sha256", SCRIPT, "base64")}'; form-action 'self'; frame-ancestors 'none'`,
        },
      }),
  }),
  openRoute({
    method: "POST",
    path: ACTIVATION_PAGE,
    action: "downloadRecipientProfile",
    open: async (services, input) =>
      profileFor(services, input, new URLSearchParams(await readBody(input.request, 1000)).get("code") ?? ""),
  }),
  openRoute({
    method: "GET",
    path: `${UC}/public/data_sharing_activation/:code`,
    action: "retrieveRecipientToken",
    // A HEAD comes here too, and would use the code up for a reply with no body.
    open: (services, input) =>
      (input.request.method === "HEAD" ? checkCode : profileFor)(services, input, input.params.code),
  }),
  openRoute({
    method: "GET",
    path: `${UC}/public/data_sharing_activation_info/:code`,
    action: "getActivationUrlInfo",
    open: (services, input) => checkCode(services, input, input.params.code),
  }),
];
