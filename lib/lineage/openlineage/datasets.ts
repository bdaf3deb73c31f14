// What an event's datasets are, as far as its sender may know.
import type { Scope } from "../../call/scope.ts";
import { hasCode, ServiceError } from "../../model/errors.ts";
import { parseStoragePath, type StoragePath } from "../../model/storage-path.ts";
import { ownEnd } from "../edge.ts";
import { type Place, placeAt, placeNamed } from "../places.ts";
import type { Dataset } from "./event.ts";

const MAX_PER_REQUEST = 2000;
const STORAGE = /^(?:abfss?|wasbs?|s3[an]?|gs):\/\/|^https:\/\/[^/]+\.(?:dfs|blob)\.core\./i;
const CATALOG = /^(?:lakewarden|unity-?catalog)(?::|$)/i;
const VOLUME = /^(?:dbfs:\/\/[^/]+|(?:dbfs|file):?)?\/+Volumes\/([^/]+)\/([^/]+)\/([^/]+)/;

export type Identifier = Pick<Dataset, "namespace" | "name">;

export const urlOf = ({ namespace, name }: Identifier): string =>
  STORAGE.test(name) ? name : `${namespace.replace(/\/$/, "")}/${name.replace(/^\//, "")}`;

/** Cut before a pattern, a Delta log, or a name such as a partition's that no registered path can hold. */
function storagePathOf(url: string): StoragePath | undefined {
  try {
    return parseStoragePath(url.replace(/[?#].*/s, "").replace(/\/(?:_delta_log(?:\/|$)|[^/]*[*{%]).*/s, ""));
  } catch (error) {
    if (hasCode(error, "INVALID_PARAMETER_VALUE")) return undefined;
    throw error;
  }
}

export class Datasets {
  readonly #scope: Scope;
  readonly #places = new Map<string, Promise<Place | undefined>>();

  constructor(scope: Scope) {
    this.#scope = scope;
  }

  /** Undefined for a malformed path, and for a name in the catalog that is missing or hidden. */
  async placeOf(dataset: Identifier): Promise<Place | undefined> {
    const url = urlOf(dataset);
    if (this.#places.size >= MAX_PER_REQUEST && !this.#places.has(url)) {
      throw new ServiceError("REQUEST_TOO_LARGE", `The request names more than ${MAX_PER_REQUEST} datasets. Split it.`);
    }
    const place = this.#places.get(url) ?? this.#find(dataset, url);
    this.#places.set(url, place);
    return place;
  }

  async #find({ namespace, name }: Identifier, url: string): Promise<Place | undefined> {
    const scope = this.#scope;
    if (STORAGE.test(url)) {
      const path = storagePathOf(url);
      return path && placeAt(scope, path);
    }
    if (CATALOG.test(namespace)) return placeNamed(scope, name.includes(".") ? "table" : "external_metadata", name);
    const volume = VOLUME.exec(url)?.slice(1);
    return volume ? placeNamed(scope, "volume", volume) : { end: ownEnd("dataset", url, scope.caller.id) };
  }
}
