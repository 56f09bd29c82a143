import {
  acceptCompletion,
  autocompletion,
  closeBrackets,
  closeBracketsKeymap,
  closeCompletion,
  type CompletionSource,
  selectedCompletion,
} from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { SQLDialect } from "@codemirror/lang-sql";
import { bracketMatching, HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { type Diagnostic, setDiagnostics } from "@codemirror/lint";
import { highlightSelectionMatches, searchKeymap } from "@codemirror/search";
import { EditorState, Prec, RangeSet } from "@codemirror/state";
import { drawSelection, EditorView, GutterMarker, gutterLineClass, keymap, lineNumbers, placeholder, tooltips } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { locate, syntaxPlace } from "../sql/mistake";
import { keywords, quotePath, split, statementAt, type Token } from "../sql/text";
import { draft } from "./history";

export const modifier = /Mac|iP/.test(navigator.platform) ? "⌘" : "Ctrl";

const dialect = SQLDialect.define({
  keywords: keywords.join(" ").toLowerCase(),
  types:
    "int8 int16 int32 int64 int128 int256 uint8 uint16 uint32 uint64 uint128 uint256 float32 float64 decimal bool string fixedstring " +
    "date32 datetime datetime64 uuid ipv4 ipv6 enum8 enum16 nullable lowcardinality aggregatefunction simpleaggregatefunction",
  backslashEscapes: true,
  slashComments: true,
  doubleDollarQuotedStrings: true,
  identifierQuotes: '`"',
});

const colours = HighlightStyle.define([
  { tag: [tags.keyword, tags.null, tags.bool], class: "sql-keyword" },
  { tag: tags.typeName, class: "sql-type" },
  { tag: tags.string, class: "sql-string" },
  { tag: tags.special(tags.string), class: "sql-name" },
  { tag: tags.number, class: "sql-number" },
  { tag: tags.comment, class: "sql-comment" },
]);

class CurrentLine extends GutterMarker {
  override elementClass = "current-statement";
}

/** Marks the lines that Run would send. Past some size, cutting up the text at each key would be felt. */
const currentStatement = gutterLineClass.compute(["doc", "selection"], ({ doc, selection }) => {
  const statement = doc.length < 100_000 && selection.main.empty && statementAt(doc.toString(), selection.main.head);
  if (!statement) return RangeSet.empty;
  const [first, last] = [doc.lineAt(statement.from).number, doc.lineAt(statement.to).number];
  return RangeSet.of(Array.from({ length: last - first + 1 }, (_, i) => new CurrentLine().range(doc.line(first + i).from)));
});

/** Lets Enter start a new line when the word before it needs no completing. */
function dismissIfTyped(view: EditorView): boolean {
  const [label, { head }] = [selectedCompletion(view.state)?.label, view.state.selection.main];
  if (label && view.state.sliceDoc(Math.max(0, head - label.length), head) === label) closeCompletion(view);
  return false;
}

export interface EditorHandlers {
  run(statements: Token[]): void;
  /** Returns whether there was anything to cancel. */
  cancel(): boolean;
  complete: CompletionSource;
}

export class Editor {
  private readonly view: EditorView;

  constructor(parent: HTMLElement, handlers: EditorHandlers) {
    const running =
      (statements: () => Token[]) =>
      (view: EditorView): boolean => (closeCompletion(view), handlers.run(statements()), true);
    const escape = (view: EditorView): boolean => handlers.cancel() || (view.contentDOM.blur(), true);
    const extensions = [
      Prec.highest(
        keymap.of([
          { key: "Mod-Enter", run: running(() => this.current()), shift: running(() => this.all()) },
          { key: "Tab", run: acceptCompletion },
          { key: "Enter", run: dismissIfTyped },
        ]),
      ),
      keymap.of([...closeBracketsKeymap, ...searchKeymap, ...defaultKeymap, ...historyKeymap, { key: "Escape", run: escape }]),
      [lineNumbers(), currentStatement, history(), drawSelection(), bracketMatching(), closeBrackets(), highlightSelectionMatches()],
      [
        dialect.language,
        syntaxHighlighting(colours),
        autocompletion({ override: [handlers.complete] }),
        tooltips({ parent: document.body }),
      ],
      placeholder(`Write SQL here, and run it with ${modifier} Enter`),
      EditorState.allowMultipleSelections.of(true),
      EditorView.lineWrapping,
      EditorView.contentAttributes.of({ "aria-label": "SQL" }),
      EditorView.cspNonce.of(document.querySelector("script")?.nonce ?? ""),
      EditorView.updateListener.of(({ docChanged, state }) => docChanged && draft.set(state.doc.toString())),
    ];
    this.view = new EditorView({ parent, extensions, doc: draft.get(), selection: { anchor: draft.get().length } });
  }

  destroy(): void {
    this.view.destroy();
  }

  focus(): void {
    this.view.focus();
  }

  all(): Token[] {
    return this.between(0, this.view.state.doc.length);
  }

  /** The selected statements, or else the one at the cursor. */
  current(): Token[] {
    const { from, to, empty } = this.view.state.selection.main;
    const statement = empty && statementAt(this.view.state.doc.toString(), from);
    return statement ? [statement] : this.between(from, to);
  }

  private between(from: number, to: number): Token[] {
    return split(this.view.state.sliceDoc(from, to)).map((each) => ({ ...each, from: from + each.from, to: from + each.to }));
  }

  insert(text: string): void {
    this.view.dispatch(this.view.state.replaceSelection(text), { scrollIntoView: true });
    this.focus();
  }

  /** Adds a script after what is there, unless it is there already, and returns its statements. */
  append(script: string): Token[] {
    const text = this.view.state.doc.toString();
    const last = split(text).at(-1);
    const isOpen = last && !text.slice(last.to).includes(";");
    const gap = !text.trim() ? "" : `${isOpen ? (last.to === text.length ? ";" : "\n;") : ""}\n\n`;
    const insert = script.trimEnd().endsWith(";") ? script.trimEnd() : `${script};`;
    const known = `\n${text}`.indexOf(`\n${insert}`);
    const from = known >= 0 ? known : text.length + gap.length;
    const changes = known >= 0 ? [] : { from: text.length, insert: gap + insert };
    this.view.dispatch({ changes, selection: { anchor: from + insert.length }, scrollIntoView: true });
    this.focus();
    return this.between(from, from + insert.length);
  }

  clearMarks(): void {
    this.view.dispatch(setDiagnostics(this.view.state, []));
  }

  /** Underlines what an error is about, unless the statement has been edited since. Returns the message, with the editor's line and column. */
  mark(statement: Token, original: string): string {
    if (this.view.state.sliceDoc(statement.from, statement.to) !== statement.text) return original;
    const { from, to, meant } = locate(statement.text, original) ?? { from: 0, to: statement.text.search(/\s|$/) };
    const line = this.view.state.doc.lineAt(statement.from + from);
    const message = original.replace(syntaxPlace, `at line ${line.number}, column ${statement.from + from - line.from + 1}`);
    const diagnostic: Diagnostic = { from: statement.from + from, to: statement.from + to, severity: "error", message };
    if (meant) {
      diagnostic.actions = [
        { name: `Use ${meant}`, apply: (view, from, to) => view.dispatch({ changes: { from, to, insert: quotePath(meant) } }) },
      ];
    }
    this.view.dispatch(setDiagnostics(this.view.state, [diagnostic]), { effects: EditorView.scrollIntoView(diagnostic.from) });
    return message;
  }
}
