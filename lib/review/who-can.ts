// Who can do something to an object.
import type { Scope } from "../call/scope.ts";
import type { DirectoryEntry } from "../model/principal.ts";
import { isKind, type Resolved } from "../model/securable.ts";
import { type Assessment, Assessor, actionNamed } from "./assess.ts";
import { holdersOf, Population } from "./population.ts";
import { findReviewable, type ObjectName } from "./reviewing.ts";
import { breathe, readersOver } from "./walk.ts";

export interface Holder extends Assessment {
  readonly principal: DirectoryEntry;
  /** The view or function that they read it through, when they cannot read it directly. */
  readonly via?: Resolved;
}

/** A group's row says what membership of it alone gives. `account users` stands for everyone not listed. */
export async function whoCan(
  scope: Scope,
  object: ObjectName,
  actionName?: string,
): Promise<{ action: string; holders: Holder[] }> {
  const target = await findReviewable(scope, object);
  const action = actionNamed(target, actionName);
  const [assessor, population] = [new Assessor(scope), new Population(scope)];
  const indirect = action === "read" && isKind(target, "table") ? await readersOver(scope.reader, target) : [];
  const holders = new Map<string, Holder>();
  for (const route of [target, ...indirect]) {
    const candidates = (await population.behind(holdersOf(route, scope.now))).filter(({ id }) => !holders.has(id));
    const allowed = await population.settle(async () => {
      const found: Holder[] = [];
      for (const [turn, entry] of candidates.entries()) {
        const subject = await assessor.subject(entry, population.groupsOf(entry.id));
        const assessment = await assessor.assess(subject, action, route);
        if (assessment.verdict.allowed) {
          const principal = { ...entry, name: assessment.caller?.name ?? entry.name };
          found.push({ ...assessment, principal, via: route === target ? undefined : route });
        }
        await breathe(turn);
      }
      return found;
    });
    for (const holder of allowed) holders.set(holder.principal.id, holder);
  }
  return { action, holders: [...holders.values()].sort((a, b) => (a.principal.name < b.principal.name ? -1 : 1)) };
}
