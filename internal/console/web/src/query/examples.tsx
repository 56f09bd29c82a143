import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";

const generalExamples = `-- The largest tables
SELECT database, name, total_rows, formatReadableSize(total_bytes) AS size FROM system.tables WHERE has_own_data ORDER BY total_bytes DESC;

-- Something to draw: choose Chart
SELECT number / 10 AS x, sin(x) AS sine, cos(x) AS cosine FROM numbers(100);`;

/** The server has examples of its own when it runs the demo. */
export function Examples({ onScript }: { onScript: (script: string) => void }): JSX.Element {
  const [examples, setExamples] = useState("");
  useEffect(() => {
    fetch("ui/examples.sql")
      .then((response) => (response.ok ? response.text() : ""))
      .catch(() => "")
      .then((text) => setExamples(text || generalExamples));
  }, []);
  return (
    <div class="choices examples">
      {(examples.match(/.+(\n.+)*/g) ?? []).map((script) => (
        <button onClick={(event) => (event.currentTarget.closest("dialog")?.close(), onScript(script))}>
          <strong>{script.slice(3, script.indexOf("\n"))}</strong>
          <code>{script.slice(script.indexOf("\n") + 1)}</code>
        </button>
      ))}
    </div>
  );
}
