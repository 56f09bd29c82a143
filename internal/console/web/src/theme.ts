import { stored } from "./storage";

const chosen = stored<"light" | "dark" | null>("local", "theme", null);
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

export const isDark = (): boolean => (chosen.get() ? chosen.get() === "dark" : systemIsDark.matches);

export function applyTheme(): void {
  document.documentElement.dataset.theme = isDark() ? "dark" : "light";
  dispatchEvent(new Event("theme"));
}

/** Going back to the system's theme follows the system again. */
export function toggleTheme(): void {
  chosen.set(isDark() !== systemIsDark.matches ? null : isDark() ? "light" : "dark");
  applyTheme();
}

systemIsDark.addEventListener("change", applyTheme);
