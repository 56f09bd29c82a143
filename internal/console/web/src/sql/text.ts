// Just enough of SQL's lexical rules to quote values and to cut a script into statements.

export interface Span {
  from: number;
  to: number;
}

export interface Token extends Span {
  text: string;
}

const lexeme = new RegExp(
  [
    /(?<blank>\s+|(?:--|\/\/|#[ !])[^\n]*)/,
    /'(?:[^'\\]|\\[^]?|'')*'?/,
    /`(?:[^`\\]|\\[^]?|``)*`?/,
    /"(?:[^"\\]|\\[^]?|"")*"?/,
    /(?<tag>\$\w*\$)[^]*?\k<tag>/,
    /\w[\w$]*/,
    /[^]/,
  ]
    .map((pattern) => pattern.source)
    .join("|"),
  "y",
);

/** Block comments nest. */
function commentEnd(text: string, from: number): number {
  let depth = 0;
  for (const mark of text.slice(from).matchAll(/\/\*|\*\//g)) {
    depth += mark[0] === "/*" ? 1 : -1;
    if (depth === 0) return from + mark.index + 2;
  }
  return text.length;
}

/** Yields the tokens from an offset on, without spaces and comments. */
export function* tokens(text: string, from = 0): Generator<Token> {
  while (from < text.length) {
    if (text.startsWith("/*", from)) {
      from = commentEnd(text, from);
      continue;
    }
    lexeme.lastIndex = from;
    const match = lexeme.exec(text)!;
    const to = from + match[0].length;
    if (!match.groups?.blank) yield { from, to, text: match[0] };
    from = to;
  }
}

/** As on the server, the data after INSERT … FORMAT name runs to the next empty line. */
function dataEnd(text: string, from: number): number {
  const start = /^[ \t]*(\r?\n)?/.exec(text.slice(from))![0].length + from;
  const gap = /\r?\n\r?\n/.exec(text.slice(start));
  return gap ? start + gap.index : text.length;
}

function statementFrom(script: string, first: Token): Token {
  let [to, previous, depth] = [first.to, "", 0];
  let mayHaveData = /^insert$/i.test(first.text);
  for (const token of tokens(script, first.from)) {
    if (token.text === ";") break;
    const word = token.text.toUpperCase();
    to = token.to;
    depth += Number(word === "(") - Number(word === ")");
    if (depth === 0 && (word === "SELECT" || word === "VALUES")) mayHaveData = false;
    if (mayHaveData && depth === 0 && previous === "FORMAT" && /^\w+$/.test(word) && !/^[ \t]*;/.test(script.slice(to))) {
      to = dataEnd(script, to);
      break;
    }
    previous = word;
  }
  return { from: first.from, to, text: script.slice(first.from, to) };
}

/** Cuts a script at its semicolons. Comments between statements belong to neither. */
export function split(script: string): Token[] {
  const statements: Token[] = [];
  for (let at = 0; ;) {
    const [first] = tokens(script, at);
    if (!first) return statements;
    if (first.text === ";") {
      at = first.to;
      continue;
    }
    const statement = statementFrom(script, first);
    statements.push(statement);
    at = statement.to;
  }
}

/** The statement that holds the cursor, or else the one before it, or else the first. */
export function statementAt(script: string, cursor: number): Token | undefined {
  const statements = split(script);
  return statements.findLast((statement) => statement.from <= cursor) ?? statements[0];
}

export function firstWords(statement: string, count: number): string[] {
  const words: string[] = [];
  for (const token of tokens(statement)) {
    if (words.push(token.text) === count) break;
  }
  return words;
}

export const keywords = `ADD ALL ALTER AND ANTI ANY ARRAY AS ASC ASOF BETWEEN BY CASE CAST CHECK CLONE COLUMN COMMENT CREATE CROSS DATABASE
  DATABASES DEFAULT DELETE DESC DESCRIBE DICTIONARY DISTINCT DROP ELSE END ENGINE EXCEPT EXCHANGE EXISTS EXPLAIN FALSE FINAL FORMAT FROM
  FULL FUNCTION GRANT GROUP HAVING IF ILIKE IN INDEX INNER INSERT INTERSECT INTERVAL INTO IS JOIN KEY KILL LEFT LIKE LIMIT MAINTAINED
  MATERIALIZED MODIFY NOT NULL OFFSET ON OPTIMIZE OR ORDER OUTER OVER PARTITION PIPE PIPES PREWHERE PRIMARY QUALIFY RENAME REPLACE RESTORE
  REVOKE RIGHT ROLLUP SELECT SEMI SET SETTINGS SHOW TABLE TABLES TEMPORARY THEN TO TOTALS TRIGGER TRUE TRUNCATE TTL UNDROP UNION UNIQUE
  UPDATE USE USING VALUES VIEW VOLUME WHEN WHERE WINDOW WITH`.split(/\s+/);

const reserved = new Set([...keywords.filter((word) => word !== "DEFAULT"), "INF", "NAN", "TOP"]);
const isBare = (name: string): boolean => /^[A-Za-z_]\w*$/.test(name) && !reserved.has(name.toUpperCase());

export const quoteString = (value: string): string => `'${value.replace(/[\\']/g, "\\$&")}'`;
export const quoteName = (name: string): string => (isBare(name) ? name : `\`${name.replace(/[\\`]/g, "\\$&")}\``);
export const quoteTable = (database: string, name: string): string => `${quoteName(database)}.${quoteName(name)}`;

/** Leaves a dynamic column such as request.path as it is typed. */
export const quotePath = (name: string): string => (name.split(".").every(isBare) ? name : quoteName(name));

export function unquote(token: string): string {
  return /^[`"']/.test(token) ? token.slice(1, -1).replace(new RegExp(`\\\\([^])|(${token[0]})\\2`, "g"), "$1$2") : token;
}

/** Errs towards yes, since such a statement is only left out of the history. */
export function mayHoldSecret(statement: string): boolean {
  return /\b(identified|password|secret|(s3|s3cluster|gcs|url)\b(?!\s*[,)]))|:\/\/[^/\s]*@/i.test(statement);
}
