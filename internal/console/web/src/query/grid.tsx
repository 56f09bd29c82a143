// A grid that draws only the rows and columns in sight.
import type { JSX } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";
import { useSize } from "../hooks";
import { compare, type Table, type Value } from "../sql/result";
import { Dialog } from "../widgets";

const [rowHeight, headHeight, gutterWidth, characterWidth] = [28, 46, 56, 7.6];

/** The row -1 is the headings. */
interface Place {
  row: number;
  column: number;
}

/** Returns where each column starts, and then where the last ends. */
function measure({ columns, rows }: Table): number[] {
  const edges = [gutterWidth];
  const most = columns.length <= 2 ? 110 : 48;
  for (const [i, { name, type }] of columns.entries()) {
    const sample = [...rows.slice(0, 200), ...rows.slice(-50)].map((row) => row[i]?.length ?? 4);
    const characters = Math.max(5, name.length + 2, Math.min(type.length, 24) * 0.8, ...sample);
    edges.push(edges.at(-1)! + Math.ceil(Math.min(characters, most) * characterWidth) + 26);
  }
  return edges;
}

/** Shows control characters, and those that turn the direction of text, as signs. */
function visible(text: string): string {
  const sign = (c: string): string => (c === "\n" ? "↵" : c < " " ? String.fromCharCode(0x2400 + c.charCodeAt(0)) : "�");
  return text.slice(0, 300).replace(/[\0-\x1f\u202a-\u202e\u2066-\u2069]/g, sign);
}

/** Lays JSON out from its text, since parsing it would round large numbers. */
function laidOut(text: string): string {
  try {
    if (!/^[{[]/.test(text) || !JSON.parse(text)) return text;
  } catch {
    return text;
  }
  let depth = 0;
  const newline = (change: number): string => `\n${"  ".repeat((depth += change))}`;
  return text.replace(/"(?:[^"\\]|\\.)*"|\{\}|\[\]|[{}[\],:]|\s+/g, (token) => {
    if (token === "{" || token === "[") return token + newline(1);
    if (token === "}" || token === "]") return newline(-1) + token;
    return token === "," ? `,${newline(0)}` : token === ":" ? ": " : token.trim();
  });
}

export function Grid({ table }: { table: Table }): JSX.Element {
  const { columns, totals } = table;
  const frame = useRef<HTMLDivElement>(null);
  const { width, height } = useSize(frame);
  const [scroll, setScroll] = useState({ left: 0, top: 0 });
  const [order, setOrder] = useState<{ column: number; sign: number }>();
  const [active, setActive] = useState<Place>({ row: table.rows.length > 0 ? 0 : -1, column: 0 });
  const [inspecting, setInspecting] = useState(false);
  const edges = useMemo(() => measure(table), [table]);
  const rows = useMemo(() => {
    const by = (a: Value[], b: Value[], { column, sign } = order!): number => {
      const [x = null, y = null] = [a[column], b[column]];
      return (x === null || y === null ? 1 : sign) * compare(columns[column]!.kind, x, y);
    };
    return [...(order ? table.rows.toSorted(by) : table.rows), ...(totals ? [totals] : [])];
  }, [table, order]);
  const value = active.row < 0 ? columns[active.column]!.name : (rows[active.row]![active.column] ?? "NULL");

  const open = ({ row, column }: Place): void => {
    if (row >= 0) setInspecting(true);
    else setOrder(order?.column !== column ? { column, sign: 1 } : order.sign > 0 ? { column, sign: -1 } : undefined);
  };
  const go = (down: number, right: number): void => {
    const row = Math.max(-1, Math.min(rows.length - 1, active.row + down));
    const column = Math.max(0, Math.min(columns.length - 1, active.column + right));
    const view = frame.current!;
    view.scrollTop = Math.min(Math.max(view.scrollTop, headHeight + (row + 1) * rowHeight - height), row * rowHeight);
    view.scrollLeft = Math.min(Math.max(view.scrollLeft, edges[column + 1]! - width), edges[column]! - gutterWidth);
    setActive({ row, column });
  };
  const onKey = (event: KeyboardEvent): void => {
    const [page, far] = [Math.max(1, Math.floor((height - headHeight) / rowHeight)), event.ctrlKey || event.metaKey];
    const effects: Record<string, () => void> = {
      ArrowDown: () => go(1, 0),
      ArrowUp: () => go(-1, 0),
      ArrowRight: () => go(0, 1),
      ArrowLeft: () => go(0, -1),
      PageDown: () => go(page, 0),
      PageUp: () => go(-page, 0),
      Home: () => go(far ? -active.row : 0, -Infinity),
      End: () => go(far ? Infinity : 0, Infinity),
      Enter: () => open(active),
    };
    if (!effects[event.key] || (far && event.key === "Enter")) return;
    event.preventDefault();
    effects[event.key]!();
  };

  const inSight = [...columns.keys()].filter((i) => edges[i + 1]! > scroll.left - 300 && edges[i]! < scroll.left + width + 300);
  const first = Math.max(0, Math.floor(scroll.top / rowHeight) - 10);
  const cell = (row: number, column: number, extra = "") => {
    const isActive = row === active.row && column === active.column;
    return {
      id: isActive ? "active-cell" : undefined,
      class: `cell ${columns[column]!.kind} ${extra}`,
      style: { left: `${edges[column]}px`, width: `${edges[column + 1]! - edges[column]!}px` },
      "aria-colindex": column + 1,
      onMouseDown: () => setActive({ row, column }),
    };
  };
  return (
    <>
      <div
        class="grid"
        role="grid"
        aria-label="Rows"
        aria-rowcount={rows.length + 1}
        aria-colcount={columns.length}
        aria-activedescendant="active-cell"
        tabIndex={0}
        ref={frame}
        onKeyDown={onKey}
        onScroll={({ currentTarget: { scrollLeft: left, scrollTop: top } }) => setScroll({ left, top })}
        onCopy={(event) => (event.preventDefault(), event.clipboardData?.setData("text/plain", value))}
      >
        <div style={{ width: `${edges.at(-1)}px`, height: `${headHeight + rows.length * rowHeight}px` }}>
          <div class="head" role="row" aria-rowindex={1} style={{ height: `${headHeight}px` }}>
            <div class="gutter" aria-hidden="true" style={{ width: `${gutterWidth}px` }} />
            {inSight.map((i) => (
              <div
                key={i}
                role="columnheader"
                aria-sort={order?.column !== i ? undefined : order.sign > 0 ? "ascending" : "descending"}
                title={`${columns[i]!.name} ${columns[i]!.type}`}
                onClick={() => open({ row: -1, column: i })}
                {...cell(-1, i)}
              >
                <strong>{visible(columns[i]!.name)}</strong>
                <small>{columns[i]!.type}</small>
              </div>
            ))}
          </div>
          {rows.slice(first, first + Math.ceil(height / rowHeight) + 20).map((values, offset) => {
            const row = first + offset;
            const style = { top: `${headHeight + row * rowHeight}px`, height: `${rowHeight}px`, lineHeight: `${rowHeight - 1}px` };
            return (
              <div key={row} class={values === totals ? "row totals" : "row"} role="row" aria-rowindex={row + 2} style={style}>
                <div class="gutter" aria-hidden="true" style={{ width: `${gutterWidth}px` }}>
                  {values === totals ? "Total" : row + 1}
                </div>
                {inSight.map((i) => (
                  <div key={i} role="gridcell" onDblClick={() => setInspecting(true)} {...cell(row, i, values[i] === null ? "null" : "")}>
                    {visible(values[i] ?? "NULL")}
                  </div>
                ))}
              </div>
            );
          })}
        </div>
      </div>
      {inspecting && (
        <Dialog title={columns[active.column]!.name} onClose={() => setInspecting(false)}>
          <p class="note">{columns[active.column]!.type}</p>
          <pre tabIndex={0}>{laidOut(value)}</pre>
        </Dialog>
      )}
    </>
  );
}
