import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { Icon, type IconName } from "../icons";
import { quoteName, quotePath, quoteTable } from "../sql/text";
import { compact } from "../units";
import { Problem } from "../widgets";
import type { Schema, SchemaColumn, SchemaTable } from "./schema";

/** A visible line of the tree. */
interface Item {
  id: string;
  level: 1 | 2 | 3;
  label: string;
  icon?: IconName;
  note?: string;
  hint?: string;
  /** Its name in SQL. */
  sql: string;
  open?: boolean;
  preview?: string;
}

const mostItems = 3000;

function columnItem(column: SchemaColumn, parent: string): Item {
  const { name, type, is_dynamic, is_in_unique_key } = column;
  return {
    id: `${parent}\0${name}`,
    level: 3,
    label: name,
    icon: is_dynamic ? "braces" : is_in_unique_key ? "key" : undefined,
    note: type.replace(/^LowCardinality\((.*)\)$/, "$1").replace(/Nullable\((\w+)\)/, "$1?"),
    hint: `${name} ${type}${is_dynamic ? ", dynamic" : ""}${is_in_unique_key ? ", in the unique key" : ""}`,
    sql: quotePath(name),
  };
}

function visibleItems(schema: Schema, current: string, search: string, toggled: Map<string, boolean>): Item[] {
  const matches = ({ name }: { name: string }): boolean => name.toLowerCase().includes(search.toLowerCase());
  const tableItems = (table: SchemaTable): Item[] => {
    const { database, name, engine, rows } = table;
    const [id, columns] = [`${database}\0${name}`, matches(table) ? table.columns : table.columns.filter(matches)];
    if (!matches(table) && columns.length === 0) return [];
    const [open, sql] = [toggled.get(id) ?? !matches(table), database === current ? quoteName(name) : quoteTable(database, name)];
    const [icon, note] = [engine.endsWith("View") ? "view" : "table", rows === null || engine === "Null" ? "" : compact(rows)] as const;
    const item: Item = { id, level: 2, label: name, icon, note, hint: engine, sql, open, preview: `SELECT * FROM ${sql} LIMIT 100` };
    return [item, ...(open ? columns.map((column) => columnItem(column, id)) : [])];
  };
  return schema.databases.flatMap((name) => {
    const inside = schema.tables.filter((table) => table.database === name).flatMap(tableItems);
    const open = toggled.get(name) ?? (!!search || name !== "system");
    const item: Item = { id: name, level: 1, label: name, icon: "database", sql: quoteName(name), open };
    return search && inside.length === 0 ? [] : [item, ...(open ? inside : [])];
  });
}

interface Props {
  schema: Schema;
  database: string;
  onName: (name: string) => void;
  onScript: (script: string) => void;
}

export function Browser({ schema, database, onName, onScript }: Props): JSX.Element {
  const [search, setSearch] = useState("");
  const [toggled, setToggled] = useState(new Map<string, boolean>());
  const [focused, setFocused] = useState("");
  const all = visibleItems(schema, database, search, toggled);
  const items = all.slice(0, mostItems);
  const stop = items.find(({ id }) => id === focused) ?? items[0];
  const setOpen = (item: Item, open: boolean): void => setToggled(new Map(toggled).set(item.id, open));

  const onKey = (event: KeyboardEvent, item: Item, at: number): void => {
    const go = (to: number): void => (document.querySelector(".tree")!.children[to] as HTMLElement | undefined)?.focus();
    const effects: Record<string, () => void> = {
      ArrowDown: () => go(at + 1),
      ArrowUp: () => go(at - 1),
      Home: () => go(0),
      End: () => go(items.length - 1),
      ArrowRight: () => (item.open === false ? setOpen(item, true) : item.open && go(at + 1)),
      ArrowLeft: () => (item.open ? setOpen(item, false) : go(items.findLastIndex(({ level }, i) => i < at && level < item.level))),
      Enter: () => ((event.ctrlKey || event.metaKey) && item.preview ? onScript(item.preview) : onName(item.sql)),
    };
    if (!effects[event.key]) return;
    event.preventDefault();
    effects[event.key]!();
  };
  return (
    <aside class="browser" aria-label="Schema">
      <input
        type="search"
        placeholder="Find a table or column"
        aria-label="Find a table or column"
        value={search}
        onInput={(event) => (setSearch(event.currentTarget.value), setToggled(new Map()))}
      />
      <Problem text={schema.error} />
      <div class="tree" role="tree" aria-label="Databases, tables and columns">
        {items.map((item, at) => (
          <div
            key={item.id}
            role="treeitem"
            aria-level={item.level}
            aria-expanded={item.open}
            aria-label={item.label}
            title={item.hint}
            tabIndex={item === stop ? 0 : -1}
            onFocus={() => setFocused(item.id)}
            onKeyDown={(event) => onKey(event, item, at)}
            onClick={() => (item.open === undefined ? onName(item.sql) : setOpen(item, !item.open))}
          >
            {item.open !== undefined && <Icon name="chevron" />}
            {item.icon ? <Icon name={item.icon} /> : <span class="icon" />}
            <span class="label">{item.label}</span>
            <span class="note">{item.note}</span>
            {item.preview && (
              <button
                class="quiet"
                tabIndex={-1}
                title="Show some rows"
                onClick={(event) => (event.stopPropagation(), onScript(item.preview!))}
              >
                <Icon name="play" />
              </button>
            )}
          </div>
        ))}
        {all.length > mostItems && <p class="empty">There are more. Search to find them.</p>}
        {search && all.length === 0 && <p class="empty">Nothing has that name.</p>}
      </div>
    </aside>
  );
}
