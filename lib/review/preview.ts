// What a change of grants or tags would do. It is made in a transaction that is never committed.
import { principalNamed } from "../call/principal-names.ts";
import type { Scope } from "../call/scope.ts";
import { type GrantChange, requireGrants, withGrantChanges } from "../catalog/grants.ts";
import { checkTags, type TagInput, withTags } from "../catalog/tagging.ts";
import { loadColumns } from "../metastore/columns.ts";
import { findById } from "../metastore/lookup.ts";
import { keys } from "../metastore/records.ts";
import { Transaction } from "../metastore/transaction.ts";
import { invalid } from "../model/errors.ts";
import { sameName, shown } from "../model/names.ts";
import { ACCOUNT_USERS, type DirectoryEntry } from "../model/principal.ts";
import { isKind, type Resolved, resolved, titleOf } from "../model/securable.ts";
import { type Assessment, Assessor, actionsOn, levelOf } from "./assess.ts";
import { holdersOf, Population } from "./population.ts";
import { mainActionsOn } from "./reach.ts";
import { findReviewable, mayReview, type ObjectName } from "./reviewing.ts";
import { breathe, readersOver, walk } from "./walk.ts";

const MAX_EFFECTS = 10_000;
/** Pairs of a principal and an object. */
const MAX_COMPARISONS = 200_000;

export interface Proposal {
  readonly grants: readonly GrantChange[];
  readonly setTags: readonly TagInput[];
  readonly unsetTags: readonly Omit<TagInput, "value">[];
}

export interface Effect {
  readonly change: "gains" | "loses" | "changes";
  readonly principal: DirectoryEntry;
  readonly target: Resolved;
  readonly action: string;
  readonly before: Assessment;
  readonly after: Assessment;
}

/** Everything that an assessment gives or withholds, as a number that is larger for more access. */
function measuresOf(one: Assessment, columns: readonly string[]): number[] {
  if (!one.verdict.allowed) return [];
  const shows = [
    !one.filtered,
    !one.rowFilter,
    one.credential,
    ...columns.map((name) => !one.maskedColumns?.includes(name)),
  ];
  return [one.verdict.until, ...shows.map((has) => (has ? 1 : 0))];
}

function changeBetween(before: Assessment, after: Assessment): Effect["change"] | undefined {
  if (levelOf(before) === "none") return after.verdict.allowed ? "gains" : undefined;
  if (levelOf(after) === "none") return "loses";
  const columns = [...(before.maskedColumns ?? []), ...(after.maskedColumns ?? [])];
  const [old, next] = [measuresOf(before, columns), measuresOf(after, columns)];
  const gains = next.some((value, index) => value > (old[index] ?? 0));
  const loses = next.some((value, index) => value < (old[index] ?? 0));
  if (gains === loses) return gains ? "changes" : undefined;
  return gains ? "gains" : "loses";
}

async function withProposedTags(scope: Scope, target: Resolved, { setTags, unsetTags }: Proposal): Promise<Resolved> {
  if (setTags.length + unsetTags.length === 0) return target;
  const columns = isKind(target, "table") ? await loadColumns(scope.reader, target.object) : [];
  const spelled = <T extends { column?: string }>(tag: T): T => {
    const column = tag.column && columns.find(({ name }) => sameName(name, tag.column ?? ""))?.name;
    if (tag.column && !column) throw invalid(`The ${titleOf(target)} has no column ${shown(tag.column)}.`);
    return { ...tag, column: column || undefined };
  };
  const leaving = unsetTags.map(spelled);
  const staying = target.object.tags?.filter(
    (tag) => !leaving.some((one) => one.key === tag.key && one.column === tag.column),
  );
  const tags = withTags(scope, staying, setTags.map(spelled));
  const tagged = resolved(target.parent, { ...target.object, tags }, target.grants);
  await checkTags(scope, target, tagged);
  return tagged;
}

async function* affectedBy(scope: Scope, target: Resolved): AsyncGenerator<Resolved> {
  yield target;
  // Grants on the metastore do not flow down.
  if (target.parent) yield* walk(scope.reader, target, () => () => true);
  if (isKind(target, "table", "function")) yield* await readersOver(scope.reader, target);
}

export async function preview(
  scope: Scope,
  object: ObjectName,
  proposal: Proposal,
): Promise<{ effects: Effect[]; truncated: boolean }> {
  const root = await findReviewable(scope, object);
  if (proposal.grants.length > 0) requireGrants(scope, root, proposal.grants);
  const changes = await Promise.all(
    proposal.grants.map(async (one) => ({ ...one, principal: await principalNamed(scope, one.principal) })),
  );
  const tagged = await withProposedTags(scope, root, proposal);
  const imagined = new Transaction(scope.reader);
  imagined.put(keys.object(root.object.id), tagged.object);
  imagined.put(keys.grants(root.object.id), withGrantChanges(scope, root, changes).grants);

  const [now, then, population] = [new Assessor(scope), new Assessor(scope, imagined), new Population(scope)];
  const granteeIds = changes.map(({ principal }) => principal.id);
  const touchesAll = tagged !== root || granteeIds.includes(ACCOUNT_USERS.id);
  const effects: Effect[] = [];
  let comparisons = 0;

  async function compare(target: Resolved, people: readonly DirectoryEntry[]): Promise<Effect[]> {
    const changed = (await findById(imagined, target.object.id)) ?? target;
    const found: Effect[] = [];
    for (const principal of people) {
      const subject = await now.subject(principal, population.groupsOf(principal.id));
      for (const action of target === root ? actionsOn(target) : mainActionsOn(target)) {
        const [before, after] = [
          await now.assess(subject, action, target),
          await then.assess(subject, action, changed),
        ];
        const change = changeBetween(before, after);
        if (change) found.push({ change, principal, target, action, before, after });
      }
      await breathe(comparisons++);
    }
    return found;
  }

  for await (const target of affectedBy(scope, root)) {
    if (!mayReview(scope, target)) continue;
    if (effects.length >= MAX_EFFECTS || comparisons >= MAX_COMPARISONS) return { effects, truncated: true };
    // A view's readers gain and lose along with its owner.
    const runsAsOwner = isKind(target, "table", "function") && !target.object.path;
    const people = await population.behind([
      ...granteeIds,
      ...(touchesAll || runsAsOwner ? holdersOf(target, scope.now) : []),
    ]);
    for (const effect of await population.settle(() => compare(target, people))) effects.push(effect);
  }
  return { effects, truncated: false };
}
