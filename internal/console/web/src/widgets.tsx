// The pieces that pages are made of.
import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { messageOf, select } from "./client";
import { type Live, refresh } from "./hooks";
import { Icon } from "./icons";
import { bytes, percent } from "./units";

interface Parent {
  children?: ComponentChildren;
}

export function Page({
  title,
  about,
  actions,
  children,
}: Parent & { title: string; about: string; actions?: ComponentChildren }): JSX.Element {
  return (
    <div class="page">
      <header>
        <div>
          <h1>{title}</h1>
          <p>{about}</p>
        </div>
        <div class="actions">{actions}</div>
      </header>
      {children}
    </div>
  );
}

export function Problem({ text }: { text?: string }): JSX.Element | null {
  return text ? (
    <p class="problem" role="alert">
      {text}
    </p>
  ) : null;
}

export function Figures({ of }: { of: Record<string, string> }): JSX.Element {
  return (
    <dl class="figures">
      {Object.entries(of).map(([label, value]) => (
        <div>
          <dt>{label}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export interface Field<Row> {
  title: string;
  show: (row: Row) => ComponentChildren;
  class?: "number" | "long" | "code";
}

export const field = <Row,>(title: string, show: Field<Row>["show"], style?: Field<Row>["class"]): Field<Row> => ({
  title,
  show,
  class: style,
});

interface ListProps<Row> {
  title: string;
  live: Live<Row>;
  fields: Field<Row>[];
  /** Keeps a row's buttons with it while others come and go. */
  identify?: (row: Row) => string;
  /** What to say when there are no rows. Without it such a list is left out. */
  empty?: string;
}

export function List<Row>({ title, live, fields, identify, empty }: ListProps<Row>): JSX.Element | null {
  if (!empty && !live.rows?.length && !live.error) return null;
  return (
    <section class="card" aria-label={title}>
      <h2>{title}</h2>
      <Problem text={live.error} />
      {live.rows?.length ? (
        <div class="scroll">
          <table>
            <thead>
              <tr>
                {fields.map((f) => (
                  <th scope="col" class={f.class}>
                    {f.title}
                  </th>
                ))}
              </tr>
            </thead>
            <tbody>
              {live.rows.map((row, i) => (
                <tr key={identify?.(row) ?? i}>
                  {fields.map((f) => (
                    <td class={f.class}>{f.show(row)}</td>
                  ))}
                </tr>
              ))}
            </tbody>
          </table>
        </div>
      ) : (
        !live.error && <p class="empty">{live.rows ? empty : "Loading…"}</p>
      )}
    </section>
  );
}

const tones: Record<string, string> = {
  running: "good",
  done: "good",
  insert: "good",
  upsert: "good",
  paused: "warm",
  queued: "warm",
  hot: "warm",
  cold: "cool",
  dynamic: "cool",
  failed: "bad",
  stopped: "bad",
  delete: "bad",
};

export function Badge({ text }: { text: string }): JSX.Element {
  return <span class={`badge ${tones[text.toLowerCase()] ?? ""}`}>{text}</span>;
}

export function Share({ of }: { of: number }): JSX.Element {
  return (
    <span class="share">
      {percent(of)}
      <span class="meter" aria-hidden="true">
        <i style={{ width: `${100 * of}%` }} />
      </span>
    </span>
  );
}

export function Tiers({ hot, cold, scale }: { hot: number; cold: number; scale: number }): JSX.Element {
  return (
    <span class="meter wide" role="img" aria-label={`${bytes(hot)} hot, ${bytes(cold)} cold`}>
      <i class="hot" style={{ width: `${(100 * hot) / scale}%` }} />
      <i class="cold" style={{ width: `${(100 * cold) / scale}%` }} />
    </span>
  );
}

/** A button that runs a statement, which its tooltip shows. */
export function Action({ sql, children }: Parent & { sql: string }): JSX.Element {
  const [error, setError] = useState("");
  const run = (): Promise<void> => select(sql).then(refresh, (cause: unknown) => setError(messageOf(cause)));
  return (
    <>
      <button title={sql} onClick={run}>
        {children}
      </button>
      {error && (
        <Dialog title="The statement failed" onClose={() => setError("")}>
          <pre>{sql}</pre>
          <Problem text={error} />
        </Dialog>
      )}
    </>
  );
}

export function Dialog({ title, onClose, children }: Parent & { title: string; onClose: () => void }): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current!.showModal(), []);
  const close = (): void => dialog.current!.close();
  return (
    <dialog ref={dialog} aria-label={title} onClose={onClose} onMouseDown={(event) => event.target === dialog.current && close()}>
      <div>
        <header>
          <h2>{title}</h2>
          <button class="quiet" aria-label="Close" onClick={close}>
            <Icon name="close" />
          </button>
        </header>
        {children}
      </div>
    </dialog>
  );
}
