import { type Access, requireFiles } from "../broker/credentials.ts";
import type { FilesPermit } from "../broker/sign.ts";
import type { Call } from "../call/call.ts";
import { invalid } from "../model/errors.ts";
import { shown } from "../model/names.ts";
import type { Resolved } from "../model/securable.ts";
import { childPath } from "../model/storage-path.ts";
import { rootFor } from "./places.ts";

/** A place in a volume that the caller has been allowed to read or write. */
export interface VolumePath {
  readonly volume: Resolved<"volume">;
  readonly permit: FilesPermit;
  /** `/Volumes/catalog/schema/volume`. */
  readonly mount: string;
  /** Literal, and empty for the volume itself. */
  readonly path: string;
  /** For messages. */
  readonly title: string;
}

export const isVolumePath = (text: string): boolean => /^(dbfs:)?\/Volumes(\/|$)/.test(text);

/** `text` is literal: `/Volumes/catalog/schema/volume/a b/100%.csv`. */
export async function requireVolumePath(call: Call, access: Access, text: string): Promise<VolumePath> {
  call.trail.note({ path: text.slice(0, 2000), access });
  const [, , ...segments] = text.replace(/\/$/, "").split("/");
  const name = segments.splice(0, 3);
  if (!isVolumePath(text) || name.length < 3 || [...name, ...segments].includes("")) {
    throw invalid(`Path ${shown(text)} is not valid. Write it as /Volumes/catalog/schema/volume/folder/file.`);
  }
  const volume = await call.find("volume", name);
  const permit = await requireFiles(call, access, volume);
  const path = segments.join("/");
  childPath(rootFor(volume).path, path);
  return { volume, permit, mount: ["/Volumes", ...name].join("/"), path, title: shown(text) };
}
