import type { Table, Value } from "../sql/result";

/** Which columns a chart draws, by position. With a split, each of its values is a series of the one measure. */
export interface Choice {
  x: number;
  measures: number[];
  split?: number;
}

export interface Plot {
  axis: "time" | "number" | "category";
  labels: string[];
  /** Seconds for times, and positions for categories. */
  xs: number[];
  series: { name: string; values: (number | null)[] }[];
  /** What the reader should know about the drawing. */
  notes: string[];
}

export const mostSeries = 8;

export const measuresOf = ({ columns }: Table, x: number): number[] =>
  [...columns.keys()].filter((i) => i !== x && columns[i]!.kind === "number");

/** The first column is the axis and the numbers are drawn. Text beside a lone number splits it. */
export function guess(table: Table, x = 0): Choice {
  const measures = measuresOf(table, x).slice(0, mostSeries);
  const split = table.columns.findIndex(({ kind }, i) => i !== x && kind === "text");
  return { x, measures, split: measures.length === 1 && split >= 0 ? split : undefined };
}

function finite(value: Value | undefined): number | null {
  return value && Number.isFinite(Number(value)) ? Number(value) : null;
}

/** Reads a time as UTC, in which it is also drawn, so that the axis shows the server's clock. */
const seconds = (text: string): number => Date.parse(`${text.length <= 10 ? `${text}T00:00:00` : text.replace(" ", "T")}Z`) / 1000;

export function plot(table: Table, { x, measures, split }: Choice): Plot {
  const { kind } = table.columns[x]!;
  const axis = kind === "time" || kind === "number" ? kind : "category";
  const position = axis === "time" ? seconds : Number;
  let labels = [...new Set(table.rows.map((row) => row[x] ?? "NULL"))];
  if (axis !== "category") labels = labels.filter((label) => Number.isFinite(position(label))).sort((a, b) => position(a) - position(b));
  const slots = new Map(labels.map((label, i) => [label, i]));
  const [series, notes] = [new Map<string | number, Plot["series"][number]>(), new Set<string>()];
  for (const row of table.rows) {
    const slot = slots.get(row[x] ?? "NULL");
    for (const measure of slot === undefined ? [] : split === undefined ? measures : measures.slice(0, 1)) {
      const name = split === undefined ? table.columns[measure]!.name : (row[split] ?? "NULL");
      const key = split === undefined ? measure : name;
      if (!series.has(key) && series.size < mostSeries) series.set(key, { name, values: labels.map(() => null) });
      const [values, value] = [series.get(key)?.values, finite(row[measure])];
      if (!values) notes.add(`Only the first ${mostSeries} series are drawn.`);
      if (!values || value === null) continue;
      if (values[slot!] !== null) notes.add("Rows at the same place are added up.");
      values[slot!] = (values[slot!] ?? 0) + value;
    }
  }
  const xs = labels.map((label, i) => (axis === "category" ? i : position(label)));
  return { axis, labels, xs, series: [...series.values()], notes: [...notes] };
}
