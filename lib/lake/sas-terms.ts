import { createHmac, createSecretKey } from "node:crypto";

// The lines of a user delegation SAS's string-to-sign: before the resource, up to the correlation id, and after it.
const BEFORE = "sp st se";
const BETWEEN = "skoid sktid skt ske sks skv saoid suoid";
const AFTER = "sip spr sv sr snapshot ses rscc rscd rsce rscl rsct";

/** Gives the token for `path`, which is literal and lies below the container. */
export type Signer = (container: string, path: string, correlationId: string) => string;

/**
 * Signs the terms of `token`, a SAS that the SDK made with `key`, for other places in its account. The result is what
 * the SDK would give, in a quarter of its time.
 */
export function signerOfTerms(token: string, key: string, account: string): Signer {
  const terms = new URLSearchParams(token);
  const [before, between, after] = [BEFORE, BETWEEN, AFTER].map((names) =>
    names
      .split(" ")
      .map((name) => terms.get(name) ?? "")
      .join("\n"),
  );
  const query = token
    .split("&")
    .filter((term) => !/^(sig|sdd|scid)=/.test(term))
    .join("&");
  const isDirectory = terms.get("sr") === "d";
  const secret = createSecretKey(key, "base64");
  return (container, path, correlationId) => {
    const signature = createHmac("sha256", secret)
      .update(`${before}\n/blob/${account}/${container}/${path}\n${between}\n${correlationId}\n${after}`)
      .digest("base64");
    const depth = isDirectory ? `&sdd=${path.split("/").length}` : "";
    return `${query}&sig=${encodeURIComponent(signature)}${depth}&scid=${correlationId}`;
  };
}
