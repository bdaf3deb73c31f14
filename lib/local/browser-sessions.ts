// Local sign-in for the explorer. The proof is a code that only the terminal has seen.
import { createHash, randomBytes } from "node:crypto";
import { z } from "zod";
import { uncached } from "../api/replies.ts";
import { type Feature, OURS, openRoute } from "../api/route.ts";
import { ServiceError } from "../model/errors.ts";
import { shown } from "../model/names.ts";
import type { LocalDirectory } from "./directory/local-directory.ts";

const TOKEN_SECONDS = 3600;

const newSecret = (): string => randomBytes(24).toString("base64url");
const digest = (secret: string): string => createHash("sha256").update(secret).digest("hex");
const refusal = (cause: string): ServiceError =>
  new ServiceError("UNAUTHENTICATED", `${cause} Start \`lakewarden serve\` again, and open the link that it prints.`);

export interface BrowserSessions {
  /** Starts one session, which lasts as long as this process. */
  readonly code: string;
  readonly feature: Feature;
}

/** The session is the first admin's. In the demo it may be any user's. */
export function browserSessions(directory: LocalDirectory, demo: boolean): BrowserSessions {
  const code = newSecret();
  let sessionDigest: string | undefined;
  const [admin = ""] = directory.adminNames;
  const users = demo ? directory.userNames : [admin];
  const routes = [
    openRoute({
      method: "POST",
      path: `${OURS}/local/sessions`,
      action: "startLocalSession",
      body: z.object({ code: z.string() }),
      open: (_, { body }) => {
        if (sessionDigest || digest(body.code) !== digest(code)) throw refusal("This link is used up.");
        const session = newSecret();
        sessionDigest = digest(session);
        return uncached({ session });
      },
    }),
    openRoute({
      method: "POST",
      path: `${OURS}/local/tokens`,
      action: "issueLocalToken",
      body: z.object({ session: z.string(), user: z.string().default(admin) }),
      open: (_, { body: { session, user } }) => {
        if (digest(session) !== sessionDigest) throw refusal("This session has ended.");
        if (!users.includes(user))
          throw new ServiceError("PERMISSION_DENIED", `This session cannot act as ${shown(user)}. Only --demo's can.`);
        const token = directory.issueToken(user, { lifetimeSeconds: TOKEN_SECONDS });
        return uncached({ token, expires_in: TOKEN_SECONDS, users });
      },
    }),
  ];
  return { code, feature: { routes } };
}
