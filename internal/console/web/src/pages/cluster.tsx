import type { JSX } from "preact";
import { killStatement, ownPrefix } from "../client";
import { useLive } from "../hooks";
import { quoteString } from "../sql/text";
import { bytes, count, duration, total } from "../units";
import { Action, Badge, field, Figures, List, Page, Share } from "../widgets";
import { TableLink } from "./tables";

interface Worker {
  name: string;
  cores: number;
  age: number;
  running_jobs: number;
  finished_jobs: number;
}

interface Process {
  query_id: string;
  user: string;
  query: string;
  elapsed: number;
  read_rows: number;
  memory_usage: number;
}

interface Job {
  id: string;
  kind: string;
  state: string;
  progress: number;
  worker: string;
  elapsed: number;
  error: string;
}

interface Merge {
  database: string;
  table: string;
  num_parts: number;
  size: number;
  progress: number;
  elapsed: number;
}

/** What the user may not see is unknown, not zero. */
const tally = <Row,>(rows: Row[] | undefined, measure: (row: Row) => number): string => (rows ? count(total(rows, measure)) : "–");

export function Cluster(): JSX.Element {
  const workers = useLive<Worker>(
    "SELECT name, cores, now() - started AS age, running_jobs, finished_jobs FROM system.workers ORDER BY name",
  );
  const processes = useLive<Process>(`SELECT query_id, user, query, elapsed, read_rows, memory_usage FROM system.processes
    WHERE NOT startsWith(query_id, '${ownPrefix}') ORDER BY elapsed DESC`);
  const jobs = useLive<Job>(`SELECT id, kind, state, progress, worker, elapsed, error FROM system.jobs
    ORDER BY state IN ('done', 'failed'), started DESC, toUInt64OrZero(id) DESC LIMIT 50`);
  const merges = useLive<Merge>(
    "SELECT database, table, num_parts, total_size_bytes_compressed AS size, progress, elapsed FROM system.merges",
  );
  const isLive = (job: Job): boolean => job.state === "queued" || job.state === "running";
  return (
    <Page title="Cluster" about="Workers keep no state. With none, the coordinator does their work itself.">
      <Figures
        of={{
          Workers: tally(workers.rows, () => 1),
          Cores: tally(workers.rows, (worker) => worker.cores),
          "Running statements": tally(processes.rows, () => 1),
          "Unfinished jobs": tally(jobs.rows, (job) => Number(isLive(job))),
        }}
      />
      <List<Worker>
        title="Workers"
        live={workers}
        empty="No worker has joined."
        fields={[
          field("Name", (worker) => worker.name),
          field("Cores", (worker) => worker.cores, "number"),
          field("Up for", (worker) => duration(worker.age), "number"),
          field("Running jobs", (worker) => count(worker.running_jobs), "number"),
          field("Finished jobs", (worker) => count(worker.finished_jobs), "number"),
        ]}
      />
      <List<Process>
        title="Running statements"
        live={processes}
        empty="Nothing is running on this coordinator."
        identify={(process) => process.query_id}
        fields={[
          field("Statement", (process) => <code>{process.query.slice(0, 400)}</code>, "long"),
          field("User", (process) => process.user),
          field("Time", (process) => duration(process.elapsed), "number"),
          field("Rows read", (process) => count(process.read_rows), "number"),
          field("Memory", (process) => bytes(process.memory_usage), "number"),
          field("", (process) => <Action sql={killStatement(process.query_id)}>Cancel</Action>, "number"),
        ]}
      />
      <List<Merge>
        title="Merges"
        live={merges}
        fields={[
          field("Table", (merge) => <TableLink database={merge.database} name={merge.table} />),
          field("Parts", (merge) => merge.num_parts, "number"),
          field("Size", (merge) => bytes(merge.size), "number"),
          field("Progress", (merge) => <Share of={merge.progress} />, "number"),
          field("Time", (merge) => duration(merge.elapsed), "number"),
        ]}
      />
      <List<Job>
        title="Jobs"
        live={jobs}
        empty="There has been no background job lately."
        identify={(job) => job.id}
        fields={[
          field("Job", (job) => job.id, "code"),
          field("Kind", (job) => job.kind),
          field("State", (job) => <Badge text={job.state} />),
          field("Worker", (job) => job.worker),
          field("Progress", (job) => <Share of={job.progress} />, "number"),
          field("Time", (job) => (job.state === "queued" ? "–" : duration(job.elapsed)), "number"),
          field("Error", (job) => job.error, "long"),
          field("", (job) => isLive(job) && <Action sql={`KILL JOB ${quoteString(job.id)}`}>Cancel</Action>, "number"),
        ]}
      />
    </Page>
  );
}
