// What is on the screen, and what lies under a point of it.
import { clamp } from "../core/format";
import { drawnTrack, LANE, laneCount, laneTop, type Place, type Row, type Span, type Tracks } from "./tracks";
import { MARK_BITS, type Shown } from "./window";

export interface Range {
  span: Span;
  /** Empty for all. */
  tracks: number[];
}

export interface Scene {
  all: Tracks;
  view: Span;
  width: number;
  height: number;
  /** At their places on the screen. */
  rows: Row[];
  /** Where the pinned rows end. */
  top: number;
  shown?: Shown;
  map?: Shown;
  selected?: Place;
  flows: [Place, Place][];
  range?: Range;
  /** A slice without all of these marks is faded. */
  marks: number;
}

export function xOf({ view, width }: Scene, time: number): number {
  return ((time - view[0]) / (view[1] - view[0])) * width;
}

export function timeAt({ view, width }: Scene, x: number): number {
  return view[0] + (x / width) * (view[1] - view[0]);
}

/** The part of the screen that a row may draw in. */
export function roomOf({ top, height }: Scene, row: Row): Span {
  return [row.pinned ? row.y : Math.max(row.y, top), Math.min(row.y + row.height, height)];
}

export function visibleRows(scene: Scene): Row[] {
  return scene.rows.filter((row) => roomOf(scene, row)[0] < roomOf(scene, row)[1]);
}

/** A folded group stands for its tracks. */
export function rowOfTrack(rows: Row[], id: number): Row | undefined {
  return (
    rows.find(({ track }) => track?.id === id) ??
    rows.find(({ track, group }) => !track && group.tracks.some((own) => own.id === id))
  );
}

export function rowAt(scene: Scene, y: number): Row | undefined {
  return scene.rows.find((row) => y >= roomOf(scene, row)[0] && y < roomOf(scene, row)[1]);
}

export interface Hit {
  name: string;
  place: Place;
}

/** The nearest slice within a few pixels. */
export function sliceAt(scene: Scene, x: number, y: number): Hit | undefined {
  const row = rowAt(scene, y);
  const track = row && drawnTrack(row);
  const { slices = [], names = [] } = scene.shown?.tracks.get(track?.id ?? -1) ?? {};
  if (!row || !track || !scene.shown) return undefined;

  const lane = clamp(Math.floor((y - laneTop(row, 0)) / LANE), 0, laneCount(row) - 1);
  let hit: Hit | undefined;
  for (let i = 0, nearest = 4; i < slices.length; i += 5) {
    const start = scene.shown.span[0] + slices[i]!;
    const distance = Math.max(xOf(scene, start) - x, x - xOf(scene, start + slices[i + 1]!), 0);
    if (slices[i + 2]! >> MARK_BITS !== lane || distance >= nearest) continue;
    nearest = distance;
    hit = { name: names[slices[i + 3]!]!, place: [slices[i + 4]!, track.id, lane, start, start + slices[i + 1]!] };
  }
  return hit;
}

export function counterAt(scene: Scene, track: number, x: number): number | undefined {
  const samples = scene.shown?.tracks.get(track)?.samples ?? [];
  let value: number | undefined;
  for (let i = 0; i < samples.length && scene.shown!.span[0] + samples[i]! <= timeAt(scene, x); i += 4)
    value = samples[i + 3];
  return value;
}

const SHORTEST_VIEW_PS = 2000;

/** The nearest view that stays about the profile. */
export function confined(all: Tracks, [start, end]: Span): Span {
  const slack = (all.end - all.start) * 0.01 + SHORTEST_VIEW_PS;
  const length = clamp(end - start, Math.max(SHORTEST_VIEW_PS, Math.abs(end) * 1e-12), all.end - all.start + 2 * slack);
  const first = clamp((start + end - length) / 2, all.start - slack, all.end + slack - length);
  return [Math.round(first), Math.round(first + length)];
}

export function around([start, end]: Span, margin = 0.25): Span {
  return [start - (end - start) * margin, end + (end - start) * margin];
}
