import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { messageOf, ServerError } from "../client";
import { refresh, useStored, useWindowEvent } from "../hooks";
import { Icon } from "../icons";
import { firstWords, type Token, unquote } from "../sql/text";
import { stored } from "../storage";
import { count } from "../units";
import { Dialog } from "../widgets";
import { Browser } from "./browser";
import { complete } from "./completion";
import { Editor, modifier } from "./editor";
import { Examples } from "./examples";
import { currentDatabase, History, remember } from "./history";
import { type Outcome, Results } from "./results";
import { useSchema } from "./schema";
import { type Progress, Session } from "./session";

const editorHeight = stored("local", "editor-height", 220);

function Divider({ at, onMove }: { at: number; onMove: (to: number) => void }): JSX.Element {
  const move = (by: number): void => onMove(Math.max(60, Math.min(innerHeight - 220, at + by)));
  return (
    <div
      class="divider"
      role="separator"
      tabIndex={0}
      aria-label="Height of the editor"
      aria-valuenow={at}
      aria-valuemax={innerHeight}
      onKeyDown={({ key }) => move(key === "ArrowDown" ? 30 : key === "ArrowUp" ? -30 : 0)}
      onPointerDown={(event) => event.currentTarget.setPointerCapture(event.pointerId)}
      onPointerMove={({ currentTarget: bar, pointerId, clientY }) =>
        bar.hasPointerCapture(pointerId) && move(clientY - bar.getBoundingClientRect().top)
      }
    />
  );
}

export function Workbench({ hidden }: { hidden: boolean }): JSX.Element {
  const schema = useSchema();
  const session = useMemo(() => new Session(), []);
  const [database, setDatabase] = useStored(currentDatabase);
  const [height, setHeight] = useStored(editorHeight);
  const [outcome, setOutcome] = useState<Outcome>();
  const [progress, setProgress] = useState<Progress>();
  const [dialog, setDialog] = useState<"recent" | "examples">();
  const [host, editor, running] = [useRef<HTMLDivElement>(null), useRef<Editor>(null), useRef<AbortController | null>(null)];
  const latestSchema = useRef(schema);
  latestSchema.current = schema;

  const runOne = async (statement: Token, signal: AbortSignal): Promise<Outcome> => {
    const [sql, started, [verb = "", name = ""]] = [statement.text, performance.now(), firstWords(statement.text, 2)];
    const about = { sql, started, database: currentDatabase.get() };
    remember(sql);
    try {
      const answer = await session.run(sql, about.database, signal, (counts) => running.current && setProgress(counts));
      if (/^use$/i.test(verb)) setDatabase(unquote(name));
      if (answer.commit) refresh();
      return { ...about, answer, seconds: (performance.now() - started) / 1000 };
    } catch (cause) {
      const error = cause instanceof ServerError ? cause : new ServerError(messageOf(cause));
      if (error.code && !signal.aborted) error.message = editor.current!.mark(statement, error.message);
      return { ...about, error, seconds: (performance.now() - started) / 1000 };
    }
  };
  const run = async (statements: Token[]): Promise<void> => {
    if (running.current || statements.length === 0) return;
    const { signal } = (running.current = new AbortController());
    editor.current!.clearMarks();
    for (const [i, statement] of statements.entries()) {
      setProgress({ read_rows: 0, total_rows_approx: 0 });
      const result = await runOne(statement, signal);
      setOutcome({ ...result, step: statements.length > 1 ? `Statement ${i + 1} of ${statements.length}` : undefined });
      if (result.error || signal.aborted) break;
    }
    running.current = null;
    setProgress(undefined);
  };
  const cancel = (): boolean => (running.current?.abort(), !!running.current);
  const runScript = (script: string): void => void run(editor.current!.append(script));

  useLayoutEffect(() => {
    editor.current = new Editor(host.current!, {
      run,
      cancel,
      complete: (context) => complete(context, latestSchema.current, currentDatabase.get()),
    });
    return () => (cancel(), editor.current!.destroy());
  }, []);
  useEffect(() => void (hidden || editor.current!.focus()), [hidden]);
  useWindowEvent("script", (event: CustomEvent<string>) => runScript(event.detail));

  const press = (statements: Token[]): void => (void run(statements), editor.current!.focus());
  // The editor's keys also work from the buttons and the result.
  useWindowEvent("keydown", (event: KeyboardEvent) => {
    if (hidden || event.defaultPrevented || document.querySelector("dialog")) return;
    if (event.key === "Escape") cancel();
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    press(event.shiftKey ? editor.current!.all() : editor.current!.current());
  });
  return (
    <div class="workbench" hidden={hidden}>
      <Browser schema={schema} database={database} onName={(name) => editor.current!.insert(name)} onScript={runScript} />
      <div class="desk">
        <div class="editor" ref={host} style={{ height: `${height}px` }} />
        <div class="toolbar">
          <button class="primary run" onClick={() => cancel() || press(editor.current!.current())}>
            <Icon name={progress ? "stop" : "play"} />
            {progress ? "Cancel" : "Run"}
            <kbd aria-hidden="true">{progress ? "Esc" : `${modifier} ↵`}</kbd>
          </button>
          <button disabled={!!progress} onClick={() => press(editor.current!.all())}>
            Run all
          </button>
          <span class="note">{!!progress?.read_rows && `Read ${count(progress.read_rows)} rows…`}</span>
          <label class="inline">
            Database
            <select value={database} onChange={(event) => setDatabase(event.currentTarget.value)}>
              {[...new Set([...schema.databases, database])].map((name) => (
                <option value={name}>{name}</option>
              ))}
            </select>
          </label>
          <button class="quiet" onClick={() => setDialog("examples")}>
            <Icon name="query" />
            Examples
          </button>
          <button class="quiet" onClick={() => setDialog("recent")}>
            <Icon name="history" />
            Recent
          </button>
        </div>
        <Divider at={height} onMove={setHeight} />
        <section class="results" aria-label="Result" aria-busy={!!progress}>
          {progress && (
            <progress max={progress.total_rows_approx || 1} {...(progress.total_rows_approx > 0 && { value: progress.read_rows })} />
          )}
          {outcome ? (
            <Results key={outcome.started} outcome={outcome} session={session} />
          ) : (
            <div class="welcome">
              <h2>Something to try</h2>
              <Examples onScript={runScript} />
            </div>
          )}
        </section>
      </div>
      {dialog === "examples" && (
        <Dialog title="Something to try" onClose={() => setDialog(undefined)}>
          <Examples onScript={runScript} />
        </Dialog>
      )}
      {dialog === "recent" && <History onClose={() => setDialog(undefined)} onPick={(statement) => editor.current!.append(statement)} />}
    </div>
  );
}
