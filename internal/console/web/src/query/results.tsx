import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { type Answer, messageOf, read, send, type ServerError } from "../client";
import { useStored } from "../hooks";
import { Icon } from "../icons";
import { toCSV } from "../sql/result";
import { stored } from "../storage";
import { bytes, counted, duration } from "../units";
import { Dialog, Problem } from "../widgets";
import { Chart, canChart } from "./chart";
import { Grid } from "./grid";
import type { Session } from "./session";

/** How a statement ended: it has an answer or an error. */
export interface Outcome {
  sql: string;
  database: string;
  started: number;
  seconds: number;
  step?: string;
  answer?: Answer;
  error?: ServerError;
}

const wantsChart = stored("session", "chart", false);

function summary({ answer, error, seconds, step }: Outcome): string {
  const { table, truncated, counts } = answer ?? {};
  const rows = table && `${truncated ? "The first " : ""}${counted(table.rows.length, "row")}`;
  // The counts are as of the reply's first bytes.
  const work = !truncated && !!counts?.readRows && `read ${counted(counts.readRows, "row")}, ${bytes(counts.readBytes)}`;
  return [step, rows || (truncated && "The first lines"), `${error ? "Stopped after " : ""}${duration(seconds)}`, work]
    .filter(Boolean)
    .join(" · ");
}

const downloads = [
  { title: "CSV", extension: "csv", about: "For spreadsheets. Text that would run as a formula gets a ' before it." },
  { title: "JSON lines", extension: "ndjson", format: "JSONEachRow", about: "An object for each row." },
  { title: "Parquet", extension: "parquet", format: "Parquet", about: "Compact, and keeps the types." },
];

function Download({ outcome, session, onClose }: { outcome: Outcome; session: Session; onClose: () => void }): JSX.Element {
  const [error, setError] = useState("");
  const [busy, setBusy] = useState(false);
  const [leaving] = useState(() => new AbortController());
  useEffect(() => () => leaving.abort(), []);
  const again = (format: Record<string, string>): Promise<Response> => {
    const parameters = { ...session.parameters(), database: outcome.database, wait_end_of_query: "1", ...format };
    return send(outcome.sql, { parameters, method: "GET", signal: leaving.signal });
  };
  const contents = async (format?: string): Promise<Blob> => {
    if (format) return (await again({ default_format: format })).blob();
    const { table } = outcome.answer!.truncated ? await read(await again({})) : outcome.answer!;
    return new Blob(toCSV(table!));
  };
  const save = async ({ extension, format }: (typeof downloads)[number]): Promise<void> => {
    setBusy(true);
    try {
      const href = URL.createObjectURL(await contents(format));
      Object.assign(document.createElement("a"), { href, download: `result.${extension}` }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
      onClose();
    } catch (cause) {
      setError(messageOf(cause));
    }
    setBusy(false);
  };
  return (
    <Dialog title="Download the whole result" onClose={onClose}>
      <div class="choices">
        {downloads.map((choice) => (
          <button disabled={busy} onClick={() => save(choice)}>
            <strong>{choice.title}</strong>
            <span class="note">{choice.about}</span>
          </button>
        ))}
      </div>
      <p class="note">{busy ? "Fetching…" : "The query may be run again, read-only."}</p>
      <Problem text={error} />
    </Dialog>
  );
}

function Failure({ error }: { error: ServerError }): JSX.Element {
  if (error.codeName === "QUERY_WAS_CANCELLED") return <p class="done">Cancelled.</p>;
  return (
    <div class="problem" role="alert">
      {error.codeName && <strong>{`${error.codeName} (${error.code})`}</strong>}
      <pre>{error.message}</pre>
    </div>
  );
}

function Done({ answer: { counts, commit } }: { answer: Answer }): JSX.Element {
  return (
    <p class="done">
      <Icon name="check" />
      {counts.writtenRows > 0 ? `Wrote ${counted(counts.writtenRows, "row")}` : "Done"}
      {commit ? `, as commit ${commit}.` : "."}
    </p>
  );
}

export function Results({ outcome, session }: { outcome: Outcome; session: Session }): JSX.Element {
  const { answer, error } = outcome;
  const table = answer?.table;
  const [chartWanted, setChartWanted] = useStored(wantsChart);
  const [downloading, setDownloading] = useState(false);
  const chartable = !!table && canChart(table);
  const charted = chartWanted && chartable;
  return (
    <>
      <div class="toolbar">
        {table && (
          <div class="switch" role="group" aria-label="Show as">
            <button aria-pressed={!charted} onClick={() => setChartWanted(false)}>
              <Icon name="table" />
              Table
            </button>
            <button
              aria-pressed={charted}
              disabled={!chartable}
              title={chartable ? undefined : "A chart needs rows, and numbers after the first column"}
              onClick={() => setChartWanted(true)}
            >
              <Icon name="chart" />
              Chart
            </button>
          </div>
        )}
        <span class="note" role="status">
          {summary(outcome)}
        </span>
        {table && (
          <button class="quiet" onClick={() => setDownloading(true)}>
            <Icon name="download" />
            Download
          </button>
        )}
      </div>
      {error && <Failure error={error} />}
      {table && (charted ? <Chart table={table} /> : <Grid table={table} />)}
      {answer?.text !== undefined && (
        <pre class="raw" tabIndex={0}>
          {answer.text}
        </pre>
      )}
      {answer && !table && answer.text === undefined && <Done answer={answer} />}
      {downloading && <Download outcome={outcome} session={session} onClose={() => setDownloading(false)} />}
    </>
  );
}
