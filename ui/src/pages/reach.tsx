import { useQuery } from "@tanstack/react-query";
import { Check } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { WireReached } from "../../../lib/api/review/present-access.ts";
import { Grants } from "../access/grants.tsx";
import { LevelPill } from "../access/level.tsx";
import { OURS, withParams } from "../api/client.ts";
import { usePages } from "../api/hooks.ts";
import { allowedActionsQuery, isKind, METASTORE } from "../api/objects.ts";
import { CsvButton } from "../parts/csv-button.tsx";
import { DataTable, type TableColumn } from "../parts/data-table.tsx";
import { Muted, Time } from "../parts/format.tsx";
import { Page, Section } from "../parts/layout.tsx";
import { Named } from "../parts/names.tsx";
import { PrincipalPicker } from "../parts/principal-picker.tsx";
import { Loaded, More } from "../parts/states.tsx";
import { useSession } from "../session/session.ts";
import { pageUrl, useParams } from "../shell/location.ts";

const tick = (isSo: boolean): ReactNode => isSo && <Check size={15} aria-label="Yes" />;

export default function Reach(): ReactNode {
  const me = useSession();
  const [params, setParams] = useParams();
  const principal = params.principal ?? me.name;
  const path = withParams(`${OURS}/access/objects`, { principal: params.principal });
  const query = usePages<WireReached>(withParams(path, { max_results: 1000 }), "objects");
  const onMetastore = useQuery(allowedActionsQuery(METASTORE));
  const columns: TableColumn<WireReached>[] = [
    {
      title: "Object",
      width: "32%",
      cell: ({ securable_type: kind, full_name: name }) => (
        <Named kind={kind}>
          {isKind(kind) ? (
            <Link href={withParams(pageUrl(kind, name, "access"), { principal })}>{name}</Link>
          ) : (
            name || kind
          )}
        </Named>
      ),
    },
    { title: "Read", width: 100, cell: ({ read }) => read !== "none" && <LevelPill level={read} /> },
    { title: "Write", width: 70, cell: ({ write }) => tick(write) },
    { title: "Manage", width: 80, cell: ({ grant }) => tick(grant) },
    {
      title: "Because",
      minor: true,
      cell: ({ because, expires_at }) => (
        <Muted>
          {because}
          {expires_at && (
            <>
              , until <Time at={expires_at} />
            </>
          )}
        </Muted>
      ),
    },
  ];
  return (
    <Page title="Access" about="Everything that one principal can read, write or manage.">
      <Section
        title={`What ${principal} can reach`}
        actions={
          <>
            {me.oversees && (
              <PrincipalPicker
                hideLabel
                label="Principal"
                value={principal}
                onChange={(name) => setParams({ principal: name })}
              />
            )}
            <CsvButton path={path} name="access.csv" />
          </>
        }
      >
        <Loaded query={query}>
          {(rows) => <DataTable label="Objects" columns={columns} rows={rows} empty="Nothing." />}
        </Loaded>
        <More query={query} />
      </Section>
      <Loaded query={onMetastore}>{({ actions }) => <Grants on={METASTORE} can={new Set(actions)} />}</Loaded>
    </Page>
  );
}
