// What the enforcing decision would say to someone else.
import type { Caller } from "../access/caller.ts";
import { decide } from "../access/decide.ts";
import { notDenied } from "../access/policy-rules.ts";
import { binds } from "../access/protection.ts";
import { type Action, rules } from "../access/rules.ts";
import { both, restricted, type Verdict } from "../access/verdict.ts";
import { protectionOf } from "../broker/protection.ts";
import { blankChild, type Scope } from "../call/scope.ts";
import { barrierTo, callerIn, loadWorkspaces, workspaceOfClient } from "../identity/callers.ts";
import { principalById } from "../identity/principals.ts";
import { findById } from "../metastore/lookup.ts";
import type { Reader } from "../metastore/reader.ts";
import { hasCode, invalid } from "../model/errors.ts";
import { kinds, type SecurableKind } from "../model/kinds.ts";
import { shown } from "../model/names.ts";
import type { DirectoryEntry } from "../model/principal.ts";
import { isKind, type Resolved } from "../model/securable.ts";

const readActions: Partial<Record<SecurableKind, string>> = {
  table: "select",
  volume: "readFiles",
  external_location: "readFiles",
  function: "execute",
  // A model is read through its versions.
  model: "readFiles",
};

const asSnakeCase = (action: string): string => action.replace(/[A-Z]/g, "_$&").toLowerCase();

/** These also turn on filters and masks, so people ask about them as `read` and `write`. */
export const dataActions = ["select", "readFiles", "writeFiles", "execute", "externalUse"];

/** By the name that people ask with, the rule that decides it. */
const actionsByKind = new Map(
  (Object.keys(rules) as SecurableKind[]).map((kind) => {
    const own = Object.keys(rules[kind]);
    const read = readActions[kind];
    const actions = new Map(read ? [["read", read]] : []);
    if (read && own.includes("writeFiles")) actions.set("write", "writeFiles");
    for (const action of own) if (!dataActions.includes(action)) actions.set(asSnakeCase(action), action);
    return [kind, actions];
  }),
);

export function actionsOn(target: Resolved): string[] {
  const isView = isKind(target, "table") && !target.object.path;
  return [...(actionsByKind.get(target.object.kind)?.keys() ?? [])].filter((name) => !isView || name !== "write");
}

/** By default, reading the object if it holds data, and else getting its metadata. */
export function actionNamed(target: Resolved, text?: string): string {
  const actions = actionsOn(target);
  const action =
    text
      ?.toLowerCase()
      .replace(/[ -]/g, "_")
      .replace(/^select$/, "read") ?? actions[0];
  if (action && actions.includes(action)) return action;
  const { label } = kinds[target.object.kind];
  throw invalid(`${shown(String(text))} is not an action on this ${label}. Use one of: ${actions.join(", ")}.`);
}

export interface Subject {
  readonly entry: DirectoryEntry;
  /** One for each workspace that they can come in through. */
  readonly callers: readonly Caller[];
  /** Why there is none. */
  readonly barrier?: string;
}

export interface Assessment {
  readonly verdict: Verdict;
  readonly caller?: Caller;
  /** Whether a row filter or mask binds them, on the object or on what it reads. */
  readonly filtered?: boolean;
  readonly rowFilter?: boolean;
  readonly maskedColumns?: readonly string[];
  /** Whether an outside engine would be given a SAS. */
  readonly credential?: boolean;
}

export type Level = "none" | "filtered" | "full";

export const levelOf = ({ verdict, filtered }: Assessment): Level =>
  verdict.allowed ? (filtered ? "filtered" : "full") : "none";

/** Assesses access on one version of the metastore, real or imagined. */
export class Assessor {
  readonly #scope: Scope;
  readonly #reader: Reader;
  readonly #owners = new Map<string, Promise<Caller | undefined>>();

  constructor(scope: Scope, reader: Reader = scope.reader) {
    this.#scope = scope;
    this.#reader = reader;
  }

  /** `groups` are their Entra groups, which are otherwise asked of Graph. */
  async subject(entry: DirectoryEntry, groups?: ReadonlySet<string>): Promise<Subject> {
    const caller = await this.#caller(entry, groups);
    if (!caller) return { entry, callers: [], barrier: `${entry.name} is deactivated, or no longer in Entra ID` };
    const all = await loadWorkspaces(this.#reader);
    // A service principal signs in as its own client.
    const workspaces = entry.kind === "service_principal" ? [workspaceOfClient(all, entry.name)] : all;
    const isHere = ({ workspaceId }: Caller): number => Number(workspaceId === this.#scope.caller.workspaceId);
    const callers = workspaces
      .flatMap((workspace) => (barrierTo(workspace, caller) ? [] : { ...caller, workspaceId: workspace.id }))
      .sort((a, b) => isHere(b) - isHere(a));
    return { entry, callers, barrier: `${entry.name} is not assigned to any workspace` };
  }

  /** Through the first workspace that allows it, or else through the first. */
  async assess({ callers, barrier }: Subject, action: string, target: Resolved): Promise<Assessment> {
    let first: Assessment | undefined;
    for (const caller of callers) {
      const assessment = await this.#assess(caller, action, target);
      if (assessment.verdict.allowed) return assessment;
      first ??= assessment;
    }
    return first ?? { verdict: restricted(target, `is out of reach: ${barrier}`) };
  }

  async #caller(entry: DirectoryEntry, known?: ReadonlySet<string>): Promise<Caller | undefined> {
    const { identity, settings } = this.#scope.services;
    try {
      const isOurs = !known && (await principalById(this.#reader, entry.id))?.accountGroup;
      const groups = known ?? (isOurs ? new Set<string>() : await identity.directory.groupsOf(entry));
      return await callerIn(this.#reader, settings.admins, { ...entry, groups });
    } catch (error) {
      if (hasCode(error, "PERMISSION_DENIED", "NOT_FOUND")) return undefined;
      throw error;
    }
  }

  async #assess(caller: Caller, action: string, asked: Resolved): Promise<Assessment> {
    const { now } = this.#scope;
    const rule = actionsByKind.get(asked.object.kind)?.get(action) as Action;
    const target = action === "read" && isKind(asked, "model") ? blankChild(asked, "model_version", "1") : asked;
    if (action !== "read" && action !== "write") return { caller, verdict: decide({ caller, now }, rule, target) };
    try {
      const selects = isKind(target, "table") && decide({ caller, now }, "select", target).allowed;
      const protection = selects ? await protectionOf({ reader: this.#reader, caller }, target) : undefined;
      const facts = { caller, now, protection };
      const verdict = decide(facts, rule, target);
      if (!verdict.allowed) return { caller, verdict };
      if (isKind(target, "table", "function") && !target.object.path) {
        return { ...(await this.#assessSources(caller, verdict, target)), caller };
      }
      const needs = [action === "read" ? "readFiles" : "writeFiles", "externalUse"] as string[] as Action[];
      return {
        caller,
        verdict,
        filtered: protection && binds(protection),
        rowFilter: protection?.rowFilter !== undefined,
        maskedColumns: protection?.masks.map(({ column }) => column),
        credential: needs.every((need) => decide(facts, need, target).allowed),
      };
    } catch (error) {
      if (!hasCode(error, "PERMISSION_DENIED")) throw error;
      return { caller, verdict: restricted(target, `is under policies that cannot be evaluated for ${caller.name}`) };
    }
  }

  /** What a view or function uses is checked against its owner, and the policies on that against the caller. */
  async #assessSources(caller: Caller, allowed: Verdict, top: Resolved<"table" | "function">): Promise<Assessment> {
    const { now } = this.#scope;
    const refusal = (text: string): Assessment => ({ verdict: restricted(top, text) });
    const users = new Map([[top.object.id, top]]);
    let [verdict, filtered] = [allowed, false];
    for (const { object } of users.values()) {
      const { tables = [], functions = [] } = object.spec.bindings ?? {};
      for (const { id } of [...tables, ...functions]) {
        const [owner, source] = await Promise.all([
          this.#owner(object.ownerId),
          findById(this.#reader, id, "table", "function"),
        ]);
        if (!owner || !source) return refusal("uses something that is gone, or whose owner is deactivated");
        const ownerFacts = { caller: { ...owner, workspaceId: caller.workspaceId }, now };
        const owners = decide(ownerFacts, (isKind(source, "table") ? "select" : "execute") as Action, source);
        if (!owners.allowed) return refusal("uses something that its owner may not");
        if (!notDenied({ caller, now }, source).allowed)
          return refusal(`uses a table that is closed to ${caller.name}`);
        verdict = both(verdict, { ...owners, reasons: [] });
        users.set(id, source);
        const protection = isKind(source, "table") && (await protectionOf({ reader: this.#reader, caller }, source));
        if (protection && binds(protection)) filtered = true;
      }
    }
    // Which columns are masked below is not this object's to tell.
    return { verdict, filtered };
  }

  #owner(id: string): Promise<Caller | undefined> {
    const owner =
      this.#owners.get(id) ?? Promise.resolve(principalById(this.#reader, id)).then((one) => one && this.#caller(one));
    this.#owners.set(id, owner);
    return owner;
  }
}
