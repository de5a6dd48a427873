// The view lives in the address, as "#/page?run=...", so it can be shared and Back works.
import { Store } from "./store";

export type Params = Record<string, string | number | boolean | null | undefined | string[]>;

export interface Route {
  page: string;
  params: URLSearchParams;
}

function parse(): Route {
  const [, page = "", query = ""] = /^#?\/?([^?]*)\??(.*)$/s.exec(location.hash) ?? [];
  return { page, params: new URLSearchParams(query) };
}

export const route = new Store(parse());
addEventListener("hashchange", () => route.set(parse()));

/** Empty values are left out. */
export function encode(params: Params): string {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(params)) {
    for (const item of Array.isArray(value) ? value : [value]) {
      if (item || item === 0) query.append(name, item === true ? "1" : String(item));
    }
  }
  return query.toString();
}

export function param(name: string): string {
  return route.value.params.get(name) ?? "";
}

export function numberParam(name: string): number | undefined {
  return param(name) && Number.isFinite(Number(param(name))) ? Number(param(name)) : undefined;
}

/** The address of a page of the current run. */
export function link(page: string, params: Params = {}): string {
  const query = encode({ run: param("run"), ...params });
  return `#/${page}${query && "?"}${query}`;
}

export function go(hash: string, how: "push" | "replace" = "push"): void {
  if (hash === location.hash) return;
  history[how === "push" ? "pushState" : "replaceState"](null, "", hash);
  route.set(parse());
}

/** Changes some parameters of the current page. */
export function update(params: Params, how: "push" | "replace" = "push"): void {
  go(link(route.value.page, { ...Object.fromEntries(route.value.params), ...params }), how);
}
