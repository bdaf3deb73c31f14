import { Button, SegmentedControl, Textarea } from "@mantine/core";
import { type ReactNode, useState } from "react";
import type { WireRequest } from "../../../lib/api/review/present-records.ts";
import { Preview } from "../access/preview.tsx";
import { OURS, send, withParams } from "../api/client.ts";
import { usePages } from "../api/hooks.ts";
import { actionsColumn, DataTable, type TableColumn } from "../parts/data-table.tsx";
import { Dialog, ExpirySelect } from "../parts/dialog.tsx";
import { Pill, State, sentenceCase, spaced, Time } from "../parts/format.tsx";
import { Page } from "../parts/layout.tsx";
import { ObjectLink } from "../parts/names.tsx";
import { Loaded, More } from "../parts/states.tsx";
import { useSession } from "../session/session.ts";
import { useParams } from "../shell/location.ts";

interface Answer {
  readonly verb: "approve" | "deny" | "cancel";
  readonly request: WireRequest;
}

const REQUESTS = `${OURS}/access-requests`;
const labels = { approve: "Approve", deny: "Deny", cancel: "Withdraw" };

const Wish = ({ request }: { request: WireRequest }): ReactNode => (
  <>
    <p className="row">
      {request.privileges.map((one) => (
        <Pill key={one}>{spaced(one)}</Pill>
      ))}{" "}
      on <ObjectLink kind={request.securable_type} name={request.full_name} tab="access" />
    </p>
    {request.comment && <p className="muted">{request.comment}</p>}
  </>
);

function AnswerDialog({ verb, request, onClose }: Answer & { onClose: () => void }): ReactNode {
  const [expires_at, setExpiresAt] = useState<number>();
  const approves = verb === "approve";
  const changes = [{ principal: request.principal_id, add: request.privileges, expires_at }];
  return (
    <Dialog
      wide={approves}
      danger={!approves}
      title={`${labels[verb]} the request for ${request.principal}`}
      verb={labels[verb]}
      onClose={onClose}
      submit={(field) =>
        send("POST", `${REQUESTS}/${request.id}/${verb}`, { expires_at, comment: field("comment") || undefined })
      }
    >
      <div>
        <Wish request={request} />
      </div>
      {approves && <ExpirySelect onChange={setExpiresAt} />}
      <Textarea name="comment" label="Comment" maxLength={1000} />
      {approves && <Preview on={{ kind: request.securable_type, name: request.full_name }} proposal={{ changes }} />}
    </Dialog>
  );
}

export default function Requests(): ReactNode {
  const me = useSession();
  const [{ state = "pending" }, setParams] = useParams();
  const [answer, setAnswer] = useState<Answer>();
  const query = usePages<WireRequest>(
    withParams(REQUESTS, { state: state === "all" ? "" : state, max_results: 200 }),
    "requests",
  );
  const verbsFor = (request: WireRequest): Answer["verb"][] => {
    if (request.can_approve) return ["deny", "approve"];
    return request.state === "pending" && request.requested_by === me.name ? ["cancel"] : [];
  };
  const columns: TableColumn<WireRequest>[] = [
    {
      title: "For",
      cell: (one) => (
        <>
          {one.principal}
          <p className="muted">
            <Time at={one.created_at} />
            {one.requested_by !== one.principal && `, by ${one.requested_by}`}
          </p>
        </>
      ),
    },
    { title: "Request", cell: (request) => <Wish request={request} /> },
    {
      title: "State",
      cell: ({ state, decided_by, decision_comment, expires_at }) => (
        <>
          <State state={state} />
          {decided_by && (
            <p className="muted">
              by {decided_by}
              {expires_at && (
                <>
                  , until <Time at={expires_at} />
                </>
              )}
              {decision_comment && `: ${decision_comment}`}
            </p>
          )}
        </>
      ),
    },
    actionsColumn(
      (request) => (
        <div className="row end">
          {verbsFor(request).map((verb) => (
            <Button
              key={verb}
              size="compact-xs"
              variant={verb === "approve" ? "filled" : "default"}
              onClick={() => setAnswer({ verb, request })}
            >
              {labels[verb]}
            </Button>
          ))}
        </div>
      ),
      170,
    ),
  ];
  const states = ["pending", "approved", "denied", "all"].map((value) => ({ value, label: sentenceCase(value) }));
  return (
    <Page
      title="Requests"
      about="Your own, and those for objects that you manage."
      actions={
        <SegmentedControl
          aria-label="State"
          data={states}
          value={state}
          onChange={(value) => setParams({ state: value })}
        />
      }
    >
      <Loaded query={query}>
        {(rows) => (
          <DataTable
            wraps
            label="Requests"
            columns={columns}
            rows={rows}
            empty={state === "pending" ? "No request is waiting." : "No requests."}
          />
        )}
      </Loaded>
      <More query={query} />
      {answer && <AnswerDialog {...answer} onClose={() => setAnswer(undefined)} />}
    </Page>
  );
}
