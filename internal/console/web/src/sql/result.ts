// Results travel as TabSeparatedWithNamesAndTypes, so every value is the server's own text, and no number loses a digit.

export type Value = string | null;
export type Kind = "number" | "time" | "nested" | "text";

export interface Column {
  name: string;
  type: string;
  kind: Kind;
}

export interface Table {
  columns: Column[];
  rows: Value[][];
  /** The row of WITH TOTALS. */
  totals?: Value[];
}

function kindOf(type: string): Kind {
  const inner = type.replace(/^((LowCardinality|Nullable)\(|SimpleAggregateFunction\(\w+, )+/, "");
  if (/^(U?Int\d|Float|BFloat|Decimal)/.test(inner)) return "number";
  if (inner.startsWith("Date")) return "time";
  return /^(Array|Map|Tuple|Nested)\(/.test(inner) ? "nested" : "text";
}

const escapes: Record<string, string> = { b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", 0: "\0" };
const unescape = (field: string): string => field.replace(/\\([^])/g, (_, letter: string) => escapes[letter] ?? letter);

/** Builds a table from its lines. */
export class TableReader {
  readonly table: Table = { columns: [], rows: [] };
  private names: string[] | undefined;
  private totalsFollow = false;

  add(line: string): void {
    const [fields, { columns, rows }] = [line.split("\t"), this.table];
    if (!this.names) {
      this.names = fields.map(unescape);
    } else if (columns.length === 0) {
      columns.push(...fields.map(unescape).map((type, i) => ({ name: this.names![i] ?? "", type, kind: kindOf(type) })));
    } else if (line === "" && (columns.length > 1 || columns[0]!.kind !== "text")) {
      this.totalsFollow = true;
    } else {
      // A nested value is a literal, whose escapes are its own.
      const row = fields.map((field, i) => (field === "\\N" ? null : columns[i]?.kind === "nested" ? field : unescape(field)));
      if (this.totalsFollow) this.table.totals ??= row;
      else rows.push(row);
    }
  }
}

/** Puts ' before text that a spreadsheet would run as a formula. */
export function inert(text: string): string {
  return /^([\t\r\n]|\s*[=+\-@])/.test(text) ? `'${text}` : text;
}

export function toCSV({ columns, rows }: Table): string[] {
  const quoted = (text: string): string => `"${inert(text).replaceAll('"', '""')}"`;
  const field = (value: Value, i: number): string => (value === null ? "" : columns[i]?.kind === "number" ? value : quoted(value));
  return [columns.map(({ name }) => quoted(name)), ...rows.map((row) => row.map(field))].map((fields) => `${fields.join(",")}\n`);
}

/** Orders a column's values, with NULL last. Integers are compared exactly. */
export function compare(kind: Kind, a: Value, b: Value): number {
  if (a === null || b === null) return Number(a === null) - Number(b === null);
  if (kind !== "number") return a < b ? -1 : Number(a > b);
  const [x, y] = [toNumber(a), toNumber(b)];
  if (Number.isNaN(x) || Number.isNaN(y)) return Number(Number.isNaN(x)) - Number(Number.isNaN(y));
  return x !== y ? x - y : /^-?\d+$/.test(a) && /^-?\d+$/.test(b) ? Number(BigInt(a) - BigInt(b)) : 0;
}

const toNumber = (text: string): number => Number(text.replace("inf", "Infinity"));
