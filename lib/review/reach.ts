// What a principal can reach.
import { actsAs } from "../access/caller.ts";
import { decide } from "../access/decide.ts";
import type { Scope } from "../call/scope.ts";
import type { ListOptions } from "../catalog/read.ts";
import { chainOf, isKind, type Resolved } from "../model/securable.ts";
import { openCursor, sealCursor } from "../store/cursor.ts";
import { type Assessment, Assessor, actionsOn } from "./assess.ts";
import { subjectNamed } from "./explain.ts";
import { mayReview, oversees } from "./reviewing.ts";
import { breathe, type Pruning, positionOf, walk } from "./walk.ts";

/** What matters most about an object: its data, and who can hand it out. */
export const mainActionsOn = (target: Resolved): string[] =>
  actionsOn(target).filter((action) => ["read", "write", "grant"].includes(action));

export interface Reached {
  readonly target: Resolved;
  /** By action, only those allowed. */
  readonly allowed: ReadonlyMap<string, Assessment>;
}

/** Of another principal, the caller sees only the objects whose grants they may read. */
export async function reachOf(
  scope: Scope,
  principal: string | undefined,
  { limit = Infinity, pageToken }: ListOptions,
): Promise<{ reached: Reached[]; nextPageToken?: string }> {
  scope.require("get", scope.metastore);
  const assessor = new Assessor(scope);
  const subject = await subjectNamed(scope, assessor, principal);
  const { callers } = subject;
  const isSelf = subject.entry.id === scope.caller.id;
  const isTheirs = (id: string): boolean => callers.some((caller) => actsAs(caller, id));
  const pruning: Pruning = (container) => {
    if (!callers.some((caller) => decide({ caller, now: scope.now }, "get", container).allowed)) return undefined;
    if (!oversees(scope) && !scope.allows("browse", container)) return undefined;
    const inherits = [...chainOf(container), scope.metastore].some(
      ({ object, grants }) =>
        isTheirs(object.ownerId) ||
        grants.some((one) => !one.privilege.startsWith("USE_") && isTheirs(one.principalId)),
    );
    return ({ audience }) => inherits || !isKind(container, "schema") || audience.some(isTheirs);
  };

  const from = pageToken ? openCursor("reach", pageToken, /^([\w.@=!:/-]+)$/)[0]?.split("/") : undefined;
  const reached: Reached[] = [];
  let turn = 0;
  for await (const target of walk(scope.reader, scope.metastore, pruning, from)) {
    await breathe(turn++);
    if (!mayReview(scope, target) && !(isSelf && scope.allows("browse", target))) continue;
    const allowed = new Map<string, Assessment>();
    for (const action of mainActionsOn(target)) {
      const assessment = await assessor.assess(subject, action, target);
      if (assessment.verdict.allowed) allowed.set(action, assessment);
    }
    if (allowed.size === 0) continue;
    const last = reached[limit - 1];
    if (last) return { reached, nextPageToken: sealCursor("reach", positionOf(last.target).join("/")) };
    reached.push({ target, allowed });
  }
  return { reached };
}
