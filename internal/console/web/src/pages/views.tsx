import dagre from "@dagrejs/dagre";
import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import { useLive, useSize } from "../hooks";
import { Icon, type IconName } from "../icons";
import { link } from "../routes";
import { counted } from "../units";
import { field, List, Page, Problem } from "../widgets";
import { TableLink } from "./tables";

interface Named {
  database: string;
  name: string;
}

interface Writer extends Named {
  target_database: string;
  target_table: string;
}

interface TableRow extends Writer {
  engine: string;
  total_rows: number | null;
  is_maintained: number;
  as_select: string;
}

interface Reading extends Named {
  view_database: string;
  view: string;
}

interface Node extends Named {
  href: string;
  kind: IconName;
  note: string;
}

type Edge = [from: Node, to: Node, maintained: boolean];

const [width, height] = [164, 54];

function connect(tables: TableRow[], readings: Reading[], pipes: Writer[]): Edge[] {
  const byLink = new Map(tables.map((table) => [link("tables", table.database, table.name), table]));
  const find = (database: string, name: string): [Node, boolean] => {
    const href = link("tables", database, name);
    const table = byLink.get(href);
    const [isView, maintained] = [!!table?.target_table, !!table?.is_maintained];
    const stored =
      table?.engine === "Null" ? "keeps no rows" : table?.total_rows == null ? "missing or hidden" : counted(table.total_rows, "row");
    const note = maintained ? "maintained view" : isView ? "view of inserts" : stored;
    return [{ database, name, href, kind: isView ? "view" : "table", note }, maintained];
  };
  const targetOf = (writer: Writer): Node => find(writer.target_database, writer.target_table)[0];
  return [
    ...pipes.map((pipe): Edge => [
      { ...pipe, href: link("pipes", pipe.database, pipe.name), kind: "pipe", note: "pipe" },
      targetOf(pipe),
      false,
    ]),
    ...readings.map(({ database, name, view_database, view }): Edge => [find(database, name)[0], ...find(view_database, view)]),
    ...tables
      .filter((table) => table.target_table)
      .map((view): Edge => [find(view.database, view.name)[0], targetOf(view), !!view.is_maintained]),
  ];
}

function Graph({ edges }: { edges: Edge[] }): JSX.Element {
  const frame = useRef<HTMLDivElement>(null);
  const room = useSize(frame).width;
  const nodes = new Map(edges.flatMap(([from, to]) => [from, to]).map((node) => [node.href, node]));
  const graph = new dagre.graphlib.Graph().setGraph({ rankdir: "LR", nodesep: 24, ranksep: 34, marginx: 2, marginy: 2 });
  for (const href of nodes.keys()) graph.setNode(href, { width, height });
  for (const [from, to] of edges) graph.setEdge(from.href, to.href, {});
  dagre.layout(graph);
  const centre = (node: Node): { x: number; y: number } => graph.node(node.href);
  const curve = ([from, to]: Edge): string => {
    const [a, b] = [centre(from), centre(to)];
    const [start, end] = [a.x + width / 2, b.x - width / 2 - 1];
    return `M${start} ${a.y}C${(start + end) / 2} ${a.y} ${(start + end) / 2 - 6} ${b.y} ${end - 6} ${b.y}H${end}`;
  };
  const size = { width: `${graph.graph().width}px`, height: `${graph.graph().height}px` };
  const inReadingOrder = [...nodes.values()].sort((a, b) => centre(a).x - centre(b).x || centre(a).y - centre(b).y);
  // It shrinks to fit for as long as it stays legible, and then scrolls.
  const zoom = String(Math.min(1, Math.max(0.75, (room - 2) / graph.graph().width!)));
  return (
    <div ref={frame}>
      <div class="graph" style={{ ...size, zoom }}>
        <svg style={size} aria-hidden="true">
          {edges.map((edge) => (
            <g class={edge[2] ? "maintained" : ""}>
              <path class="edge" d={curve(edge)} />
              <path d={`M${centre(edge[1]).x - width / 2 - 5} ${centre(edge[1]).y - 4}l4 4-4 4`} />
            </g>
          ))}
        </svg>
        {inReadingOrder.map((node) => (
          <a
            key={node.href}
            class={`node ${node.kind}`}
            href={node.href}
            title={`${node.database}.${node.name}`}
            style={{
              left: `${centre(node).x - width / 2}px`,
              top: `${centre(node).y - height / 2}px`,
              width: `${width}px`,
              height: `${height}px`,
            }}
          >
            <Icon name={node.kind} />
            <strong>{node.name}</strong>
            <small>{`${node.database} · ${node.note}`}</small>
          </a>
        ))}
      </div>
    </div>
  );
}

export function Views(): JSX.Element {
  const tables = useLive<TableRow>(`SELECT database, name, engine, total_rows, target_database, target_table, is_maintained, as_select
    FROM system.tables WHERE has_own_data OR target_table != '' ORDER BY database, name`);
  const readings = useLive<Reading>(`SELECT database, name, view_database, view FROM system.tables
    ARRAY JOIN dependencies_database AS view_database, dependencies_table AS view ORDER BY ALL`);
  const pipes = useLive<Writer>("SELECT database, name, target_database, target_table FROM system.pipes ORDER BY ALL");
  const edges = tables.rows && readings.rows ? connect(tables.rows, readings.rows, pipes.rows ?? []) : [];
  return (
    <Page title="Views" about="How rows flow. A dashed line carries inserts, and a solid one every change, deletes included.">
      <Problem text={readings.error} />
      {edges.length > 0 && (
        <section class="card canvas" aria-label="Graph">
          <Graph edges={edges} />
        </section>
      )}
      <List<TableRow>
        title="Materialized views"
        live={{ ...tables, rows: tables.rows?.filter((table) => table.target_table) }}
        empty="There are none yet. CREATE MATERIALIZED VIEW … MAINTAINED keeps a rollup equal to its SELECT."
        fields={[
          field("View", (view) => <TableLink {...view} />),
          field("Sees", (view) => (view.is_maintained ? "every change" : "inserts")),
          field("Into", (view) => <TableLink database={view.target_database} name={view.target_table} />),
          field("Query", (view) => <code>{view.as_select}</code>, "long"),
        ]}
      />
    </Page>
  );
}
