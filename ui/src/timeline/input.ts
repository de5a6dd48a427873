// The mouse and the keys that move the view, as in Perfetto.
import type { JSX, RefObject } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { clamp, duration, instant } from "../core/format";
import { t } from "../core/words";
import { isTyping } from "../parts/basics";
import { hideTip, showTip } from "../parts/tooltip";
import { counterFormat, MAP_HEIGHT } from "./draw";
import { counterAt, roomOf, rowAt, sliceAt, timeAt, visibleRows, type Range, type Scene } from "./scene";
import { drawnTrack, HEADER, trackTitle, type Place, type Span } from "./tracks";

export interface Actions {
  move: (change: (view: Span) => Span) => void;
  scrollBy: (pixels: number) => void;
  select: (place?: Place) => void;
  zoomTo: (place: Place) => void;
  setRange: (range: Range, isFinal: boolean) => void;
}

/** For each millisecond that a key is held. A tap counts as `TAP_MS`. */
const [ZOOM_RATE, PAN_RATE, TAP_MS] = [0.004, 0.0012, 60];
const LEAST_DRAG = 4;

function zoomed([start, end]: Span, anchor: number, factor: number): Span {
  const fixed = start + (end - start) * anchor;
  return [fixed - (fixed - start) * factor, fixed + (end - fixed) * factor];
}

function panned([start, end]: Span, share: number): Span {
  return [start + (end - start) * share, end + (end - start) * share];
}

const KEY_MOVES: Record<string, (view: Span, anchor: number, ms: number) => Span> = {
  KeyW: (view, anchor, ms) => zoomed(view, anchor, Math.exp(-ZOOM_RATE * ms)),
  KeyS: (view, anchor, ms) => zoomed(view, anchor, Math.exp(ZOOM_RATE * ms)),
  KeyA: (view, _, ms) => panned(view, -PAN_RATE * ms),
  KeyD: (view, _, ms) => panned(view, PAN_RATE * ms),
};

function useHeldKeys(move: Actions["move"], anchor: RefObject<number>): void {
  useEffect(() => {
    const held = new Map<string, number>(); // Each key's time up to which the view has moved.
    let frame = 0;
    const advance = (code: string, until: number): void => {
      const ms = Math.min(until - held.get(code)!, 100);
      if (ms <= 0) return;
      move((view) => KEY_MOVES[code]!(view, anchor.current ?? 0.5, ms));
      held.set(code, until);
    };
    const tick = (): void => {
      for (const code of held.keys()) advance(code, performance.now());
      frame = held.size && requestAnimationFrame(tick);
    };

    const control = new AbortController();
    const press = (event: KeyboardEvent): void => {
      if (isTyping(event) || !(event.code in KEY_MOVES) || held.has(event.code)) return;
      hideTip();
      held.set(event.code, performance.now());
      advance(event.code, performance.now() + TAP_MS);
      frame ||= requestAnimationFrame(tick);
    };
    addEventListener("keydown", press, control);
    addEventListener("keyup", (event) => held.delete(event.code), control);
    addEventListener("blur", () => held.clear(), control);
    return () => {
      control.abort();
      held.clear();
    };
  }, []);
}

function hover(scene: Scene, event: PointerEvent): void {
  const { offsetX: x, offsetY: y } = event;
  const hit = sliceAt(scene, x, y);
  const track = rowAt(scene, y)?.track;
  const value = track && counterAt(scene, track.id, x);
  (event.currentTarget as HTMLElement).style.cursor = hit ? "pointer" : y < HEADER ? "col-resize" : "";

  if (hit)
    showTip(event, hit.name, [
      [t("Duration"), duration(hit.place[4] - hit.place[3])],
      [t("Start"), instant(hit.place[3] - scene.all.start)],
    ]);
  else if (track && value !== undefined) showTip(event, counterFormat(track)(value), [[trackTitle(track), ""]]);
  else hideTip();
}

interface Drag {
  scene: Scene;
  x: number;
  y: number;
  pans: boolean;
  lastY: number;
  hasMoved: boolean;
}

function ordered(a: number, b: number): Span {
  return [Math.round(Math.min(a, b)), Math.round(Math.max(a, b))];
}

/** On the map, a drag inside the view's frame moves it, and any other draws a new one. */
function dragMap({ scene, x }: Drag, toX: number, actions: Actions): void {
  const whole = { ...scene, view: scene.map?.wish.view ?? scene.view };
  const [from, to] = [timeAt(whole, x), timeAt(whole, toX)];
  const [start, end] = scene.view;
  const grabs = from > start && from < end && end - start < (whole.view[1] - whole.view[0]) * 0.9;
  actions.move(() =>
    from === to
      ? [to - (end - start) / 2, to + (end - start) / 2]
      : grabs
        ? [start + to - from, end + to - from]
        : ordered(from, to),
  );
}

function continueDrag(drag: Drag, { offsetX: x, offsetY: y }: PointerEvent, isFinal: boolean, actions: Actions): void {
  const { scene } = drag;
  if (drag.y < MAP_HEIGHT) return dragMap(drag, x, actions);
  if (drag.pans) {
    actions.move(() => panned(scene.view, (drag.x - x) / scene.width));
    actions.scrollBy(drag.lastY - y);
    drag.lastY = y;
    return;
  }

  const [top, bottom] = ordered(drag.y, y);
  const crossed =
    drag.y < HEADER
      ? []
      : visibleRows(scene).filter((row) => roomOf(scene, row)[0] <= bottom && roomOf(scene, row)[1] > top);
  const span = ordered(timeAt(scene, drag.x), timeAt(scene, clamp(x, 0, scene.width)));
  actions.setRange({ span, tracks: crossed.flatMap((row) => drawnTrack(row)?.id ?? []) }, isFinal);
}

/** The handlers for the canvas. */
export function useInput(scene: Scene, actions: Actions): JSX.DOMAttributes<HTMLCanvasElement> {
  const drag = useRef<Drag>();
  const anchor = useRef(0.5);
  useHeldKeys(actions.move, anchor);

  return {
    onPointerDown(event) {
      if (event.button > 1) return;
      const { offsetX: x, offsetY: y } = event;
      event.currentTarget.setPointerCapture(event.pointerId);
      drag.current = {
        scene,
        x,
        y,
        lastY: y,
        hasMoved: false,
        pans: event.shiftKey || event.button === 1 || event.pointerType === "touch",
      };
      hideTip();
    },
    onPointerMove(event) {
      anchor.current = clamp(event.offsetX / scene.width, 0, 1);
      if (!drag.current) return hover(scene, event);
      drag.current.hasMoved ||=
        Math.hypot(event.offsetX - drag.current.x, event.offsetY - drag.current.y) >= LEAST_DRAG;
      if (drag.current.hasMoved) continueDrag(drag.current, event, false, actions);
    },
    onPointerUp(event) {
      if (drag.current && (drag.current.hasMoved || drag.current.y < MAP_HEIGHT))
        continueDrag(drag.current, event, true, actions);
      else if (drag.current) actions.select(sliceAt(scene, event.offsetX, event.offsetY)?.place);
      drag.current = undefined;
    },
    onDblClick(event) {
      const hit = sliceAt(scene, event.offsetX, event.offsetY);
      if (hit) actions.zoomTo(hit.place);
    },
    onWheel(event) {
      const across = event.shiftKey ? event.deltaX || event.deltaY : event.deltaX;
      const factor = Math.exp(clamp(event.deltaY, -120, 120) * 0.005);
      hideTip();
      if (event.ctrlKey || event.metaKey) actions.move((view) => zoomed(view, event.offsetX / scene.width, factor));
      else if (event.shiftKey || Math.abs(across) > Math.abs(event.deltaY))
        actions.move((view) => panned(view, across / scene.width));
      else return;
      event.preventDefault();
    },
  };
}
