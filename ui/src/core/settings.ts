import { Store } from "./store";

export interface Settings {
  theme: "light" | "dark";
  language: "en" | "zh";
}

// A browser may forbid storage. The choice then lasts for the visit.
function stored(): Partial<Settings> {
  try {
    return JSON.parse(localStorage.getItem("anyprof") ?? "{}") as Partial<Settings>;
  } catch {
    return {};
  }
}

function apply({ theme, language }: Settings): Settings {
  document.documentElement.dataset.theme = theme;
  document.documentElement.lang = language;
  return { theme, language };
}

export const settings = new Store(
  apply({
    theme: matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light",
    language: navigator.language.startsWith("zh") ? "zh" : "en",
    ...stored(),
  }),
);

export function choose(choice: Partial<Settings>): void {
  settings.set(apply({ ...settings.value, ...choice }));
  try {
    localStorage.setItem("anyprof", JSON.stringify({ ...stored(), ...choice }));
  } catch {
    return;
  }
}

/** A colour of the theme, for a canvas. */
export function themeColour(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}
