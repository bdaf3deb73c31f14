import { Button, Modal, NativeSelect, TextInput } from "@mantine/core";
import { type ReactNode, useState } from "react";
import type { presentEvent } from "../../../lib/api/records.ts";
import { OURS, withParams } from "../api/client.ts";
import { useGet, usePages } from "../api/hooks.ts";
import { collections, labelOf } from "../api/objects.ts";
import { DataTable, type TableColumn } from "../parts/data-table.tsx";
import { Muted, State, sentenceCase, Time } from "../parts/format.tsx";
import { CodeBlock, Facts, Page } from "../parts/layout.tsx";
import { ObjectLink } from "../parts/names.tsx";
import { PrincipalPicker } from "../parts/principal-picker.tsx";
import { Loaded, More } from "../parts/states.tsx";
import { useSession } from "../session/session.ts";
import { useParams } from "../shell/location.ts";
import { AuditChart, type Counts } from "./audit-chart.tsx";

type AuditEvent = ReturnType<typeof presentEvent>;

const periods = [
  { value: "hour", label: "Last hour", bucketSeconds: 60, buckets: 60 },
  { value: "day", label: "Last 24 hours", bucketSeconds: 1800, buckets: 48 },
  { value: "week", label: "Last 7 days", bucketSeconds: 3 * 3600, buckets: 56 },
  { value: "month", label: "Last 30 days", bucketSeconds: 12 * 3600, buckets: 60 },
] as const;

const objectsOf = ({ objects }: AuditEvent): ReactNode[] =>
  objects.flatMap(({ securable_type: kind, full_name: name }) =>
    name && kind !== "metastore" ? <ObjectLink key={`${kind} ${name}`} kind={kind} name={name} /> : [],
  );

const json = (value?: object): ReactNode =>
  value && Object.keys(value).length > 0 && <CodeBlock code={JSON.stringify(value, null, 2)} />;

function EventDetails({ event, onClose }: { event: AuditEvent; onClose: () => void }): ReactNode {
  const objects = objectsOf(event);
  return (
    <Modal opened size="xl" title={event.action} onClose={onClose}>
      <Facts
        facts={{
          Outcome: <State state={event.outcome} />,
          Time: <Time exact at={event.time} />,
          Principal: event.principal_name,
          Objects: objects.length > 0 && <span className="row spread">{objects}</span>,
          [event.outcome === "denied" ? "Missing" : "Because"]: event.reasons?.length ? (
            <span className="message">{event.reasons.join("\n")}</span>
          ) : undefined,
          Error: event.error,
          From: [event.source_ip, event.user_agent].filter(Boolean).join(", "),
          Request: <code>{event.request_id}</code>,
          Parameters: json(event.params),
          Changes: json(event.changes),
        }}
      />
    </Modal>
  );
}

function TextFilter({
  label,
  placeholder,
  value = "",
  set,
}: {
  label: string;
  placeholder: string;
  value?: string;
  set: (text: string) => void;
}): ReactNode {
  return (
    <TextInput
      key={value}
      label={label}
      placeholder={placeholder}
      defaultValue={value}
      onBlur={({ target }) => set(target.value.trim())}
      onKeyDown={({ key, currentTarget }) => key === "Enter" && currentTarget.blur()}
    />
  );
}

export default function Audit(): ReactNode {
  const me = useSession();
  const [{ period: periodName, ...filters }, setParams] = useParams();
  const [now, setNow] = useState(Date.now);
  const [opened, setOpened] = useState<AuditEvent>();
  const period = periods.find(({ value }) => value === periodName) ?? periods[1];
  const width = period.bucketSeconds * 1000;
  const isOwnOnly = !me.oversees && !filters.full_name;
  const to = (Math.floor(now / width) + 1) * width;
  const params = { ...filters, principal_id: isOwnOnly ? me.id : undefined, from: to - period.buckets * width, to };
  const events = usePages<AuditEvent>(withParams(`${OURS}/audit-events`, params), "events");
  const counts = useGet<Counts>(
    withParams(`${OURS}/audit-counts`, { ...params, bucket_seconds: period.bucketSeconds }),
  );
  const refresh = (): void => {
    setNow(Date.now());
    for (const query of [events, counts]) query.refetch();
  };
  const columns: TableColumn<AuditEvent>[] = [
    {
      title: "Time",
      width: 190,
      minor: true,
      cell: ({ time }) => (
        <Muted>
          <Time exact at={time} />
        </Muted>
      ),
    },
    { title: "Principal", width: 220, cell: ({ principal_name }) => principal_name },
    {
      title: "Action",
      width: 230,
      cell: (event) => (
        <button type="button" className="link" onClick={() => setOpened(event)}>
          {event.action}
        </button>
      ),
    },
    { title: "Outcome", width: 100, cell: ({ outcome }) => <State state={outcome} /> },
    {
      title: "Objects",
      minor: true,
      cell: (event) => <span className="row spread">{objectsOf(event).slice(0, 3)}</span>,
    },
  ];
  return (
    <Page
      title="Audit"
      about={
        isOwnOnly
          ? "Your own requests. Name an object that you manage to see everyone's."
          : "Every request, allowed or not."
      }
      actions={
        <Button variant="default" onClick={refresh}>
          Refresh
        </Button>
      }
    >
      <div className="fields">
        <NativeSelect
          label="Period"
          data={periods.map(({ value, label }) => ({ value, label }))}
          value={period.value}
          onChange={({ target }) => setParams({ period: target.value })}
        />
        <NativeSelect
          label="Outcome"
          data={["", "allowed", "denied", "failed"].map((value) => ({ value, label: sentenceCase(value || "any") }))}
          value={filters.outcome ?? ""}
          onChange={({ target }) => setParams({ outcome: target.value })}
        />
        {!isOwnOnly && (
          <PrincipalPicker
            label="Principal"
            value={filters.principal ?? ""}
            onChange={(principal) => setParams({ principal })}
          />
        )}
        <TextFilter
          label="Action"
          placeholder="getTable"
          value={filters.action}
          set={(action) => setParams({ action })}
        />
        <NativeSelect
          label="Kind"
          data={Object.keys(collections).map((value) => ({ value, label: sentenceCase(labelOf(value)) }))}
          value={filters.securable_type ?? "table"}
          onChange={({ target }) => setParams({ securable_type: target.value })}
        />
        <TextFilter
          label="Object"
          placeholder="Its full name"
          value={filters.full_name}
          set={(full_name) => setParams({ full_name })}
        />
      </div>
      {!events.error && <Loaded query={counts}>{(found) => <AuditChart {...found} />}</Loaded>}
      <Loaded query={events}>
        {(rows) => <DataTable wraps label="Events" columns={columns} rows={rows} empty="No request matches." />}
      </Loaded>
      <More query={events} />
      {opened && <EventDetails event={opened} onClose={() => setOpened(undefined)} />}
    </Page>
  );
}
