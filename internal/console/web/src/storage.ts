export interface Stored<T> {
  get(): T;
  set(value: T): void;
}

/** A value that outlives the page where the browser allows that, and lives in memory where it does not. */
export function stored<T>(span: "session" | "local", name: string, initial: T): Stored<T> {
  const [area, key] = [(): Storage => (span === "session" ? sessionStorage : localStorage), `esker.${name}`];
  let latest = initial;
  try {
    latest = (JSON.parse(area().getItem(key) ?? "null") as T | null) ?? initial;
  } catch {
    // Storage is switched off.
  }
  return {
    get: () => latest,
    set(value) {
      latest = value;
      try {
        area().setItem(key, JSON.stringify(value));
      } catch {
        // It is switched off, or full.
      }
    },
  };
}
