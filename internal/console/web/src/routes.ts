// The address after # names a page and what it shows, as in #/tables/shop/orders.
import { useState } from "preact/hooks";
import { useWindowEvent } from "./hooks";

export const link = (...path: string[]): string => `#/${path.map(encodeURIComponent).join("/")}`;

function current(): string[] {
  try {
    return location.hash.slice(2).split("/").map(decodeURIComponent);
  } catch {
    return [];
  }
}

export function useRoute(): string[] {
  const [path, setPath] = useState(current);
  useWindowEvent("hashchange", () => setPath(current()));
  return path;
}

/** Adds a script to the editor and runs it. No address can do that, so no link from outside can. */
export function runInEditor(sql: string): void {
  location.hash = link("query");
  dispatchEvent(new CustomEvent("script", { detail: sql }));
}
