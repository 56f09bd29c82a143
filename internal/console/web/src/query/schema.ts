import { useMemo } from "preact/hooks";
import { useLive } from "../hooks";

export interface SchemaColumn {
  database: string;
  table: string;
  name: string;
  type: string;
  is_dynamic: number;
  is_in_unique_key: number;
}

export interface SchemaTable {
  database: string;
  name: string;
  engine: string;
  rows: number | null;
  columns: SchemaColumn[];
}

export interface SchemaFunction {
  name: string;
  syntax: string;
  description: string;
}

export interface Schema {
  databases: string[];
  tables: SchemaTable[];
  functions: SchemaFunction[];
  error?: string;
}

const listed = (column: string): string => `lower(${column}) NOT IN ('information_schema', '')`;

/** Writes from the editor refresh it at once, so it need not ask often. */
export function useSchema(): Schema {
  const seconds = 60;
  const databases = useLive<{ name: string }>(
    `SELECT name FROM system.databases WHERE ${listed("name")} ORDER BY name = 'system', name`,
    seconds,
  );
  const tables = useLive<Omit<SchemaTable, "columns">>(
    `SELECT database, name, engine, total_rows AS rows FROM system.tables WHERE ${listed("database")} ORDER BY database, name`,
    seconds,
  );
  const columns = useLive<SchemaColumn>(
    `SELECT database, table, name, type, is_dynamic, is_in_unique_key FROM system.columns WHERE ${listed("database")} LIMIT 200000`,
    seconds,
  );
  const functions = useLive<SchemaFunction>(
    "SELECT name, syntax, description FROM system.functions UNION ALL SELECT name, syntax, description FROM system.table_functions",
    3600,
  );
  const error = databases.error ?? tables.error ?? columns.error;
  return useMemo(() => {
    const byName = new Map<string, SchemaTable>(
      tables.rows?.map((table) => [`${table.database}\0${table.name}`, { ...table, columns: [] }]),
    );
    for (const column of columns.rows ?? []) byName.get(`${column.database}\0${column.table}`)?.columns.push(column);
    return {
      databases: databases.rows?.map(({ name }) => name) ?? [],
      tables: [...byName.values()],
      functions: functions.rows ?? [],
      error,
    };
  }, [databases.rows, tables.rows, columns.rows, functions.rows, error]);
}
