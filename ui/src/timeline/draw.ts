import { fitText, type Pen } from "../charts/canvas";
import { colourOfName, type Rgb } from "../charts/colours";
import { bytes, clamp, duration, instant, large, roundStep } from "../core/format";
import { settings, themeColour } from "../core/settings";
import { roomOf, rowOfTrack, visibleRows, xOf, type Scene } from "./scene";
import { drawnTrack, HEADER, LANE, lanesWithin, laneTop, type Place, type Row, type Span, type Track } from "./tracks";
import { MARK_BITS, STALL, type Shown, type TrackData } from "./window";

export const MAP_HEIGHT = 30;
const NARROWEST_LABEL = 24;

const INKS = ["text", "muted", "line", "surface", "raised", "accent", "compute"] as const;
type Inks = Record<(typeof INKS)[number], string>;

export function counterFormat({ name }: Track): (value: number) => string {
  return /\bbytes\b/i.test(name) ? bytes : large;
}

// ---- Slices. Each lane is painted as one line of pixels and then stretched: far quicker than a rectangle each. ----

const lanesImage = document.createElement("canvas");

function packed([red, green, blue]: Rgb): number {
  return (blue << 16) | (green << 8) | red;
}

function paintLanes(scene: Scene, data: TrackData, [first, end]: Span, pixels: Uint32Array, across: number): void {
  const { slices = [], names = [] } = data;
  const colours = names.map((name) => packed(colourOfName(name)));
  const stall = packed(settings.value.theme === "dark" ? [176, 64, 58] : [240, 134, 124]);
  const scale = across / (scene.view[1] - scene.view[0]);
  const offset = scene.shown!.span[0] - scene.view[0];

  for (let i = 0; i < slices.length; i += 5) {
    const marks = slices[i + 2]!;
    const lane = marks >> MARK_BITS;
    const left = Math.floor((offset + slices[i]!) * scale);
    const right = Math.max(
      Math.ceil((offset + slices[i]! + slices[i + 1]!) * scale + devicePixelRatio - 1),
      left + Math.ceil(devicePixelRatio),
    );
    if (lane < first || lane >= end || right <= 0 || left >= across) continue;

    const colour = marks & STALL ? stall : colours[slices[i + 3]!]!;
    const line = (lane - first) * across;
    pixels.fill(
      colour | (((marks & scene.marks) === scene.marks ? 255 : 50) << 24),
      line + Math.max(left, 0),
      line + Math.min(right, across),
    );
    if (right - left > 4 && left >= 0) pixels[line + left] = colour | (60 << 24);
  }
}

function drawLabels(
  pen: Pen,
  scene: Scene,
  row: Row,
  { slices = [], names = [] }: TrackData,
  [first, end]: Span,
): void {
  pen.textAlign = "center";
  for (let i = 0; i < slices.length; i += 5) {
    const lane = slices[i + 2]! >> MARK_BITS;
    const start = scene.shown!.span[0] + slices[i]!;
    const left = Math.max(xOf(scene, start), 0);
    const right = Math.min(xOf(scene, start + slices[i + 1]!), scene.width);
    if (right - left < NARROWEST_LABEL || lane < first || lane >= end) continue;

    pen.globalAlpha = (slices[i + 2]! & scene.marks) === scene.marks ? 1 : 0.35;
    fitText(pen, names[slices[i + 3]!]!, (left + right) / 2, laneTop(row, lane) + LANE / 2, right - left - 6);
  }
}

function drawSlices(pen: Pen, scene: Scene, row: Row, data: TrackData, inks: Inks): void {
  const lanes = lanesWithin(row, ...roomOf(scene, row));
  const [across, count] = [Math.round(scene.width * devicePixelRatio), lanes[1] - lanes[0]];
  if (count <= 0) return;

  const image = new ImageData(across, count);
  paintLanes(scene, data, lanes, new Uint32Array(image.data.buffer), across);
  if (lanesImage.width < across || lanesImage.height < count)
    Object.assign(lanesImage, { width: across, height: Math.max(count, 64) });
  lanesImage.getContext("2d", { willReadFrequently: true })!.putImageData(image, 0, 0);

  pen.imageSmoothingEnabled = false;
  pen.globalAlpha = row.track ? 1 : 0.6;
  pen.drawImage(lanesImage, 0, 0, across, count, 0, laneTop(row, lanes[0]), scene.width, count * LANE);
  pen.fillStyle = inks.surface;
  for (let lane = lanes[0] + 1; lane < lanes[1]; lane++) pen.fillRect(0, laneTop(row, lane) - 1, scene.width, 1);

  pen.fillStyle = inks.text;
  if (row.track) drawLabels(pen, scene, row, data, lanes);
}

// ---- Counters ----

function drawCounter(pen: Pen, scene: Scene, row: Row, track: Track, samples: number[], inks: Inks): void {
  const [least, most] = [Math.min(track.least ?? 0, 0), Math.max(track.most ?? 0, 0)];
  const y = (value: number): number =>
    row.y + row.height - 2 - ((value - least) / (most - least || 1)) * (row.height - 6);
  const x = (time: number): number => clamp(xOf(scene, time), -2, scene.width + 2);

  pen.beginPath();
  pen.moveTo(x(scene.shown!.span[0] + (samples[0] ?? 0)), y(0));
  for (let i = 0, last = 0; i < samples.length; last = samples[i + 3]!, i += 4) {
    for (const value of [last, samples[i + 1]!, samples[i + 2]!, samples[i + 3]!])
      pen.lineTo(x(scene.shown!.span[0] + samples[i]!), y(value));
  }
  pen.lineTo(x(scene.all.end), y(samples.at(-1) ?? 0));
  pen.strokeStyle = inks.compute;
  pen.stroke();
  pen.lineTo(x(scene.all.end), y(0));
  pen.fillStyle = `${inks.compute}40`;
  pen.fill();

  drawTag(pen, counterFormat(track)(most), 2, row.y + 10, inks.muted, `${inks.surface}d0`);
}

// ---- What lies over the tracks ----

function drawTag(pen: Pen, text: string, x: number, y: number, ink: string, paper: string): void {
  pen.fillStyle = paper;
  pen.fillRect(x, y - 8, pen.measureText(text).width + 8, 16);
  pen.fillStyle = ink;
  pen.textAlign = "left";
  pen.fillText(text, x + 4, y);
}

function topOf(scene: Scene, place: Place): number | undefined {
  const row = rowOfTrack(scene.rows, place[1]);
  return row && laneTop(row, place[2]);
}

function drawFlow(pen: Pen, scene: Scene, [from, to]: [Place, Place]): void {
  const [y0, y1] = [topOf(scene, from), topOf(scene, to)].map((top) => top && top + LANE / 2);
  if (y0 === undefined || y1 === undefined) return;

  const [x0, x1] = [Math.min(from[4], Math.max(from[3], to[3])), to[3]].map((time) =>
    clamp(xOf(scene, time), -1e4, 1e4),
  ) as Span;
  const bend = clamp((x1 - x0) / 2, 14, 90);
  pen.beginPath();
  pen.moveTo(x0, y0);
  pen.bezierCurveTo(x0 + bend, y0, x1 - bend - 5, y1, x1 - 5, y1);
  pen.stroke();
  pen.fill(new Path2D(`M${x1} ${y1}l-6 -3.5v7z`));
}

function drawSelection(pen: Pen, scene: Scene, inks: Inks): void {
  pen.strokeStyle = pen.fillStyle = `${inks.text}50`;
  scene.shown?.flows.forEach((flow) => drawFlow(pen, scene, flow));
  pen.strokeStyle = pen.fillStyle = inks.text;
  pen.lineWidth = scene.flows.length > 20 ? 0.6 : 1.25;
  scene.flows.forEach((flow) => drawFlow(pen, scene, flow));

  const top = scene.selected && topOf(scene, scene.selected);
  if (!scene.selected || top === undefined) return;
  const [left, right] = [scene.selected[3], scene.selected[4]].map((time) =>
    clamp(xOf(scene, time), -4, scene.width + 4),
  ) as Span;
  pen.lineWidth = 2;
  pen.strokeRect(left, top, Math.max(right - left, 2), LANE - 1);
}

function drawRange(pen: Pen, scene: Scene, inks: Inks): void {
  if (!scene.range) return;
  const { span, tracks } = scene.range;
  const [left, right] = span.map((time) => clamp(xOf(scene, time), -2, scene.width + 2)) as Span;
  if (right < 0 || left > scene.width) return;

  pen.fillStyle = `${inks.accent}22`;
  for (const row of visibleRows(scene)) {
    const [top, bottom] = roomOf(scene, row);
    if (!tracks.length || tracks.includes(drawnTrack(row)?.id ?? -1))
      pen.fillRect(left, top, right - left, bottom - top);
  }
  pen.fillStyle = inks.accent;
  for (const x of [left, right]) pen.fillRect(Math.round(x), MAP_HEIGHT, 1, scene.height);
  pen.fillRect(left, HEADER - 13, right - left, 2);

  const text = duration(span[1] - span[0]);
  drawTag(pen, text, (left + right - pen.measureText(text).width) / 2 - 4, HEADER - 12, inks.surface, inks.accent);
}

// ---- The map of the whole, and the ruler ----

/** 1 for each pixel in which a track is busy. */
function loadOf(map: Shown, slices: number[]): Uint8Array {
  const { view, width } = map.wish;
  const load = new Uint8Array(width);
  for (let i = 0; i < slices.length; i += 5) {
    const left = ((map.span[0] + slices[i]! - view[0]) / (view[1] - view[0])) * width;
    load.fill(
      1,
      Math.max(Math.floor(left), 0),
      Math.max(Math.floor(left + (slices[i + 1]! / (view[1] - view[0])) * width) + 1, 0),
    );
  }
  return load;
}

function drawMap(pen: Pen, scene: Scene, inks: Inks): void {
  if (!scene.map) return;
  const tracks = [...scene.map.tracks.values()];
  const pitch = (MAP_HEIGHT - 8) / tracks.length;
  pen.fillStyle = `${inks.compute}a0`;
  tracks.forEach(({ slices = [] }, place) => {
    const load = loadOf(scene.map!, slices);
    for (let left = load.indexOf(1), right; left >= 0; left = load.indexOf(1, right)) {
      right = load.indexOf(0, left) >>> 0;
      pen.fillRect(left, 4 + place * pitch, Math.min(right, load.length) - left, pitch - 1);
    }
  });

  const [left, right] = scene.view.map((time) => xOf({ ...scene, view: scene.map!.wish.view }, time)) as Span;
  pen.fillStyle = `${inks.raised}90`;
  pen.fillRect(0, 0, left, MAP_HEIGHT);
  pen.fillRect(right, 0, scene.width, MAP_HEIGHT);
  pen.strokeStyle = inks.accent;
  pen.strokeRect(Math.round(left) + 0.5, 1.5, Math.max(Math.round(right - left) - 1, 1), MAP_HEIGHT - 3);
}

function drawRuler(pen: Pen, scene: Scene, inks: Inks): void {
  const { view, width, all } = scene;
  const reach = Math.max(view[1] - all.start, 1);
  const room = 44 + 6 * instant(reach, (view[1] - view[0]) / 10).length;
  const step = roundStep(((view[1] - view[0]) / width) * room);
  for (let tick = Math.max(0, Math.floor((view[0] - all.start) / step)); all.start + tick * step < view[1]; tick++) {
    const x = Math.round(xOf(scene, all.start + tick * step));
    pen.fillStyle = inks.line;
    pen.fillRect(x, MAP_HEIGHT, 1, scene.height);
    pen.fillStyle = inks.muted;
    pen.fillText(instant(tick * step, step, reach), x + 5, (MAP_HEIGHT + HEADER) / 2);
  }
  pen.fillStyle = inks.line;
  for (const y of [MAP_HEIGHT, HEADER - 1]) pen.fillRect(0, y, width, 1);
}

// ---- The whole ----

function clipped(pen: Pen, width: number, [top, bottom]: Span, draw: () => void): void {
  pen.save();
  pen.beginPath();
  pen.rect(0, top, width, bottom - top);
  pen.clip();
  draw();
  pen.restore();
}

function drawRow(pen: Pen, scene: Scene, row: Row, inks: Inks): void {
  const data = scene.shown?.tracks.get(drawnTrack(row)?.id ?? -1);
  pen.fillStyle = inks.raised;
  if (!row.track && !row.group.isQuiet) pen.fillRect(0, row.y, scene.width, row.height);
  pen.fillStyle = inks.line;
  pen.fillRect(0, row.y + row.height - 1, scene.width, 1);

  if (data?.samples) drawCounter(pen, scene, row, row.track!, data.samples, inks);
  else if (data) drawSlices(pen, scene, row, data, inks);
}

export function drawScene(pen: Pen, scene: Scene): void {
  const inks = Object.fromEntries(INKS.map((name) => [name, themeColour(name)])) as Inks;
  drawMap(pen, scene, inks);
  drawRuler(pen, scene, inks);
  for (const row of visibleRows(scene))
    clipped(pen, scene.width, roomOf(scene, row), () => drawRow(pen, scene, row, inks));

  pen.fillStyle = inks.muted;
  if (scene.top > HEADER) pen.fillRect(0, scene.top - 1, scene.width, 1);
  drawRange(pen, scene, inks);
  clipped(pen, scene.width, [HEADER, scene.height], () => drawSelection(pen, scene, inks));
}
