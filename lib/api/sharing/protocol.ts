// The open Delta Sharing protocol, for recipients.
import type { ServiceError } from "../../model/errors.ts";
import { holderOfToken } from "../../sharing/tokens.ts";
import { type CallerRoute, type Route, route } from "../route.ts";

export const ENDPOINT = "/api/2.0/delta-sharing";

export const SHARE = `${ENDPOINT}/shares/:share` as const;

const protocolCodes: Readonly<Record<string, string>> = {
  NOT_FOUND: "RESOURCE_DOES_NOT_EXIST",
  INTERNAL: "INTERNAL_ERROR",
};

const sharingError = ({ code, message }: ServiceError) => ({
  body: { errorCode: protocolCodes[code] ?? code, message },
});

/** Only a recipient's token opens it. */
export const recipientRoute = <Path extends string, Query = undefined, Body = undefined>(
  declared: CallerRoute<Path, Query, Body>,
): Route => route({ ...declared, ownToken: (_, token) => holderOfToken(token), errorBody: sharingError });
