import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { useLive } from "../hooks";
import { link, runInEditor } from "../routes";
import { quoteString, quoteTable } from "../sql/text";
import { count } from "../units";
import { Badge, field, List, Page } from "../widgets";
import { TableLink } from "./tables";

interface Commit {
  commit: number;
  time: string;
  operation: string;
  database: string;
  table: string;
  rows_added: number;
  rows_deleted: number;
}

const pageSize = 100;

function TimeTravel({ commit, database, table }: Commit): JSX.Element {
  const sql = `SELECT * FROM ${quoteTable(database, table)} LIMIT 100 SETTINGS as_of_commit = ${commit}`;
  return (
    <button class="quiet" title={sql} onClick={() => runInEditor(sql)}>
      Rows as of then
    </button>
  );
}

export function Commits({ database, table }: { database?: string; table?: string }): JSX.Element {
  const [skipped, setSkipped] = useState(0);
  const where = database && table ? `WHERE database = ${quoteString(database)} AND table = ${quoteString(table)}` : "";
  const live = useLive<Commit>(`SELECT commit, time, operation, database, table, rows_added, rows_deleted FROM system.commits ${where}
    ORDER BY commit DESC, database, table LIMIT ${pageSize} OFFSET ${skipped}`);
  const actions = (
    <>
      {where && <a href={link("commits")}>Of all tables</a>}
      <button disabled={skipped === 0} onClick={() => setSkipped(skipped - pageSize)}>
        Newer
      </button>
      <button disabled={live.rows?.length !== pageSize} onClick={() => setSkipped(skipped + pageSize)}>
        Older
      </button>
    </>
  );
  return (
    <Page
      title="Commits"
      about="A statement is one commit, with all its views. Any within the retention period can be read again."
      actions={actions}
    >
      <List<Commit>
        title={where ? `History of ${database}.${table}` : "History"}
        live={live}
        empty="Nothing has been committed."
        fields={[
          field("Commit", (row) => row.commit, "code"),
          field("Time", (row) => row.time.slice(0, 19), "code"),
          field("Operation", (row) => <Badge text={row.operation} />),
          field("Table", (row) => (row.table ? <TableLink database={row.database} name={row.table} /> : row.database)),
          field("Added", (row) => row.rows_added > 0 && `+${count(row.rows_added)}`, "number"),
          field("Deleted", (row) => row.rows_deleted > 0 && `−${count(row.rows_deleted)}`, "number"),
          field("", (row) => row.rows_added + row.rows_deleted > 0 && <TimeTravel {...row} />, "number"),
        ]}
      />
    </Page>
  );
}
