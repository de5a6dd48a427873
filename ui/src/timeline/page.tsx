import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { Canvas } from "../charts/canvas";
import { url, useJson, type Loading } from "../core/api";
import { duration } from "../core/format";
import { numberParam, param, update, type Params } from "../core/route";
import { settings } from "../core/settings";
import { t, type Phrase } from "../core/words";
import { Empty, Failure, isTyping, Loaded, useSize } from "../parts/basics";
import { Panel, RangeTotals, SliceDetails, type Slice } from "./details";
import { drawScene } from "./draw";
import { useInput } from "./input";
import { Labels } from "./labels";
import { around, confined, rowOfTrack, type Range, type Scene } from "./scene";
import { Search } from "./search";
import {
  busiest,
  drawnTrack,
  groupsOf,
  HEADER,
  LANE,
  lanesWithin,
  laneTop,
  rowsOf,
  type Group,
  type Place,
  type Row,
  type Span,
  type Tracks,
} from "./tracks";
import { CRITICAL, MATCH, useWindow } from "./window";

/** Rows are fetched in bands of this height, so that a little scrolling needs no request. */
const BAND = 216;
const MOST_MAP_TRACKS = 4;
const NOTHING_SELECTED = { slice: null, range: null, offset: null };

function listParam(name: string): string[] {
  return param(name).split("_").filter(Boolean);
}

function toggledParam(name: string, keys: string[]): Params {
  const now = listParam(name);
  return {
    [name]: [...now.filter((key) => !keys.includes(key)), ...keys.filter((key) => !now.includes(key))].join("_"),
  };
}

/** "START_END", and then any tracks. */
function rangeParam(): Range | undefined {
  const [start, end, ...tracks] = listParam("range").map(Number);
  return start !== undefined && end !== undefined && start <= end ? { span: [start, end], tracks } : undefined;
}

function stripsOf(rows: Row[], scroll: number, height: number): string {
  const top = Math.floor(scroll / BAND - 0.5) * BAND;
  const bottom = Math.ceil((scroll + height) / BAND + 0.5) * BAND;
  const strips = rows.flatMap((row) => {
    const [first, end] = row.pinned ? lanesWithin(row, 0, height) : lanesWithin(row, top, bottom);
    const track = drawnTrack(row);
    return track && (row.pinned || (row.y < bottom && row.y + row.height > top)) && end > first
      ? `${track.id}:${first}:${end}`
      : [];
  });
  return strips.join();
}

function mapStrips(groups: Group[]): string {
  const devices = groups.filter((group) => group.device !== null && !group.isQuiet && busiest(group));
  const tracks = (devices.length ? devices : groups).flatMap((group) => busiest(group) ?? []);
  return tracks
    .slice(0, MOST_MAP_TRACKS)
    .map(({ id }) => `${id}:0:1`)
    .join();
}

/** It changes every frame, so the address follows it only once it rests. */
function useView(all: Tracks): [Span, (change: (view: Span) => Span) => void] {
  const inAddress = confined(all, [numberParam("from") ?? -1e19, numberParam("to") ?? 1e19]);
  const [view, setView] = useState(inAddress);
  useLayoutEffect(() => setView(inAddress), inAddress);
  useEffect(() => {
    const timer = setTimeout(
      () => view.join() !== inAddress.join() && update({ from: view[0], to: view[1] }, "replace"),
      250,
    );
    return () => clearTimeout(timer);
  }, view);
  return [view, (change) => setView((last) => confined(all, change(last)))];
}

function Toggle({ name, title }: { name: string; title: Phrase }): JSX.Element {
  return (
    <button aria-pressed={Boolean(param(name))} onClick={() => update({ [name]: !param(name) }, "replace")}>
      {t(title)}
    </button>
  );
}

function Timeline({ all }: { all: Tracks }): JSX.Element {
  const [scroller, , height] = useSize();
  const [stage, width] = useSize();
  const [scroll, setScroll] = useState(0);
  const [view, move] = useView(all);
  const [draft, setDraft] = useState<Range>();

  const groups = useMemo(() => groupsOf(all), [all, settings.value.language]);
  const rows = useMemo(
    () => rowsOf(groups, new Set(listParam("fold")), listParam("pin")),
    [groups, param("fold"), param("pin")],
  );
  const top = rows.find(({ pinned }) => !pinned)!.y;

  const whole = confined(all, [-1e19, 1e19]);
  const main = useWindow({
    view,
    width,
    strips: stripsOf(rows, scroll, height),
    find: param("find"),
    flows: Boolean(param("flows")),
  });
  const map = useWindow({ view: whole, width, strips: useMemo(() => mapStrips(groups), [groups]) });
  const details = useJson<Slice>(param("slice") ? url("api/slice", { id: param("slice") }) : null);
  const slice = details.pending ? undefined : details.data;
  const range = rangeParam();

  // ---- Going somewhere ----

  const wanted = useRef<Pick<Row, "key"> | Place>();
  useLayoutEffect(() => {
    const target = wanted.current;
    const row = target && ("key" in target ? rows.find(({ key }) => key === target.key) : rowOfTrack(rows, target[1]));
    if (!target || !row || !height) return;

    wanted.current = undefined;
    const [y, room] = ["key" in target ? row.y : laneTop(row, target[2]), scroller.current!.clientHeight];
    if ("key" in target) scroller.current!.scrollTop = y - top;
    else if (!row.pinned && (y < scroll + top || y + LANE > scroll + room))
      scroller.current!.scrollTop = y - (top + room) / 2;
  });

  const zoomTo = (span: Span, more: Params = {}, how?: "replace"): void => {
    const [from, to] = confined(all, span);
    move(() => [from, to]);
    update({ ...more, from, to }, how);
  };

  const reveal = (place: Place): void => {
    const [id, track, lane, start, end] = place;
    const length = view[1] - view[0];
    const isTiny = (end - start) * width < length * 2 && end > start;
    const span: Span = isTiny
      ? around([start, end], 12)
      : start < view[1] && end > view[0]
        ? view
        : [start - length / 3, start + (length * 2) / 3];
    const group = groups.find(({ tracks }) => tracks.some((own) => own.id === track))!;
    const closed = [
      ...groups
        .filter(
          ({ key, startsFolded }) =>
            [key, `${key}q`].includes(group.key) && startsFolded !== listParam("fold").includes(key),
        )
        .map(({ key }) => key),
      ...(lane && group.foldedTracks.has(track) !== listParam("fold").includes(String(track)) ? [String(track)] : []),
    ];
    wanted.current = place;
    zoomTo(span, { ...NOTHING_SELECTED, slice: id, ...toggledParam("fold", closed) });
  };

  // Other pages link to "START_END_DEVICE", on the clock of the device's capture.
  useLayoutEffect(() => {
    const [start, end, device] = listParam("place").map(Number);
    if (start === undefined || end === undefined) return;

    const capture = all.tracks.find((track) => track.device === device)?.capture ?? 0;
    const span = [start, end].map((time) => time + all.captures[capture]!.shift) as Span;
    const own = groups.filter(
      ({ tracks, isQuiet }) => device !== undefined && !isQuiet && tracks[0]!.capture === capture,
    );
    const opened = own
      .filter((group) => group.startsFolded && (group.device ?? device) === device)
      .map(({ key }) => key);
    wanted.current = { key: `d${device}` };
    zoomTo(
      around(span, 0.5),
      {
        place: null,
        range: [
          ...span,
          ...(all.captures.length > 1 ? own.flatMap(({ tracks }) => tracks.map(({ id }) => id)) : []),
        ].join("_"),
        fold: opened.join("_"),
      },
      "replace",
    );
  }, [param("place")]);

  // ---- Keys and the mouse ----

  const clear = (): void => update(NOTHING_SELECTED);
  const follow = (side: 0 | 1): void => {
    const flow = slice?.flows?.find(
      (ends) => ends[side].place[0] !== slice.place[0] && (side || ends[1].place[0] === slice.place[0]),
    );
    if (flow) reveal(flow[side].place);
  };
  const keys: Record<string, () => void> = {
    f: () => (slice ? zoomTo(around([slice.place[3], slice.place[4]])) : range && zoomTo(around(range.span, 0.05))),
    0: () => zoomTo(whole),
    c: () => update({ critical: !param("critical") }, "replace"),
    "[": () => follow(0),
    "]": () => follow(1),
    Escape: clear,
  };
  useLayoutEffect(() => {
    const listen = (event: KeyboardEvent): void => (isTyping(event) ? undefined : keys[event.key]?.());
    addEventListener("keydown", listen);
    return () => removeEventListener("keydown", listen);
  });

  const scene: Scene = {
    ...{ all, view, width, height, top },
    rows: rows.map((row) => (row.pinned ? row : { ...row, y: row.y - scroll })),
    shown: main.shown,
    map: map.shown,
    selected: slice?.place,
    flows: slice?.flows?.map(([from, to]) => [from.place, to.place]) ?? [],
    range: draft ?? range,
    marks: (param("critical") ? CRITICAL : 0) | (main.shown?.wish.find ? MATCH : 0),
  };
  const handlers = useInput(scene, {
    move,
    scrollBy: (pixels) => scroller.current!.scrollBy(0, pixels),
    select: (place) => update({ ...NOTHING_SELECTED, slice: place?.[0] }),
    zoomTo: (place) => zoomTo(around([place[3], place[4]])),
    setRange: (next, isFinal) => {
      setDraft(isFinal ? undefined : next);
      if (isFinal) update({ ...NOTHING_SELECTED, range: [...next.span, ...next.tracks].join("_") });
    },
  });

  const foldAll = (folds: boolean): void =>
    update(
      {
        fold: groups
          .filter((group) => group.startsFolded !== folds && !group.isQuiet)
          .map(({ key }) => key)
          .join("_"),
      },
      "replace",
    );
  const anyOpen = rows.some(({ track, folded }) => !track && !folded);
  const last = rows.at(-1)!;
  return (
    <>
      <div class="toolbar">
        <Search start={view[0]} onFound={reveal} />
        <span class="grow" />
        <span class="muted hint">{t("W A S D to move, drag to measure, ? for all keys")}</span>
        <Toggle name="critical" title="Critical path" />
        <Toggle name="flows" title="All flows" />
        <button onClick={() => foldAll(anyOpen)}>{t(anyOpen ? "Fold all" : "Unfold all")}</button>
        <button onClick={() => zoomTo(whole)}>{t("Show everything")}</button>
      </div>
      {main.error !== undefined && <Failure message={main.error} retry={main.retry} />}
      <div
        class="tracks"
        ref={scroller}
        tabIndex={0}
        aria-busy={!main.settled && !main.error}
        onScroll={(event) => setScroll(event.currentTarget.scrollTop)}
      >
        <div style={{ height: Math.max(last.y + last.height + HEADER, height) }}>
          <div class="screen" style={{ height }}>
            <Labels
              scene={scene}
              onFold={({ key }) => update(toggledParam("fold", [key]), "replace")}
              onPin={({ key }) => update(toggledParam("pin", [key]), "replace")}
            >
              <>
                <span>
                  {t("Whole trace")} <b>{duration(all.end - all.start)}</b>
                </span>
                <span>
                  {t("In view")} <b>{duration(view[1] - view[0])}</b>
                </span>
              </>
            </Labels>
            <div class="stage" ref={stage}>
              <Canvas
                width={width}
                height={height}
                label={t("Timeline")}
                draw={(pen) => drawScene(pen, scene)}
                {...handlers}
              />
            </div>
          </div>
        </div>
      </div>
      {(param("slice") || range) && (
        <Panel onClose={clear}>
          {range ? (
            <RangeTotals range={range} all={all} onFind={(find) => update({ find })} />
          ) : (
            <Loaded from={details}>{(data) => <SliceDetails slice={data} all={all} onPick={reveal} />}</Loaded>
          )}
        </Panel>
      )}
    </>
  );
}

export function TimelinePage({ tracks }: { tracks: Loading<Tracks> }): JSX.Element {
  return (
    <Loaded from={tracks}>
      {(all) => (all.tracks.length ? <Timeline all={all} /> : <Empty>{t("The capture holds no events.")}</Empty>)}
    </Loaded>
  );
}
