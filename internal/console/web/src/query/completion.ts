import type { Completion, CompletionContext, CompletionResult } from "@codemirror/autocomplete";
import { syntaxTree } from "@codemirror/language";
import { keywords, quoteName, quotePath, quoteTable, statementAt, tokens, unquote } from "../sql/text";
import type { Schema, SchemaTable } from "./schema";

/** The tables that a statement names, each with the words that can stand before its columns. */
function tablesIn(words: string[], schema: Schema, database: string): Map<SchemaTable, string[]> {
  const named = new Map<SchemaTable, string[]>();
  for (const table of schema.tables) {
    for (let i = words.indexOf(table.name); i >= 0; i = words.indexOf(table.name, i + 1)) {
      if ((words[i - 1] === "." ? words[i - 2] : database) !== table.database) continue;
      const alias = words[i + 1]?.toUpperCase() === "AS" ? words[i + 2] : words[i + 1];
      named.set(table, [...(named.get(table) ?? []), table.name, ...(alias ? [alias] : [])]);
    }
  }
  return named;
}

export function complete(context: CompletionContext, schema: Schema, database: string): CompletionResult | null {
  const typed = context.matchBefore(/[A-Za-z_][\w.]*/) ?? (context.explicit ? { from: context.pos, text: "" } : null);
  if (!typed || /String|Comment|QuotedIdentifier|Number/.test(syntaxTree(context.state).resolveInner(context.pos, -1).name)) return null;
  const statement = statementAt(context.state.doc.toString(), context.pos) ?? { from: 0, text: "" };
  const all = [...tokens(statement.text)];
  const before = all.findLast((token) => statement.from + token.to <= typed.from)?.text ?? "";
  if (/^as$/i.test(before) && !context.explicit) return null; // a new name is being made up

  const wantsTable = /^(from|join|into|table|describe|update)$/i.test(before);
  const options: Completion[] = schema.tables.map((table) => ({
    label: table.database === database && !typed.text.includes(".") ? quoteName(table.name) : quoteTable(table.database, table.name),
    type: "class",
    boost: (wantsTable ? 50 : -40) - (table.database === "system" ? 20 : 0),
  }));
  const words = all.map(({ text }) => unquote(text));
  for (const [table, qualifiers] of wantsTable ? [] : tablesIn(words, schema, database)) {
    const qualifier = qualifiers.find((name) => typed.text.startsWith(`${name}.`));
    for (const prefix of qualifier ? ["", `${qualifier}.`] : [""]) {
      options.push(
        ...table.columns.map(({ name, type }) => ({ label: prefix + quotePath(name), detail: type, type: "property", boost: 50 })),
      );
    }
  }
  if (!typed.text.includes(".")) {
    // A keyword in the other case would rank under every function that starts alike.
    const isLower = /^[a-z]/.test(typed.text);
    options.push(...keywords.map((word) => ({ label: isLower ? word.toLowerCase() : word, type: "keyword", boost: 10 })));
    for (const { name, syntax, description } of schema.functions) {
      options.push({ label: name, detail: syntax.slice(name.length), info: description || undefined, type: "function" });
    }
  }
  return { from: typed.from, options };
}
