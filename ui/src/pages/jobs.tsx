import { Button, Progress } from "@mantine/core";
import type { ReactNode } from "react";
import type { presentJob } from "../../../lib/api/records.ts";
import { OURS, send } from "../api/client.ts";
import { useChange, usePages } from "../api/hooks.ts";
import { actionsColumn, DataTable, type TableColumn } from "../parts/data-table.tsx";
import { Muted, State, Time } from "../parts/format.tsx";
import { Page } from "../parts/layout.tsx";
import { Failure, Loaded, More } from "../parts/states.tsx";

export type Job = ReturnType<typeof presentJob>;

const isScheduled = ({ state, run_at = 0 }: Job): boolean => state === "waiting" && run_at > Date.now() + 60_000;

export const isActive = (job: Job): boolean =>
  job.state === "running" || (job.state === "waiting" && !isScheduled(job));

export function JobProgress({ job }: { job: Job }): ReactNode {
  if (isScheduled(job))
    return (
      <Muted>
        Runs <Time at={job.run_at} />
      </Muted>
    );
  const { done = 0, total } = job.progress ?? {};
  const isEndless = isActive(job) && !total;
  const percent = job.state === "succeeded" || isEndless ? 100 : (100 * done) / (total || Infinity);
  return (
    <div className="progress">
      <Progress
        aria-label={`Progress of ${job.title}`}
        size="sm"
        value={percent}
        animated={isEndless}
        color={job.state === "failed" ? "red.9" : undefined}
      />
      <Muted>{job.progress && `${done.toLocaleString()}${total ? ` of ${total.toLocaleString()}` : ""}`}</Muted>
    </div>
  );
}

export default function Jobs(): ReactNode {
  const query = usePages<Job>(`${OURS}/jobs`, "jobs", (jobs) => jobs.some(isActive) && 1500);
  const retry = useChange((id: string) => send("POST", `${OURS}/jobs/${id}/retry`));
  const columns: TableColumn<Job>[] = [
    {
      title: "Job",
      cell: ({ title, error }) => (
        <>
          {title}
          {error && <p className="muted">{error}</p>}
        </>
      ),
    },
    { title: "State", width: 110, cell: ({ state }) => <State state={state} /> },
    { title: "Progress", width: 260, cell: (job) => <JobProgress job={job} /> },
    {
      title: "Updated",
      width: 180,
      minor: true,
      cell: ({ updated_at }) => (
        <Muted>
          <Time at={updated_at} />
        </Muted>
      ),
    },
    actionsColumn(
      ({ id, state }) =>
        state === "failed" && (
          <Button variant="default" size="compact-xs" onClick={() => retry.mutate(id)}>
            Retry
          </Button>
        ),
    ),
  ];
  return (
    <Page title="Jobs" about="Purges, imports and other long work. A job that is interrupted carries on.">
      <Failure error={retry.error} />
      <Loaded query={query}>
        {(rows) => (
          <DataTable wraps label="Jobs" columns={columns} rows={rows} empty="No job has run in the last 30 days." />
        )}
      </Loaded>
      <More query={query} />
    </Page>
  );
}
