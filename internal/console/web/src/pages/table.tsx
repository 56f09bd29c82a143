import type { JSX } from "preact";
import { useLive } from "../hooks";
import { link, runInEditor } from "../routes";
import { quoteString, quoteTable } from "../sql/text";
import { bytes, count, percent } from "../units";
import { Badge, field, Figures, List, Page, Problem, Share } from "../widgets";
import { type Storage, storageColumns } from "./tables";

interface About {
  engine: string;
  comment: string;
  total_rows: number | null;
}

interface Part {
  name: string;
  partition: string;
  disk_name: string;
  rows: number;
  deleted_rows: number;
  bytes_on_disk: number;
  commit: number;
}

interface ColumnRow {
  name: string;
  type: string;
  roles: string;
  data_compressed_bytes: number;
  data_uncompressed_bytes: number;
}

const mostParts = 500;

export function TableDetail({ database, name }: { database: string; name: string }): JSX.Element {
  const [where, table] = [`WHERE database = ${quoteString(database)} AND table = ${quoteString(name)}`, quoteTable(database, name)];
  const about = useLive<About>(`SELECT engine, comment, total_rows FROM system.tables ${where}`);
  const definition = useLive<{ statement: string }>(`SHOW CREATE TABLE ${table}`, 30);
  const storage = useLive<Storage>(`SELECT ${storageColumns} FROM system.parts ${where}`).rows?.[0];
  const parts = useLive<Part>(`SELECT name, partition, disk_name, rows, deleted_rows, bytes_on_disk, commit FROM system.parts ${where}
    ORDER BY partition DESC, commit DESC LIMIT ${mostParts}`);
  // Sizes come from the footer of every part, so they are asked for seldom.
  const columns = useLive<ColumnRow>(
    `SELECT name, type, data_compressed_bytes, data_uncompressed_bytes, concat(if(is_in_unique_key, 'unique key,', ''),
      if(is_in_sorting_key, 'sort key,', ''), if(is_in_partition_key, 'partition key,', ''), if(is_dynamic, 'dynamic,', '')) AS roles
    FROM system.columns ${where} ORDER BY position`,
    60,
  );
  const facts = about.rows?.[0];
  const actions = (
    <>
      <a href={link("commits", database, name)}>Its commits</a>
      <button class="primary" onClick={() => runInEditor(`SELECT * FROM ${table} LIMIT 100`)}>
        Show rows
      </button>
    </>
  );
  return (
    <Page title={`${database}.${name}`} about={[facts?.engine, facts?.comment].filter(Boolean).join(" · ")} actions={actions}>
      <Problem text={about.error ?? definition.error} />
      {storage && facts?.total_rows != null && (
        <Figures
          of={{
            Rows: count(facts.total_rows),
            Parts: count(storage.parts),
            Deleted: percent(storage.deleted / (storage.stored || 1)),
            Hot: bytes(storage.hot),
            Cold: bytes(storage.cold),
          }}
        />
      )}
      <List<Part>
        title={storage && storage.parts > mostParts ? `The first ${mostParts} parts` : "Parts"}
        live={parts}
        fields={[
          field("Part", (part) => part.name, "code"),
          field("Partition", (part) => part.partition),
          field("Tier", (part) => <Badge text={part.disk_name} />),
          field("Rows", (part) => count(part.rows), "number"),
          field("Deleted", (part) => <Share of={part.deleted_rows / (part.rows || 1)} />, "number"),
          field("Size", (part) => bytes(part.bytes_on_disk), "number"),
          field("Commit", (part) => part.commit, "number"),
        ]}
      />
      <List<ColumnRow>
        title="Columns"
        live={columns}
        fields={[
          field("Column", (column) => column.name, "code"),
          field("Type", (column) => column.type, "code"),
          field("Role", (column) => column.roles.match(/[^,]+/g)?.map((role) => <Badge text={role} />)),
          field("Stored", (column) => bytes(column.data_compressed_bytes), "number"),
          field("Uncompressed", (column) => bytes(column.data_uncompressed_bytes), "number"),
        ]}
      />
      {definition.rows && (
        <section class="card">
          <h2>Definition</h2>
          <pre>{definition.rows[0]?.statement}</pre>
        </section>
      )}
    </Page>
  );
}
