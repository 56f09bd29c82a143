import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { type Browser, chromium, type Locator, type Page } from "playwright-core";

/** A server that runs the demo, and its password, if it has one. */
export const { ESKER_URL: url = "", ESKER_PASSWORD: password = "" } = process.env;

export function launch(): Promise<Browser> {
  assert.ok(url, "ESKER_URL must name a server that runs the demo");
  const candidates = (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, "chromium"));
  const args = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"];
  return chromium.launch({ executablePath: candidates.find(existsSync), args });
}

export const editorOf = (page: Page): Locator => page.getByRole("textbox", { name: "SQL" });

export async function write(page: Page, sql: string): Promise<void> {
  await editorOf(page).press("ControlOrMeta+a");
  await page.keyboard.press("Delete");
  await page.keyboard.insertText(sql);
}

/** Replaces the editor's text, runs all of it, and waits for the end. */
export async function run(page: Page, sql: string): Promise<void> {
  await write(page, sql);
  await page.keyboard.press("ControlOrMeta+Shift+Enter");
  await settled(page);
}

export async function settled(page: Page): Promise<void> {
  await page.locator(".results[aria-busy=false] [role=status]").waitFor();
}
