import { useLayoutEffect, useState } from "preact/hooks";
import { encode, param, type Params } from "./route";
import { t } from "./words";

/** A proxy may put the page under any path, with or without a last slash. */
const base = location.pathname.replace(/\/(index\.html|viewer\.html|local)?$/, "");

/** The address of a route about the current run. */
export function url(path: string, params: Params = {}): string {
  return `${location.origin}${base}/${path}?${encode({ run: param("run"), ...params })}`;
}

export async function fetchText(address: string, signal?: AbortSignal): Promise<string> {
  const reply = await fetch(address, { signal }).catch(() => {
    throw new Error(t("The server does not answer. Is anyprof still running?"));
  });
  const text = await reply.text();
  if (!reply.ok) throw new Error(text || reply.statusText);
  return text;
}

export async function fetchJson<T>(address: string, signal?: AbortSignal): Promise<T> {
  return JSON.parse(await fetchText(address, signal)) as T;
}

export interface Loading<T> {
  data?: T;
  error?: string;
  /** While it is set, `data` is the answer to an earlier address. */
  pending: boolean;
  retry: () => void;
}

export function useLoaded<T>(key: string | null, load: (key: string, signal: AbortSignal) => Promise<T>): Loading<T> {
  const [state, setState] = useState<{ key?: string; data?: T; error?: string }>({});
  const [attempt, setAttempt] = useState(0);

  // Before the paint, so that the request leaves a frame sooner.
  useLayoutEffect(() => {
    if (key === null) return;
    const control = new AbortController();
    load(key, control.signal).then(
      (data) => control.signal.aborted || setState({ key, data }),
      (error: Error) => control.signal.aborted || setState({ key, error: error.message }),
    );
    return () => control.abort();
  }, [key, attempt]);

  const retry = (): void => {
    setState({});
    setAttempt(attempt + 1);
  };
  if (key === null) return { pending: false, retry };
  return { data: state.data, error: state.key === key ? state.error : undefined, pending: state.key !== key, retry };
}

export function useJson<T>(address: string | null): Loading<T> {
  return useLoaded(address, fetchJson<T>);
}

export function useText(address: string | null): Loading<string> {
  return useLoaded(address, fetchText);
}
