import type { JSX } from "preact";
import { largest, roundStep, share, sum } from "../core/format";
import { themeColour } from "../core/settings";
import { t } from "../core/words";
import { useSize } from "../parts/basics";
import { hideTip, showTip, type TipLine } from "../parts/tooltip";
import { Legend } from "./bars";
import { Canvas, type Pen } from "./canvas";

const [LEFT, TOP, BOTTOM, WIDEST] = [58, 8, 20, 72];

interface ColumnsProps {
  label: string;
  parts: { name: string; colour: string }[];
  /** Each has a value for each part. */
  stacks: { name: string; title: string; values: number[] }[];
  format: (value: number) => string;
  height?: number;
  onPick?: (place: number) => void;
}

/** Stacked columns. */
export function Columns({ label, parts, stacks, format, height = 200, onPick }: ColumnsProps): JSX.Element {
  const [ref, width] = useSize();
  const pitch = (width - LEFT) / stacks.length;
  const tallest = largest(stacks.map(({ values }) => sum(values))) || 1;
  const step = roundStep(tallest / 5);
  const y = (value: number): number =>
    height - BOTTOM - (value / (Math.ceil(tallest / step) * step)) * (height - BOTTOM - TOP);

  const draw = (pen: Pen): void => {
    pen.textAlign = "right";
    for (let value = 0; value < tallest + step * 0.999; value += step) {
      pen.fillStyle = themeColour("line");
      pen.fillRect(LEFT, Math.round(y(value)), width, 1);
      pen.fillStyle = themeColour("muted");
      pen.fillText(format(value), LEFT - 8, y(value));
    }

    pen.textAlign = "center";
    const colours = parts.map(({ colour }) => themeColour(colour));
    const muted = themeColour("muted");
    const thickness = pitch > 4 ? Math.min(pitch * 0.78, WIDEST) : Math.max(pitch, 1);
    stacks.forEach(({ name, values }, place) => {
      const middle = LEFT + (place + 0.5) * pitch;
      let below = 0;
      values.forEach((value, part) => {
        pen.fillStyle = colours[part]!;
        pen.fillRect(middle - thickness / 2, y(below + value), thickness, y(below) - y(below + value));
        below += value;
      });
      pen.fillStyle = muted;
      if (place % Math.ceil(44 / pitch) === 0) pen.fillText(name, middle, height - 8);
    });
  };

  const placeOf = (event: MouseEvent): number => Math.floor((event.offsetX - LEFT) / pitch);
  const hover = (event: MouseEvent): void => {
    const stack = stacks[placeOf(event)];
    if (!stack) return hideTip();
    const total = sum(stack.values);
    const lines = parts.map(({ name, colour }, part): TipLine => [
      name,
      `${format(stack.values[part]!)} · ${share(stack.values[part]!, total)}`,
      colour,
    ]);
    showTip(event, stack.title, [...lines.filter((_, part) => stack.values[part]), [t("Total"), format(total)]]);
  };

  return (
    <div class="chart">
      <div ref={ref}>
        <Canvas
          width={width}
          height={height}
          label={label}
          draw={draw}
          class={onPick && "clickable"}
          onMouseMove={hover}
          onClick={(event) => stacks[placeOf(event)] && onPick?.(placeOf(event))}
        />
      </div>
      <Legend items={parts.filter((_, part) => stacks.some(({ values }) => values[part]))} />
    </div>
  );
}
