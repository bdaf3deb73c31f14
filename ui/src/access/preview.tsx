// Who gains and who loses, before a change is made.

import { useQuery } from "@tanstack/react-query";
import { ArrowRight } from "lucide-react";
import type { ReactNode } from "react";
import type { WireEffect } from "../../../lib/api/review/present-access.ts";
import { OURS, send } from "../api/client.ts";
import { type ObjectRef, objectParams } from "../api/objects.ts";
import { DataTable, type TableColumn } from "../parts/data-table.tsx";
import { counted, State } from "../parts/format.tsx";
import { Section } from "../parts/layout.tsx";
import { Named } from "../parts/names.tsx";
import { Loaded } from "../parts/states.tsx";
import { LevelPill } from "./level.tsx";
import { verbOf } from "./wire.ts";

const MAIN_ACTIONS = ["read", "write", "grant"];

const columns: TableColumn<WireEffect>[] = [
  { title: "Who", cell: (one) => <Named kind={one.principal_type}>{one.principal}</Named> },
  {
    title: "Effect",
    cell: (one) => (
      <>
        <State state={one.change} /> {verbOf(one.action)}
      </>
    ),
  },
  { title: "On", cell: (one) => <Named kind={one.securable_type}>{one.full_name}</Named> },
  {
    title: "Access",
    minor: true,
    cell: (one) => (
      <span className="named">
        <LevelPill level={one.before} /> <ArrowRight size={13} aria-label="becomes" />{" "}
        <LevelPill level={one.after} limits={one} />
      </span>
    ),
  },
];

/** `proposal` holds the preview route's `changes`, `set_tags` or `unset_tags`. */
export function Preview({ on, proposal }: { on: Record<keyof ObjectRef, string>; proposal: object }): ReactNode {
  const body = { ...objectParams(on), ...proposal };
  const query = useQuery({
    queryKey: ["preview", body],
    queryFn: ({ signal }) =>
      send<{ effects: WireEffect[]; truncated?: boolean }>("POST", `${OURS}/access/preview`, body, signal),
    gcTime: 0,
  });
  return (
    <Loaded query={query}>
      {({ effects: all, truncated }) => {
        // Reading implies seeing, and managing implies much else: one row says it.
        const main = all.filter(({ action }) => MAIN_ACTIONS.includes(action));
        const covered = new Set(main.map(({ principal, full_name }) => `${principal} ${full_name}`));
        const effects = [
          ...main,
          ...all.filter(({ principal, full_name }) => !covered.has(`${principal} ${full_name}`)),
        ];
        const principals = counted(new Set(effects.map(({ principal }) => principal)).size, "principal");
        const about = truncated
          ? `At least ${principals}: there is too much to compare it all.`
          : effects.length > 0 && `${principals} affected.`;
        return (
          <Section title="Who gains and who loses" about={about}>
            <DataTable
              wraps
              label="Effects"
              columns={columns}
              rows={effects}
              empty={
                truncated
                  ? "No effect in the part that was compared."
                  : "Nobody's access changes. They may hold it another way, or lack USE CATALOG or USE SCHEMA."
              }
            />
          </Section>
        );
      }}
    </Loaded>
  );
}
