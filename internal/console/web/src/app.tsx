import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { login } from "./client";
import { useWindowEvent } from "./hooks";
import { Icon, type IconName } from "./icons";
import { Cluster } from "./pages/cluster";
import { Commits } from "./pages/commits";
import { Pipes } from "./pages/pipes";
import { TableDetail } from "./pages/table";
import { Tables } from "./pages/tables";
import { Views } from "./pages/views";
import { modifier } from "./query/editor";
import { Workbench } from "./query/workbench";
import { link, useRoute } from "./routes";
import { isDark, toggleTheme } from "./theme";
import { Dialog } from "./widgets";

interface Section {
  title: string;
  icon: IconName;
  show?: (database?: string, table?: string) => JSX.Element;
}

const sections: Section[] = [
  { title: "Query", icon: "query" },
  {
    title: "Tables",
    icon: "table",
    show: (database, table) => (database && table ? <TableDetail database={database} name={table} /> : <Tables />),
  },
  { title: "Pipes", icon: "pipe", show: () => <Pipes /> },
  { title: "Views", icon: "view", show: () => <Views /> },
  { title: "Cluster", icon: "cluster", show: () => <Cluster /> },
  { title: "Commits", icon: "history", show: (database, table) => <Commits database={database} table={table} /> },
];

const shortcuts = [
  [`${modifier} Enter`, "Run the statement at the cursor, or the selection"],
  [`${modifier} Shift Enter`, "Run every statement"],
  ["Ctrl Space", "Complete; Tab or Enter accepts"],
  [`${modifier} /`, "Comment lines out, or in"],
  ["Esc", "Cancel the running statement, or leave the editor"],
  ["Arrows", "Move in the result, or in the schema"],
  ["Enter", "Show a whole value, sort by a heading, or put a name in the editor"],
  [`${modifier} C`, "Copy a value"],
  ["1 – 6", "Go to a page"],
  ["/", "Search the schema"],
  ["?", "Show these keys"],
];

export function App({ user, onSignOut }: { user: string; onSignOut: () => void }): JSX.Element {
  const [name, database, table] = useRoute();
  const section = sections.find(({ title }) => title.toLowerCase() === name) ?? sections[0]!;
  const [dark, setDark] = useState(isDark);
  const [helping, setHelping] = useState(false);
  useEffect(() => void (document.title = `${table ?? section.title} · Esker`), [section, table]);
  useWindowEvent("theme", () => setDark(isDark()));
  useWindowEvent("keydown", (event: KeyboardEvent) => {
    const isTyping = (event.target as Element).closest("input, select, dialog, [contenteditable]");
    if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
    const wanted = sections[Number(event.key) - 1];
    if (wanted) location.hash = link(wanted.title.toLowerCase());
    else if (event.key === "?") setHelping(true);
    else if (event.key === "/") document.querySelector<HTMLElement>("[type=search]")?.focus();
    else return;
    event.preventDefault();
  });
  return (
    <>
      <header class="top">
        <a class="brand" href={link("query")} tabIndex={-1}>
          <img src="ui/icon.svg" alt="" />
          <span>Esker</span>
        </a>
        <nav aria-label="Pages">
          {sections.map((each) => (
            <a href={link(each.title.toLowerCase())} aria-label={each.title} aria-current={each === section ? "page" : undefined}>
              <Icon name={each.icon} />
              <span>{each.title}</span>
            </a>
          ))}
        </nav>
        <button class="quiet" title="Keys" aria-label="Keys" onClick={() => setHelping(true)}>
          <Icon name="keyboard" />
        </button>
        <button class="quiet" title="Light or dark" aria-label={dark ? "Light theme" : "Dark theme"} onClick={toggleTheme}>
          <Icon name={dark ? "sun" : "moon"} />
        </button>
        <button class="quiet" title={login.get() ? "Sign out" : "Sign in as another user"} onClick={onSignOut}>
          <Icon name="user" />
          {login.get() ? `Sign out ${user}` : user}
        </button>
      </header>
      <main>
        {/* It stays in place, with its text and its running statement, while other pages show. */}
        <Workbench hidden={!!section.show} />
        {section.show && (
          <div class="sheet" key={location.hash}>
            {section.show(database, table)}
          </div>
        )}
      </main>
      {helping && (
        <Dialog title="Keys" onClose={() => setHelping(false)}>
          <dl class="keys">
            {shortcuts.map(([keys, effect]) => (
              <div>
                <dt>
                  <kbd>{keys}</kbd>
                </dt>
                <dd>{effect}</dd>
              </div>
            ))}
          </dl>
          <a href="ui/licenses.txt">Licences of the libraries in this page</a>
        </Dialog>
      )}
    </>
  );
}
