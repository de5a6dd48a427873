import type { JSX } from "preact";
import { clamp, largest, smallest } from "../core/format";
import { themeColour } from "../core/settings";
import { useSize } from "../parts/basics";
import { hideTip, showTip } from "../parts/tooltip";
import { Canvas, fitText, type Pen } from "./canvas";
import { css, heat } from "./colours";

const TOP = 20;

interface HeatMapProps {
  label: string;
  rows: string[];
  columns: string[];
  /** Row after row. */
  values: (number | undefined)[];
  format: (value: number) => string;
  fromZero?: boolean;
  onPick?: (row: number, column: number) => void;
}

export function HeatMap({ label, rows, columns, values, format, fromZero, onPick }: HeatMapProps): JSX.Element {
  const [ref, width] = useSize();
  const known = values.filter((value) => value !== undefined);
  const least = fromZero ? 0 : smallest(known);
  const most = Math.max(largest(known), least * 1.5); // A difference of a percent must not look like a fire.
  const left = Math.min(220, 16 + 6.4 * largest(rows.map((name) => name.length)));
  const across = Math.min((width - left) / columns.length, 320);
  const down = clamp(Math.floor(520 / rows.length), 1, 30);

  const draw = (pen: Pen): void => {
    const [ink, muted] = [themeColour("text"), themeColour("muted")];
    const gap = across > 5 && down > 5 ? 1 : 0;
    pen.textAlign = "center";
    values.forEach((value, place) => {
      if (value === undefined) return;
      const [x, y] = [left + (place % columns.length) * across, TOP + Math.floor(place / columns.length) * down];
      pen.fillStyle = css(heat((value - least) / (most - least)));
      pen.fillRect(Math.round(x), y, Math.max(1, Math.round(x + across) - Math.round(x) - gap), down - gap);
      pen.fillStyle = ink;
      if (across > 56 && down > 14) pen.fillText(format(value), x + across / 2, y + down / 2);
    });

    pen.fillStyle = muted;
    const every = Math.ceil((16 + 6.4 * largest(columns.map((name) => name.length))) / across);
    columns.forEach((name, place) => place % every || pen.fillText(name, left + (place + 0.5) * across, TOP / 2));
    pen.textAlign = "right";
    rows.forEach(
      (name, place) =>
        place % Math.ceil(14 / down) || fitText(pen, name, left - 8, TOP + (place + 0.5) * down, left - 8),
    );
  };

  const cellAt = (event: MouseEvent): [number, number] | undefined => {
    const [row, column] = [Math.floor((event.offsetY - TOP) / down), Math.floor((event.offsetX - left) / across)];
    return row in rows && column in columns && values[row * columns.length + column] !== undefined
      ? [row, column]
      : undefined;
  };
  const hover = (event: MouseEvent): void => {
    const cell = cellAt(event);
    if (!cell) return hideTip();
    showTip(event, `${rows[cell[0]]} · ${columns[cell[1]]}`, [
      [label, format(values[cell[0] * columns.length + cell[1]]!)],
    ]);
  };
  const pick = (event: MouseEvent): void => {
    const cell = cellAt(event);
    if (cell) onPick?.(...cell);
  };

  const ramp = `linear-gradient(90deg, ${[0, 1 / 3, 2 / 3, 1].map((stop) => css(heat(stop))).join()})`;
  return (
    <div class="chart">
      <div ref={ref}>
        <Canvas
          width={width}
          height={TOP + rows.length * down}
          label={label}
          draw={draw}
          class={onPick && "clickable"}
          onMouseMove={hover}
          onClick={pick}
        />
      </div>
      <div class="legend">
        {format(least)} <i class="ramp" style={{ background: ramp }} /> {format(most)}
      </div>
    </div>
  );
}
