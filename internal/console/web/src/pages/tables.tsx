import type { JSX } from "preact";
import { useLive } from "../hooks";
import { link } from "../routes";
import { bytes, count, total } from "../units";
import { field, Figures, List, Page, Share, Tiers } from "../widgets";

export interface Storage {
  parts: number;
  stored: number;
  deleted: number;
  hot: number;
  cold: number;
}

export const storageColumns = `count() AS parts, sum(rows) AS stored, sum(deleted_rows) AS deleted,
  sumIf(bytes_on_disk, disk_name = 'hot') AS hot, sumIf(bytes_on_disk, disk_name = 'cold') AS cold`;

interface Row extends Storage {
  database: string;
  name: string;
  engine: string;
  /** It is null where a row policy hides it. */
  live: number | null;
}

export function TableLink({ database, name }: { database: string; name: string }): JSX.Element {
  return (
    <a href={link("tables", database, name)}>
      <span class="note">{database}.</span>
      {name}
    </a>
  );
}

export function Tables(): JSX.Element {
  const live = useLive<Row>(`SELECT t.database AS database, name, engine, total_rows AS live, parts, stored, deleted, hot, cold
    FROM system.tables AS t LEFT JOIN (SELECT database AS owner, table AS label, ${storageColumns} FROM system.parts GROUP BY database, table) AS p
    ON t.database = owner AND name = label WHERE has_own_data AND NOT is_temporary ORDER BY database, name`);
  const rows = live.rows ?? [];
  const largest = rows.reduce((most, { hot, cold }) => Math.max(most, hot + cold), 1);
  const sum = (key: keyof Storage | "live"): number => total(rows, (row) => row[key] ?? 0);
  return (
    <Page title="Tables" about="What is in the bucket. Deleted rows are marked at first, and leave when their part is merged.">
      <Figures of={{ Rows: count(sum("live")), Parts: count(sum("parts")), Hot: bytes(sum("hot")), Cold: bytes(sum("cold")) }} />
      <List<Row>
        title="All tables"
        live={live}
        empty="There are none yet. Make one with CREATE TABLE, or from a file with esker load."
        identify={(row) => link(row.database, row.name)}
        fields={[
          field("Table", (row) => <TableLink {...row} />),
          field("Engine", (row) => row.engine),
          field("Rows", (row) => (row.live === null ? "–" : count(row.live)), "number"),
          field("Parts", (row) => count(row.parts), "number"),
          field("Deleted", (row) => <Share of={row.deleted / (row.stored || 1)} />, "number"),
          field("Hot", (row) => (row.hot ? bytes(row.hot) : "–"), "number"),
          field("Cold", (row) => (row.cold ? bytes(row.cold) : "–"), "number"),
          field("Hot and cold", (row) => <Tiers {...row} scale={largest} />),
        ]}
      />
    </Page>
  );
}
