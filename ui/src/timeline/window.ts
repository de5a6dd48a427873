// What the server says is in view. One request is under way at a time, and meanwhile the last reply is drawn, stretched.
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { fetchJson, url } from "../core/api";
import type { Place, Span } from "./tracks";

export const [CRITICAL, STALL, MATCH, MARK_BITS] = [1, 2, 4, 3];

/** Each slice is five numbers: start, length, lane and marks, name, id. Each sample is four: time, least, most, last. */
export interface TrackData {
  id: number;
  slices?: number[];
  names?: string[];
  samples?: number[];
}

export interface WindowReply {
  tracks: TrackData[];
  flows?: [Place, Place][];
}

export interface Wish {
  view: Span;
  width: number;
  /** As the server reads them: "ID:FIRST_LANE:END_LANE". */
  strips: string;
  find?: string;
  flows?: boolean;
}

export interface Shown {
  wish: Wish;
  /** Times in the data count from its start. */
  span: Span;
  tracks: Map<number, TrackData>;
  flows: [Place, Place][];
}

/** On each side, as a share of the view, so that a small pan needs no request. */
const MARGIN = 0.15;

function satisfies(shown: Shown | undefined, { view, width, strips, find, flows }: Wish): boolean {
  if (!shown) return false;
  const { wish, span } = shown;
  const zoom = (view[1] - view[0]) / width / ((wish.view[1] - wish.view[0]) / wish.width);
  return (
    Math.abs(zoom - 1) < 0.01 &&
    view[0] >= span[0] &&
    view[1] <= span[1] &&
    strips === wish.strips &&
    find === wish.find &&
    flows === wish.flows
  );
}

async function load(wish: Wish, signal: AbortSignal): Promise<Shown> {
  const margin = (wish.view[1] - wish.view[0]) * MARGIN;
  const span: Span = [Math.floor(wish.view[0] - margin), Math.ceil(wish.view[1] + margin)];
  const columns = Math.round(wish.width * (1 + 2 * MARGIN));
  const address = url("api/window", {
    start: span[0],
    end: span[1],
    columns,
    tracks: wish.strips,
    find: wish.find,
    flows: wish.flows,
  });
  const reply = await fetchJson<WindowReply>(address, signal);
  return { wish, span, tracks: new Map(reply.tracks.map((track) => [track.id, track])), flows: reply.flows ?? [] };
}

export function useWindow(wish: Wish): { shown?: Shown; settled: boolean; error?: string; retry: () => void } {
  const [state, setState] = useState<{ shown?: Shown; error?: string }>({});
  const request = useRef<AbortController>();
  const settled = satisfies(state.shown, wish);

  useEffect(() => () => request.current?.abort(), []);
  useLayoutEffect(() => {
    if (settled || request.current || state.error || wish.width <= 0) return;
    const { signal } = (request.current = new AbortController());
    const finish = (next: typeof state): void => {
      request.current = undefined;
      if (!signal.aborted) setState(next);
    };
    load(wish, signal).then(
      (shown) => finish({ shown }),
      (error: Error) => finish({ ...state, error: error.message }),
    );
  });
  return { ...state, settled, retry: () => setState({ shown: state.shown }) };
}
