import assert from "node:assert/strict";
import { test } from "node:test";
import { guess, plot } from "../src/query/series";
import { locate } from "../src/sql/mistake";
import { compare, type Table, TableReader, toCSV } from "../src/sql/result";
import { mayHoldSecret, quoteName, quoteString, split, tokens, unquote } from "../src/sql/text";

const texts = (script: string): string[] => split(script).map(({ text }) => text);

function tableOf(...lines: string[]): Table {
  const reader = new TableReader();
  for (const line of lines) reader.add(line);
  return reader.table;
}

test("a script is cut only at semicolons that end a statement", () => {
  assert.deepEqual(texts("-- a;\nSELECT ';\\';' /* ; /* ; */ ; */, `;`;; SELECT $x$;$x$ # ;"), [
    "SELECT ';\\';' /* ; /* ; */ ; */, `;`",
    "SELECT $x$;$x$",
  ]);
  assert.deepEqual(texts("INSERT INTO t FORMAT CSV\na;it's\n\nSELECT 1"), ["INSERT INTO t FORMAT CSV\na;it's", "SELECT 1"]);
  assert.deepEqual(texts("INSERT INTO t (format) SELECT format f; SELECT 1"), ["INSERT INTO t (format) SELECT format f", "SELECT 1"]);
});

test("any text is cut in order, and survives quoting", () => {
  const pieces = ["'", "`", '"', "\\", ";", "\n", " ", "--", "/*", "*/", "$a$", "(", "x", "😀", "INSERT FORMAT CSV"];
  let seed = 1;
  const below = (n: number): number => (seed = (seed * 48271) % 2147483647) % n;
  for (let round = 0; round < 5000; round++) {
    const text = Array.from({ length: below(12) }, () => pieces[below(pieces.length)]).join("");
    let end = 0;
    for (const statement of split(text)) {
      assert.ok(statement.from >= end && statement.to > statement.from && statement.to <= text.length, text);
      end = statement.to;
    }
    for (const quoted of [quoteString(text), quoteName(text)]) {
      assert.deepEqual(
        [...tokens(`${quoted} `)].map((token) => unquote(token.text)),
        [text],
      );
    }
  }
});

test("an error's place is found in characters, and never in a string", () => {
  const marked = (statement: string, message: string): string => {
    const { from, to } = locate(statement, message)!;
    return `${from}:${statement.slice(from, to)}`;
  };
  assert.equal(marked("SELECT\n'😀' 1 x", "Syntax error at line 2, column 5, near «1 x»"), "12:1");
  assert.equal(marked("SELECT 'a.b', a.b", "Unknown expression identifier `a.b`"), "14:a.b");
  assert.equal(marked("SELECT 1 FROM t", "Table default.t does not exist"), "14:t");
});

test("statements with secrets are recognized", () => {
  for (const sql of ["CREATE USER u IDENTIFIED BY 'x'", "SELECT * FROM s3 /**/ ('u', 'k', 's')", "SELECT 'nats://u:p@h'"])
    assert.ok(mayHoldSecret(sql), sql);
  assert.ok(!mayHoldSecret("SELECT url, count() FROM hits"));
});

test("values keep their text, and CSV holds no formula", () => {
  const table = tableOf(
    "=n\ts\ta",
    "Int64\tNullable(String)\tArray(String)",
    "-1\t=1+\\t\"\t['\\'']",
    "2\t\\N\t[]",
    "3\t\\\\N\t[]",
    "",
    "4\t\t[]",
  );
  assert.deepEqual(table.totals, ["4", "", "[]"]);
  assert.deepEqual(toCSV(table), [`"'=n","s","a"\n`, `-1,"'=1+\t""","['\\'']"\n`, `2,,"[]"\n`, `3,"\\N","[]"\n`]);
  const sorted = ["-inf", "9", "18446744073709551614", "18446744073709551615", "nan", null];
  assert.deepEqual(
    sorted.toReversed().sort((a, b) => compare("number", a, b)),
    sorted,
  );
});

test("a chart sorts its axis, splits by text, and says when it adds rows up", () => {
  const table = tableOf("d\tk\tn", "Date\tString\tUInt8", "1970-01-02\ta\t1", "1970-01-01\tb\t2", "1970-01-02\ta\t4");
  const { xs, series, notes } = plot(table, guess(table));
  assert.deepEqual(xs, [0, 86400]);
  assert.deepEqual(series, [
    { name: "a", values: [null, 5] },
    { name: "b", values: [2, null] },
  ]);
  assert.equal(notes.length, 1);
});
