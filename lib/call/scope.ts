import type { Caller } from "../access/caller.ts";
import { authorize, decide, type Permit } from "../access/decide.ts";
import { Denial } from "../access/denial.ts";
import type { Protection } from "../access/protection.ts";
import type { Facts } from "../access/requirements.ts";
import type { Action } from "../access/rules.ts";
import { findById, findChild, loadMetastore } from "../metastore/lookup.ts";
import type { Reader } from "../metastore/reader.ts";
import { ServiceError } from "../model/errors.ts";
import { andThen, type Eventually } from "../model/eventually.ts";
import { HIVE_CATALOG, HIVE_ID } from "../model/hive.ts";
import { kinds, levelsOf, type SecurableKind } from "../model/kinds.ts";
import { type FullName, partsOf, shown } from "../model/names.ts";
import { isKind, type Resolved, resolved, type Securable } from "../model/securable.ts";
import type { HiveCatalog } from "./hive-catalog.ts";
import type { Services } from "./services.ts";
import type { Trail } from "./trail.ts";

/** One caller's view of one version of the metastore. */
export interface Standpoint {
  readonly reader: Reader;
  readonly metastore: Resolved<"metastore">;
  readonly caller: Caller;
}

export function notFound(kind: SecurableKind, what: string): ServiceError {
  const label = kinds[kind].label.replace(/^./, (first) => first.toUpperCase());
  return new ServiceError("NOT_FOUND", `${label} ${what} does not exist.`, { subject: kind });
}

/** An object that nobody owns and that has no grants of its own. It is never permitted anything. */
export function blankChild<K extends SecurableKind>(parent: Resolved, kind: K, name: string): Resolved<K> {
  return resolved(parent, { id: "", kind, name, ownerId: "", spec: {} } as Securable<K>);
}

/** Looks objects up and checks access for one caller, and writes each check into the audit trail. */
export class Scope implements Facts {
  readonly services: Services;
  readonly now: number;
  readonly caller: Caller;
  reader: Reader;
  metastore: Resolved<"metastore">;
  trail: Trail;
  /** Told of each check that passes, so that a result which is kept can be checked again. */
  witness?: (action: string, target: Resolved) => void;
  readonly #named: Resolved[] = [];

  constructor(services: Services, { reader, metastore, caller }: Standpoint, trail: Trail) {
    this.services = services;
    this.now = services.clock();
    this.reader = reader;
    this.metastore = metastore;
    this.caller = caller;
    this.trail = trail;
  }

  /**
   * Follow it with `require` before using what it found. Inside a container that the caller cannot see, a missing
   * name gives a blank object, so that the refusal is the same whether or not the name exists.
   */
  async find<K extends SecurableKind>(kind: K, name: FullName): Promise<Resolved<K>> {
    return this.lookUp(kind, name);
  }

  /** `find`, but at once when the object is at hand. */
  lookUp<K extends SecurableKind>(kind: K, name: FullName): Eventually<Resolved<K>> {
    if (kind === "metastore") return this.metastore as Resolved<K>;
    const known = typeof name === "string" ? this.reader.memo?.byName.get(name) : undefined;
    return andThen(isKind(known, kind) ? known : this.#walkTo(kind, partsOf(kind, name)), (found) => {
      this.#named.push(found);
      return found as Resolved<K>;
    });
  }

  #walkTo(kind: SecurableKind, parts: readonly string[]): Eventually<Resolved> {
    const levels = levelsOf(kind);
    const hive = parts[0] === HIVE_CATALOG && levels[0] === "catalog" ? this.services.hive : undefined;
    // Hive changes without the metastore's version moving, so nothing of it is remembered.
    const memo = hive ? undefined : this.reader.memo;
    const descend = (found: Resolved, depth: number): Eventually<Resolved> => {
      const [level, part = ""] = [levels[depth], parts[depth]];
      const exists = found.object.id !== "";
      if (!level) {
        if (exists) memo?.byName.set(found.fullName, found);
        return found;
      }
      const lookUp = (): Eventually<Resolved | undefined> =>
        hive ? this.#findInHive(hive, found, level, part) : findChild(this.reader, found, level, part);
      return andThen(exists ? lookUp() : undefined, (child) => {
        if (!child) this.trail.note({ full_name_arg: parts.join(".") });
        if (!child && this.allows("browse", found)) throw notFound(level, shown(parts.slice(0, depth + 1).join(".")));
        return descend(child ?? blankChild(found, level, part), depth + 1);
      });
    };
    return andThen(loadMetastore(this.reader), (metastore) => descend(metastore, 0));
  }

  /** Hive is not asked about a container that the caller cannot see. */
  async #findInHive(hive: HiveCatalog, parent: Resolved, kind: SecurableKind, name: string) {
    if (kind === "catalog") return findById(this.reader, HIVE_ID);
    const canExist = kind === "schema" || kind === "table";
    return canExist && decide(this, "browse", parent).allowed ? hive.find(this, parent, name) : undefined;
  }

  /** Follow it with `require`. */
  findById<K extends SecurableKind>(id: string, kind: K, ...otherKinds: K[]): Eventually<Resolved<K>> {
    return andThen(findById(this.reader, id.toLowerCase(), kind, ...otherKinds), (found) => {
      if (found) return found;
      this.trail.note({ id });
      throw notFound(kind, `with id ${shown(id)}`);
    });
  }

  /** A permit, or a 403 that says what is missing. */
  require<K extends SecurableKind, A extends Action<K>>(
    action: A,
    target: Resolved<K>,
    protection?: Protection,
  ): Permit<A, K> {
    const { trail } = this;
    const exists = target.object.id !== "";
    const outcome = authorize({ caller: this.caller, now: this.now, protection }, action, target);
    if (exists) trail.concerns(target);
    if (!outcome.allowed) {
      trail.missing = outcome.missing;
      throw new Denial(this, outcome.missing, this.#named);
    }
    if (!exists) throw notFound(target.object.kind, shown(target.fullName));
    trail.allowedBy.push(...outcome.reasons);
    trail.permitted = true;
    this.witness?.(action, target);
    trail.until = Math.min(trail.until, outcome.until);
    return outcome;
  }

  /** `find`, then `require`. */
  async permit<K extends SecurableKind, A extends Action<K>>(
    action: A,
    kind: K,
    name: FullName,
  ): Promise<Permit<A, K>> {
    return this.require(action, await this.lookUp(kind, name));
  }

  /** For filtering what is shown. It leaves nothing in the trail. */
  allows<K extends SecurableKind>(action: Action<K>, target: Resolved<K>): boolean {
    const allowed = target.object.id !== "" && decide(this, action, target).allowed;
    if (allowed) this.witness?.(action, target);
    return allowed;
  }
}
