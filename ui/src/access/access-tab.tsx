// Who has access to one object, and why.

import { SegmentedControl } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { WireHolder } from "../../../lib/api/review/present-access.ts";
import { OURS, withParams } from "../api/client.ts";
import { useGet } from "../api/hooks.ts";
import { type ObjectRef, objectParams } from "../api/objects.ts";
import { CsvButton } from "../parts/csv-button.tsx";
import { DataTable, type TableColumn } from "../parts/data-table.tsx";
import { sentenceCase, Time } from "../parts/format.tsx";
import { Section } from "../parts/layout.tsx";
import { Named } from "../parts/names.tsx";
import { PrincipalPicker } from "../parts/principal-picker.tsx";
import { Loaded } from "../parts/states.tsx";
import { useSession } from "../session/session.ts";
import { pageUrl, useParams } from "../shell/location.ts";
import { Chain } from "./chain.tsx";
import { Grants } from "./grants.tsx";
import { LevelPill } from "./level.tsx";
import { explanationQuery, verbOf } from "./wire.ts";

interface Props {
  readonly on: ObjectRef;
  readonly can: ReadonlySet<string>;
  readonly isView?: boolean;
}

function actionsOn({ on: { kind }, isView }: Props): string[] {
  if (isView || kind === "function" || kind === "model") return ["read", "grant"];
  if (["table", "volume", "external_location"].includes(kind)) return ["read", "write", "grant"];
  return ["get", "grant"];
}

/** One who reads it only through a view has their reasons on the view's page. */
function Because({
  holder: { principal, via, because, expires_at },
  on,
}: {
  holder: WireHolder;
  on: ObjectRef;
}): ReactNode {
  const view = via?.includes(".") ? (
    <Link href={withParams(pageUrl("table", via, "access"), { principal })} title={via}>
      {via.split(".").at(-1)}
    </Link>
  ) : (
    via
  );
  return (
    <p className="muted">
      {view ? <>only through {view}</> : because?.replace(new RegExp(` (on|of) ${on.kind} \\S+`), "")}
      {expires_at && (
        <>
          , until <Time at={expires_at} />
        </>
      )}
    </p>
  );
}

interface HoldersProps {
  readonly on: ObjectRef;
  readonly path: string;
  readonly selected: string;
  readonly select: (name: string) => void;
}

function Holders({ on, path, selected, select }: HoldersProps): ReactNode {
  const query = useGet<{ principals: WireHolder[] }>(path);
  const columns: TableColumn<WireHolder>[] = [
    {
      title: "Principal",
      cell: ({ principal, principal_type: type, display_name }) => (
        <button
          type="button"
          className="link"
          title={principal}
          aria-pressed={principal === selected}
          onClick={() => select(principal)}
        >
          <Named kind={type}>{(type === "service_principal" && display_name) || principal}</Named>
        </button>
      ),
    },
    { title: "Access", cell: (holder) => <LevelPill level={holder.access} limits={holder} /> },
    { title: "Because", minor: true, cell: (holder) => <Because holder={holder} on={on} /> },
  ];
  return (
    <Loaded query={query}>
      {({ principals }) => (
        <DataTable
          label="Who has access"
          columns={columns}
          rows={principals}
          empty="Nobody."
          isSelected={({ principal }) => principal === selected}
        />
      )}
    </Loaded>
  );
}

export function AccessTab(props: Props): ReactNode {
  const { on, can } = props;
  const me = useSession();
  const [params, setParams] = useParams();
  const actions = actionsOn(props);
  const reviews = me.oversees || can.has("readGrants");
  const action = params.action ?? actions[0] ?? "";
  const principal = (reviews && params.principal) || me.name;
  const explanation = useQuery(explanationQuery(on, action, principal === me.name ? undefined : principal));
  const holders = withParams(`${OURS}/access/principals`, { ...objectParams(on), action });
  const select = (name: string): void => setParams({ principal: name });
  const actionSwitch = (
    <SegmentedControl
      aria-label="Action"
      data={actions.map((value) => ({ value, label: sentenceCase(verbOf(value)) }))}
      value={action}
      onChange={(value) => setParams({ action: value })}
    />
  );
  return (
    <>
      <div className={reviews ? "split" : "narrow"}>
        {reviews && (
          <Section
            title={`Who can ${verbOf(action)}`}
            actions={
              <>
                {actionSwitch}
                <CsvButton path={holders} name={`${on.name}-access.csv`} />
              </>
            }
          >
            <Holders on={on} path={holders} selected={principal} select={select} />
          </Section>
        )}
        <Section
          title={reviews ? "Why" : "Your access"}
          actions={
            reviews ? (
              <PrincipalPicker hideLabel label="Check access" value={principal} onChange={select} />
            ) : (
              actionSwitch
            )
          }
        >
          <Loaded query={explanation}>{(found) => <Chain explanation={found} />}</Loaded>
        </Section>
      </div>
      <Grants on={on} can={can} />
    </>
  );
}
