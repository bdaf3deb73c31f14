import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { get, OURS, segment, withParams } from "../api/client.ts";
import { DataTable, type TableColumn } from "../parts/data-table.tsx";
import { fileSize, Muted, State, Time } from "../parts/format.tsx";
import { Loaded } from "../parts/states.tsx";
import type { Shown } from "./shown.ts";

const MOST_SHOWN = 1000;

interface Change {
  readonly type: string;
  readonly path: string;
  readonly file_size?: number;
  readonly recorded_at: number;
}

/** The feed runs oldest first, so the newest changes are at its end. */
async function newestChanges(volume: string, signal: AbortSignal): Promise<Change[]> {
  let newest: Change[] = [];
  for (let cursor = "", more = true; more; ) {
    const path = withParams(`${OURS}/volumes/${segment(volume)}/changes`, {
      cursor,
      tail: MOST_SHOWN,
      max_results: MOST_SHOWN,
    });
    const page = await get<{ changes: Change[]; cursor: string; has_more: boolean }>(path, signal);
    newest = [...newest, ...page.changes].slice(-MOST_SHOWN);
    [cursor, more] = [page.cursor, page.has_more];
  }
  return newest.reverse();
}

const columns: TableColumn<Change>[] = [
  { title: "File", cell: ({ path }) => path },
  { title: "Change", width: 110, cell: ({ type }) => <State state={type} /> },
  {
    title: "Size",
    width: 100,
    right: true,
    minor: true,
    cell: ({ file_size }) => file_size !== undefined && <Muted>{fileSize(file_size)}</Muted>,
  },
  {
    title: "Recorded",
    width: 200,
    cell: ({ recorded_at }) => (
      <Muted>
        <Time exact at={recorded_at} />
      </Muted>
    ),
  },
];

export default function Arrivals({ on }: Shown): ReactNode {
  const query = useQuery({
    queryKey: ["arrivals", on.name],
    queryFn: ({ signal }) => newestChanges(on.name, signal),
    staleTime: 0,
  });
  return (
    <Loaded query={query}>
      {(rows) => (
        <DataTable label="Recent arrivals" columns={columns} rows={rows} empty="No file has arrived lately." />
      )}
    </Loaded>
  );
}
