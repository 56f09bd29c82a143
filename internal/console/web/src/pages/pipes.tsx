import type { JSX } from "preact";
import { useLive } from "../hooks";
import { link } from "../routes";
import { quoteTable } from "../sql/text";
import { count, duration, total } from "../units";
import { Action, Badge, field, Figures, List, Page } from "../widgets";
import { TableLink } from "./tables";

interface Listener {
  database: string;
  name: string;
  state: string;
  lag_seconds: number;
  last_error: string;
}

interface Pipe extends Listener {
  target_database: string;
  target_table: string;
  files_loaded: number;
  files_failed: number;
  files_pending: number;
  rows_loaded: number;
}

interface Trigger extends Listener {
  subject: string;
  runs: number;
  failures: number;
}

interface FailedFile {
  database: string;
  pipe: string;
  path: string;
  error: string;
}

const lag = (seconds: number): string => (seconds > 0 ? duration(seconds) : "none");

function Controls({ pipe }: { pipe: Pipe }): JSX.Element {
  const alter = `ALTER PIPE ${quoteTable(pipe.database, pipe.name)}`;
  return (
    <span class="actions">
      {pipe.files_failed > 0 && <Action sql={`${alter} RETRY`}>Retry</Action>}
      <Action key="switch" sql={`${alter} ${pipe.state === "paused" ? "RESUME" : "PAUSE"}`}>
        {pipe.state === "paused" ? "Resume" : "Pause"}
      </Action>
    </span>
  );
}

function FailedFiles({ known }: { known: number }): JSX.Element | null {
  // This reads whole ledgers, so it is asked again only when the count changes, or once in a while.
  const live = useLive<FailedFile>(
    `SELECT database, pipe, path, error FROM system.pipe_files WHERE state = 'failed' ORDER BY commit DESC LIMIT 100 -- of ${known}`,
    60,
  );
  return (
    <List<FailedFile>
      title={known > 100 ? "The last 100 failed files" : "Failed files"}
      live={live}
      fields={[
        field("Pipe", (file) => `${file.database}.${file.pipe}`),
        field("File", (file) => file.path, "code"),
        field("Cause", (file) => file.error, "long"),
      ]}
    />
  );
}

export function Pipes(): JSX.Element {
  const common = "database, name, state, lag_seconds, last_error";
  const pipes = useLive<Pipe>(`SELECT ${common}, target_database, target_table, files_loaded, files_failed, files_pending, rows_loaded
    FROM system.pipes ORDER BY database, name`);
  const triggers = useLive<Trigger>(`SELECT ${common}, subject, runs, failures FROM system.triggers ORDER BY database, name`);
  const rows = pipes.rows ?? [];
  const failed = total(rows, (pipe) => pipe.files_failed);
  return (
    <Page title="Pipes" about="Each file loads exactly once. Lag is how long the oldest pending one has waited.">
      <Figures
        of={{
          "Files loaded": count(total(rows, (pipe) => pipe.files_loaded)),
          Pending: count(total(rows, (pipe) => pipe.files_pending)),
          Failed: count(failed),
          "Longest lag": lag(Math.max(0, ...rows.map((pipe) => pipe.lag_seconds))),
        }}
      />
      <List<Pipe>
        title="All pipes"
        live={pipes}
        empty="There are none yet. Try CREATE PIPE p AS INSERT INTO t SELECT * FROM file('drop/*.csv')."
        identify={(pipe) => link(pipe.database, pipe.name)}
        fields={[
          field("Pipe", (pipe) => `${pipe.database}.${pipe.name}`),
          field("State", (pipe) => <Badge text={pipe.state} />),
          field("Into", (pipe) => <TableLink database={pipe.target_database} name={pipe.target_table} />),
          field("Lag", (pipe) => lag(pipe.lag_seconds), "number"),
          field("Pending", (pipe) => count(pipe.files_pending), "number"),
          field("Loaded", (pipe) => count(pipe.files_loaded), "number"),
          field("Failed", (pipe) => <span class={pipe.files_failed ? "alarm" : ""}>{count(pipe.files_failed)}</span>, "number"),
          field("Rows", (pipe) => count(pipe.rows_loaded), "number"),
          field("", (pipe) => <Controls pipe={pipe} />, "number"),
        ]}
      />
      {failed > 0 && <FailedFiles known={failed} />}
      <List<Trigger>
        title="Triggers"
        live={triggers}
        fields={[
          field("Trigger", (trigger) => `${trigger.database}.${trigger.name}`),
          field("State", (trigger) => <Badge text={trigger.state} />),
          field("Subject", (trigger) => trigger.subject, "code"),
          field("Lag", (trigger) => lag(trigger.lag_seconds), "number"),
          field("Runs", (trigger) => count(trigger.runs), "number"),
          field("Failures", (trigger) => count(trigger.failures), "number"),
        ]}
      />
      <List<Listener>
        title="Last errors"
        live={{ rows: [...rows, ...(triggers.rows ?? [])].filter((each) => each.last_error) }}
        fields={[field("Of", (each) => `${each.database}.${each.name}`), field("Error", (each) => each.last_error, "long")]}
      />
    </Page>
  );
}
