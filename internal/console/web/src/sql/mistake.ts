import { type Span, type Token, tokens, unquote } from "./text";

/** Where in a statement an error lies, and the name that the server thinks was meant. */
export interface Mistake extends Span {
  meant?: string;
}

export const syntaxPlace = /at line (\d+), column (\d+)(?=, near|, at the end)/;

function atLine(statement: string, all: Token[], line: number, column: number): Span | undefined {
  const lines = statement.split("\n");
  const before = lines.slice(0, line - 1).reduce((length, text) => length + text.length + 1, 0);
  // The server counts code points.
  const offset = before + [...(lines[line - 1] ?? "")].slice(0, column - 1).join("").length;
  return all.find((token) => token.to > offset) ?? all.at(-1);
}

/** Finds a dotted name. The server may have put a database before it, so its tail will do. */
function atName(all: Token[], name: string): Span | undefined {
  for (const wanted of [name, name.slice(name.indexOf(".") + 1)]) {
    for (const [start, first] of all.entries()) {
      let spelled = "";
      for (let i = start; i < all.length && wanted.startsWith(spelled) && !all[i]!.text.startsWith("'"); i++) {
        spelled += unquote(all[i]!.text);
        if (spelled === wanted) return { from: first.from, to: all[i]!.to };
      }
    }
  }
  return undefined;
}

/** Reads the place out of an error's message, if it names one. */
export function locate(statement: string, message: string): Mistake | undefined {
  const all = [...tokens(statement)];
  const place = syntaxPlace.exec(message);
  const name =
    /(?:identifier|with name|[Tt]able|[Dd]atabase|function|setting|[Cc]olumn) (?:`([^`]+)`|'([^']+)'|([\w.]+)(?= does not exist))/.exec(
      message,
    );
  const span = place ? atLine(statement, all, Number(place[1]), Number(place[2])) : name && atName(all, name[1] ?? name[2] ?? name[3]!);
  return span ? { from: span.from, to: span.to, meant: /Maybe you meant: '([^']+)'/.exec(message)?.[1] } : undefined;
}
