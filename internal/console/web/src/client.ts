// The console's side of the HTTP interface. It sends no setting, since a read-only user may change none.
import { type Table, TableReader } from "./sql/result";
import { quoteString } from "./sql/text";
import { stored } from "./storage";

export interface Login {
  user: string;
  password: string;
}

/** Kept for the life of the browser's tab. */
export const login = stored<Login | null>("session", "login", null);

export class ServerError extends Error {
  constructor(
    message: string,
    readonly code = 0,
    readonly codeName = "",
  ) {
    super(message);
  }

  get isAboutLogin(): boolean {
    return ["AUTHENTICATION_FAILED", "REQUIRED_PASSWORD"].includes(this.codeName);
  }
}

function readError(text: string): ServerError {
  const parts = /Code: (\d+)\. DB::Exception: ([^]*) \((\w+)\) \(version /.exec(text);
  return parts ? new ServerError(parts[2]!, Number(parts[1]), parts[3]) : new ServerError(text.slice(0, 500));
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** crypto.randomUUID is missing on pages that came over plain HTTP. */
export function newID(prefix: string): string {
  return prefix + [...crypto.getRandomValues(new Uint32Array(3))].map((word) => word.toString(36)).join("");
}

/** Starts the query_id of each statement that the console makes up itself. */
export const ownPrefix = "console-";

export interface Call {
  parameters?: Record<string, string>;
  signal?: AbortSignal;
  /** The server refuses to change anything for a GET. */
  method?: "GET" | "POST";
  as?: Login;
}

const tabular = "TabSeparatedWithNamesAndTypes";

function basic({ user, password }: Login): string {
  return `Basic ${btoa(String.fromCharCode(...new TextEncoder().encode(`${user}:${password}`)))}`;
}

export async function send(sql: string, { parameters, signal, method = "POST", as }: Call = {}): Promise<Response> {
  const who = as ?? login.get();
  const query = new URLSearchParams({ default_format: tabular, query_id: newID(ownPrefix), ...parameters });
  if (method === "GET") query.set("query", sql);
  const headers = { "X-Requested-With": "console", ...(who && { Authorization: basic(who) }) };
  const body = method === "POST" ? sql : null;
  const response = await fetch(`./?${query}`, { method, headers, body, signal, cache: "no-store" }).catch((error: unknown) => {
    throw signal?.aborted ? error : new ServerError("The server did not answer.");
  });
  if (response.ok) return response;
  const error = readError((await response.text()) || `The server answered ${response.status}.`);
  if (error.isAboutLogin && !as) dispatchEvent(new Event("refused"));
  throw error;
}

/** Yields a reply's lines, and throws an error that comes after some of them. */
async function* lines(response: Response): AsyncGenerator<string> {
  const tag = response.headers.get("X-ClickHouse-Exception-Tag") ?? "";
  const [opening, closing] = [`\r\n__exception__\r\n${tag}\r\n`, ` ${tag}\r\n__exception__\r\n`];
  const reader = response.body!.pipeThrough(new TextDecoderStream("utf-8", { ignoreBOM: true })).getReader();
  const cutShort = (): Promise<never> => Promise.reject(new ServerError("The result was cut short."));
  let rest = "";
  try {
    for (let chunk; !(chunk = await reader.read().catch(cutShort)).done;) {
      rest += chunk.value;
      const failure = tag ? rest.indexOf(opening) : -1;
      if (failure >= 0 && rest.endsWith(closing)) throw readError(rest.slice(failure));
      // The last lines wait, since they may be the start of an error.
      const end = failure >= 0 ? -1 : rest.slice(0, -opening.length).lastIndexOf("\n");
      if (end < 0) continue;
      yield* rest.slice(0, end).split("\n");
      rest = rest.slice(end + 1);
    }
  } finally {
    void reader.cancel().catch(() => {}); // hanging up ends the statement
  }
  if (rest !== "") yield* rest.replace(/\n$/, "").split("\n");
}

export interface Answer {
  /** A statement with no result has neither of these, and one with a FORMAT of its own has the text. */
  table?: Table;
  text?: string;
  truncated: boolean;
  commit: string | null;
  counts: { readRows: number; readBytes: number; writtenRows: number };
}

export interface Limits {
  rows: number;
  characters: number;
}

export async function read(response: Response, limits?: Limits): Promise<Answer> {
  const format = response.headers.get("X-ClickHouse-Format");
  const summary = JSON.parse(response.headers.get("X-ClickHouse-Summary") ?? "{}") as Record<string, string | undefined>;
  const count = (name: string): number => Number(summary[name] ?? 0);
  const [reader, text] = [new TableReader(), [] as string[]];
  let [characters, truncated] = [0, false];
  for await (const line of lines(response)) {
    truncated = !!limits && (reader.table.rows.length + text.length >= limits.rows || characters > limits.characters);
    if (truncated) break;
    characters += line.length;
    if (format === tabular) reader.add(line);
    else text.push(line);
  }
  return {
    table: format === tabular ? reader.table : undefined,
    text: format && format !== tabular ? text.join("\n") : undefined,
    truncated,
    commit: response.headers.get("X-Esker-Commit"),
    counts: { readRows: count("read_rows"), readBytes: count("read_bytes"), writtenRows: count("written_rows") },
  };
}

/** Runs a query of the console's own. Row describes its columns: numbers, strings or null. */
export async function select<Row>(sql: string, call?: Call): Promise<Row[]> {
  const { columns, rows } = (await read(await send(sql, call))).table ?? { columns: [], rows: [] };
  const entries = (row: (string | null)[]) =>
    columns.map(({ name, kind }, i) => [name, kind === "number" && row[i] !== null ? Number(row[i]) : row[i]]);
  return rows.map((row) => Object.fromEntries(entries(row)) as Row);
}

export const killStatement = (id: string): string => `KILL QUERY WHERE query_id = ${quoteString(id)}`;
