import { type Answer, killStatement, newID, read, select, send, ServerError } from "../client";
import { firstWords, quoteString } from "../sql/text";

/** What the page holds of one result. A download has no such bound. */
export const shown = { rows: 10_000, characters: 50_000_000 };

export interface Progress {
  read_rows: number;
  total_rows_approx: number;
}

const pause = (milliseconds: number): Promise<void> => new Promise((resume) => setTimeout(resume, milliseconds));

/** Runs the user's statements. It opens a session on the server only once one has something to keep there. */
export class Session {
  private id = "";

  parameters(): Record<string, string> {
    return this.id ? { session_id: this.id, session_timeout: "3600", session_check: "1" } : {};
  }

  /** On the signal it asks the server to stop, and waits to hear how that went, since a write may have committed. */
  async run(sql: string, database: string, cancelled: AbortSignal, onProgress: (progress: Progress) => void): Promise<Answer> {
    const opening = firstWords(sql, 4).join(" ");
    const opens = !this.id && /^(SET |CREATE (OR REPLACE )?TEMPORARY )/i.test(opening);
    const session = opens ? { session_id: newID(""), session_timeout: "3600" } : this.parameters();
    const [id, ended] = [newID(""), new AbortController()];
    // USE must work even if the present database has been dropped.
    const parameters: Record<string, string> = { ...session, query_id: id, ...(!/^USE /i.test(opening) && { database }) };
    void watch(id, cancelled, ended, onProgress);
    try {
      const answer = await read(await sendWhenFree(sql, parameters, ended.signal), shown);
      this.id = parameters.session_id ?? "";
      return answer;
    } catch (error) {
      if (ended.signal.aborted) throw new ServerError("Cancelled, but the server did not say how the statement ended.");
      if (!(error instanceof ServerError) || error.codeName !== "SESSION_NOT_FOUND") throw error;
      this.id = "";
      throw new ServerError("The server has forgotten this session, with its settings and temporary tables, so the statement was not run.");
    } finally {
      ended.abort();
    }
  }
}

/** A session stays locked for a moment after a long result is abandoned. */
async function sendWhenFree(sql: string, parameters: Record<string, string>, signal: AbortSignal): Promise<Response> {
  for (let tries = 20; ; tries--) {
    try {
      return await send(sql, { parameters, signal });
    } catch (error) {
      if (tries === 0 || !(error instanceof ServerError) || error.codeName !== "SESSION_IS_LOCKED") throw error;
      await pause(100);
    }
  }
}

async function watch(id: string, cancelled: AbortSignal, ended: AbortController, onProgress: (progress: Progress) => void): Promise<void> {
  const [{ signal }, patience] = [ended, 5000];
  // Neither of these matters if it fails: the first is tried again, and hanging up cancels too.
  const kill = (): Promise<unknown> => select(killStatement(id), { signal }).catch(() => {});
  const progress = `SELECT read_rows, total_rows_approx FROM system.processes WHERE query_id = ${quoteString(id)}`;
  const poll = (): Promise<void> =>
    select<Progress>(progress, { signal }).then(
      ([row]) => row && onProgress(row),
      () => {},
    );
  cancelled.addEventListener("abort", () => void (kill(), setTimeout(() => ended.abort(), patience)), { signal });
  for (await pause(400); !signal.aborted; await pause(400)) await (cancelled.aborted ? kill() : poll());
}
