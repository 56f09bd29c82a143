// Drives the console in Chromium. The tests share one page, and go in order.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, afterEach, before, test } from "node:test";
import type { Browser, Locator, Page } from "playwright-core";
import { editorOf, launch, password, run, settled, url, write } from "./browser";

let browser: Browser;
let page: Page;
const complaints: string[] = [];

const button = (name: string): Locator => page.getByRole("button", { name });
const sees = (text: string | RegExp, within = "main"): Promise<void> =>
  page.locator(within).getByText(text).filter({ visible: true }).first().waitFor();
const rowOf = (list: string, text: string | RegExp): Promise<string> =>
  page.getByRole("region", { name: list }).getByRole("row").filter({ hasText: text }).first().innerText();
const visit = (name: string): Promise<void> => page.getByRole("navigation").getByRole("link", { name }).click();

async function cells(): Promise<string[]> {
  await page.getByRole("gridcell").first().waitFor();
  return page.getByRole("gridcell").allTextContents();
}

async function press(...keys: string[]): Promise<void> {
  for (const key of keys) await page.keyboard.press(key);
}

async function download(format: string): Promise<string> {
  await button("Download").click();
  const [file] = await Promise.all([page.waitForEvent("download"), button(format).click()]);
  return readFileSync(await file.path(), "utf8");
}

before(async () => {
  browser = await launch();
  page = await browser.newPage({ viewport: { width: 1280, height: 800 }, colorScheme: "light" });
  page.setDefaultTimeout(60_000);
  page.on("pageerror", (error) => complaints.push(String(error.stack)));
  page.on("request", (request) => request.url().startsWith(url) || complaints.push(`fetched ${request.url()}`));
  // A statement that fails is logged as a resource that did.
  page.on("console", (message) => message.text().startsWith("Failed to load resource") || complaints.push(message.text()));
});
afterEach(() => assert.deepEqual(complaints.splice(0), []));
after(() => browser.close());

test("it asks for the password", async () => {
  const response = await page.goto(`${url}/play/`);
  assert.match(response!.headers()["content-security-policy"]!, /^default-src 'none'; script-src 'self';/);
  await page.getByLabel("Password").fill("wrong");
  await press("Enter");
  await sees("The user or the password is wrong.");
  await page.getByLabel("Password").fill(password);
  await press("Enter");
  await sees("Something to try");
});

test("an example runs, and is drawn", async () => {
  await button("A rollup of the files").click();
  await sees(/^224 rows/);
  await button("Chart").click();
  await page.getByRole("img", { name: "A line chart of drumlin, kettle, moraine, tarn" }).locator("canvas").waitFor();
  await run(page, "SELECT 'a' AS k, 1234.5 AS v");
  await sees("1,234.5", ".bars");
  await page.getByRole("button", { name: "Table", exact: true }).click();
});

test("the editor completes dynamic columns, and runs the statement at the cursor", async () => {
  await write(page, "SELECT 1;\nSELECT count() FROM demo.logs WHERE ");
  await page.keyboard.type("response.st");
  await page.getByRole("option", { name: "response.status" }).click();
  await page.keyboard.type(" > 0 and");
  await page.getByRole("listbox", { name: "Completions" }).waitFor();
  await page.keyboard.type("\n1");
  await press("ControlOrMeta+Enter");
  await settled(page);
  assert.deepEqual(await cells(), ["30000"]);
});

test("errors are marked in place", async () => {
  for (const [sql, marked] of [
    ["SELECT 1;\nSELECT '😀',\n  2 FROM numbers(1) WHERE AND 2 2;\nSELECT 3", "2"],
    ["SELECT request.pth FROM demo.logs", "request.pth"],
    ["SELECT cuont() FROM demo.logs", "cuont"],
    ["SELECT 1 FROM demo.lgos", "demo.lgos"],
  ] as const) {
    await run(page, sql);
    await page.getByRole("alert").waitFor();
    assert.equal((await page.locator(".cm-lintRange-error").allTextContents()).join(""), marked);
  }
});

test("an error's line is the editor's", async () => {
  await run(page, "SELECT 1;\n\n  SELECT a b c");
  await sees("at line 3, column 14");
});

test("an error after many rows is not taken for the end", async () => {
  await run(
    page,
    "SELECT repeat('x', 1000), throwIf(number = 9000, 'late') FROM numbers(9999) SETTINGS max_threads = 1, max_block_size = 1000",
  );
  await sees("late", "[role=alert]");
});

test("values and names are text, in the page and in a download", async () => {
  const markup = "<img src=x>";
  await run(
    page,
    `CREATE TABLE \`${markup}'/\` (\`${markup}\` String, n Nullable(UInt64)) ENGINE = MergeTree ORDER BY tuple();
    INSERT INTO \`${markup}'/\` VALUES ('${markup}', 18446744073709551615), ('=1+1\\n', NULL);
    SELECT * FROM \`${markup}'/\``,
  );
  assert.deepEqual(await cells(), [markup, "18446744073709551615", "=1+1↵", "NULL"]);
  assert.equal(await download("CSV"), `"${markup}","n"\n"${markup}",18446744073709551615\n"'=1+1\n",\n`);
  assert.match(await download("JSON lines"), /"n":18446744073709551615\}\n/);
  await visit("Tables");
  await page.getByRole("link", { name: markup }).click();
  assert.match(await rowOf("Columns", markup), /String/);
  assert.equal(await page.locator("main img").count(), 0);
  await button("Show rows").click();
  await settled(page);
  assert.equal((await cells())[0], markup);
});

test("a long result is cut, moved through by keyboard, and downloaded whole", async () => {
  await run(page, "SET max_threads = 1; SELECT number, concat('{\"n\":', toString(number), '}') AS json FROM numbers(25000)");
  await sees("The first 10,000 rows");
  await page.getByRole("grid").focus();
  await press("ArrowUp", "Enter", "Enter", "ArrowDown");
  await sees("9999", "#active-cell");
  await press("Control+End", "Enter");
  assert.equal(await page.locator("dialog pre").textContent(), '{\n  "n": 0\n}');
  await press("Escape");
  assert.equal((await download("CSV")).split("\n").length, 25002);
});

test("Escape cancels, and the session goes on", async () => {
  await write(page, "SELECT sum(cityHash64(number)) FROM numbers(1000000000000000)");
  await press("ControlOrMeta+Enter");
  await button("Cancel").waitFor();
  await press("Escape");
  await sees("Cancelled.");
  await run(page, "USE demo; SELECT currentDatabase(), getSetting('max_threads')");
  assert.deepEqual(await cells(), ["demo", "1"]);
});

test("the schema is searched and used by keyboard", async () => {
  await write(page, "");
  await press("Escape", "/");
  await page.keyboard.type("error.kind");
  assert.match((await page.getByRole("treeitem", { name: "error.kind" }).getAttribute("title"))!, /dynamic/);
  await press("Tab", "End", "Enter");
  assert.equal(await editorOf(page).innerText(), "error.kind");
});

test("tables show their deleted share and their tiers", async () => {
  await press("Escape", "2");
  assert.match(await rowOf("All tables", /orders.*iB.*iB/), /100,000\s+\d+\s+[\d.]+%/);
  await page.getByRole("link", { name: "demo.orders" }).click();
  assert.match(await rowOf("Parts", "cold"), /KiB/);
  await sees("UNIQUE KEY id");
});

test("pipes show their failed files, and pause", async () => {
  await visit("Pipes");
  assert.match(await rowOf("Failed files", "broken-on-purpose.csv"), /last Tuesday/);
  await button("Pause").click();
  assert.match(await rowOf("All pipes", "paused"), /demo.arrivals\s+paused\s+demo.raw\s+none\s+0\s+8\s+1\s/);
});

test("views are a graph from left to right", async () => {
  await visit("Views");
  const lefts: number[] = [];
  for (const name of ["arrivals", "raw", "clean", "downloads", "per_day_mv", "per_day"]) {
    lefts.push((await page.getByTitle(`demo.${name}`, { exact: true }).boundingBox())!.x);
  }
  assert.deepEqual(
    lefts,
    [...new Set(lefts)].toSorted((a, b) => a - b),
  );
  assert.equal(await page.locator(".graph .edge").count(), 7);
});

test("workers, jobs and commits are listed, and a commit can be read again", async () => {
  await visit("Query");
  await run(page, "DELETE FROM orders WHERE id = 1; INSERT INTO FUNCTION file('out.csv') SELECT id FROM orders SETTINGS background = 1");
  const [job] = await cells();
  await visit("Cluster");
  assert.match(await rowOf("Jobs", job!), /export/);
  await rowOf("Workers", /\d/);
  await visit("Commits");
  await page.getByRole("row").filter({ hasText: "+100,000" }).getByRole("button").click();
  await sees(/^100 rows/);
  assert.match(await editorOf(page).innerText(), /as_of_commit = \d+/);
});

test("the theme and the text outlive a reload, but the login not a sign-out", async () => {
  const background = (): Promise<string> => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await button("Dark theme").click();
  await page.reload();
  assert.match(await editorOf(page).innerText(), /as_of_commit/);
  assert.notEqual(await background(), light);
  await button("Sign out").click();
  await page.reload();
  await sees("Sign in to Esker");
});

test("a read-only user starts in their database, and is told what they may not see", async () => {
  const sql = ["CREATE USER ana IDENTIFIED BY 'x' DEFAULT DATABASE demo SETTINGS readonly = 1", "GRANT SELECT ON demo.orders TO ana"];
  for (const body of sql) assert.ok((await fetch(`${url}/?${new URLSearchParams({ password })}`, { method: "POST", body })).ok);
  await page.getByLabel("User").fill("ana");
  await page.getByLabel("Password").fill("x");
  await press("Enter");
  await run(page, "SELECT id FROM orders WHERE id = 2");
  assert.equal(await download("CSV"), '"id"\n2\n');
  assert.match(await download("Parquet"), /^PAR1/);
  await page.getByRole("treeitem", { name: "orders" }).waitFor();
  assert.equal(await page.getByRole("treeitem", { name: "logs", exact: true }).count(), 0);
  await visit("Commits");
  await sees("system.commits", "[role=alert]");
});
