import type { JSX } from "preact";
import { mayHoldSecret } from "../sql/text";
import { stored } from "../storage";
import { Dialog } from "../widgets";

/** The editor's text, which only this tab of the browser keeps. */
export const draft = stored("session", "draft", "");
/** It is empty until a login has said where its user starts. */
export const currentDatabase = stored("session", "database", "");
const history = stored<string[]>("local", "history", []);

export function remember(statement: string): void {
  if (mayHoldSecret(statement) || statement.length > 10_000) return;
  history.set([statement, ...history.get().filter((earlier) => earlier !== statement)].slice(0, 100));
}

export function forgetStatements(): void {
  history.set([]);
  draft.set("");
  currentDatabase.set("");
}

export function History({ onPick, onClose }: { onPick: (statement: string) => void; onClose: () => void }): JSX.Element {
  return (
    <Dialog title="Recent statements" onClose={onClose}>
      {history.get().length === 0 && <p class="empty">What you run in this browser will be listed here.</p>}
      <div class="choices">
        {history.get().map((statement) => (
          <button
            onClick={(event) => {
              event.currentTarget.closest("dialog")!.close();
              onPick(statement);
            }}
          >
            <code>{statement}</code>
          </button>
        ))}
      </div>
    </Dialog>
  );
}
