import type { JSX } from "preact";
import { duration, large, largest, number, share, smallest } from "../core/format";
import { t } from "../core/words";
import { useSize } from "../parts/basics";
import { hideTip, showTip } from "../parts/tooltip";
import { Legend } from "./bars";
import { seriesColour } from "./colours";

const [HEIGHT, LEFT, TOP, BOTTOM, RIGHT] = [400, 84, 12, 38, 20];

export interface RoofPoint {
  name: string;
  category: string;
  ps: number;
  flops_per_byte: number;
  flops_per_s: number;
}

export interface Roof {
  /** 0 when it is not known. */
  flops_per_s: number;
  memories: { name: string; bytes_per_s: number }[];
}

function decades(values: number[]): number[] {
  const last = Math.floor(Math.log10(largest(values) * 1.1)) + 1;
  const first = Math.min(Math.floor(Math.log10(smallest(values))), last - 3);
  return Array.from({ length: last - first + 1 }, (_, i) => 10 ** (first + i));
}

function logScale(ticks: number[], from: number, to: number): (value: number) => number {
  return (value) => from + (Math.log(value / ticks[0]!) / Math.log(ticks.at(-1)! / ticks[0]!)) * (to - from);
}

/** `points` are positive, and the longest comes first. */
export function Roofline({ points, roof }: { points: RoofPoint[]; roof: Roof }): JSX.Element {
  const [ref, width] = useSize();
  const peak = roof.flops_per_s;
  const memories = peak ? roof.memories : [];
  const xTicks = decades([
    ...points.map((point) => point.flops_per_byte),
    ...memories.map((memory) => peak / memory.bytes_per_s),
  ]);
  const yTicks = decades([...points.map((point) => point.flops_per_s), ...(peak ? [peak] : [])]);
  const [x, y] = [logScale(xTicks, LEFT, width - RIGHT), logScale(yTicks, HEIGHT - BOTTOM, TOP)];
  const categories = [...new Set(points.map(({ category }) => category))].slice(0, 8);
  const colourOf = (category: string): string =>
    categories.includes(category) ? seriesColour(categories.indexOf(category)) : "idle";

  const hover = (event: MouseEvent, point: RoofPoint): void => {
    const limit = Math.min(peak, point.flops_per_byte * (memories[0]?.bytes_per_s ?? Infinity));
    showTip(event, point.name, [
      [t("Time"), duration(point.ps)],
      [t("Rate"), `${large(point.flops_per_s)}FLOP/s`],
      ["FLOP/B", number(point.flops_per_byte)],
      [t("Of the roof"), share(point.flops_per_s, limit)],
    ]);
  };

  return (
    <div class="chart">
      <div ref={ref}>
        <svg class="plot" width={width} height={HEIGHT} role="img" aria-label={t("Roofline")}>
          {xTicks.map((tick) => (
            <>
              <path class="grid" d={`M${x(tick)} ${TOP}V${HEIGHT - BOTTOM}`} />
              <text x={x(tick)} y={HEIGHT - BOTTOM + 15} text-anchor="middle">
                {tick < 1 ? tick.toPrecision(1) : number(tick)}
              </text>
            </>
          ))}
          {yTicks.map((tick) => (
            <>
              <path class="grid" d={`M${LEFT} ${y(tick)}H${width - RIGHT}`} />
              <text x={LEFT - 8} y={y(tick) + 4} text-anchor="end">
                {large(tick).replace(/\.0+/, "")}FLOP/s
              </text>
            </>
          ))}
          <text x={(LEFT + width) / 2} y={HEIGHT - 4} text-anchor="middle">
            {t("Arithmetic intensity (FLOP per byte)")}
          </text>
          {memories.map(({ name, bytes_per_s }) => {
            const from = Math.max(xTicks[0]!, yTicks[0]! / bytes_per_s);
            const [x0, y0, x1] = [x(from), y(from * bytes_per_s), x(peak / bytes_per_s)];
            const angle = (Math.atan2(y(peak) - y0, x1 - x0) * 180) / Math.PI;
            return (
              <>
                <path class="roof" d={`M${x0} ${y0}L${x1} ${y(peak)}H${width - RIGHT}`} />
                <text
                  transform={`translate(${x0} ${y0}) rotate(${angle})`}
                  x={12}
                  y={-6}
                >{`${name} ${large(bytes_per_s)}B/s`}</text>
              </>
            );
          })}
          {memories.length > 0 && (
            <text x={width - RIGHT - 4} y={y(peak) - 6} text-anchor="end">{`${large(peak)}FLOP/s`}</text>
          )}
          {points.map((point) => (
            <circle
              cx={x(point.flops_per_byte)}
              cy={y(point.flops_per_s)}
              r={3 + 9 * Math.sqrt(point.ps / points[0]!.ps || 0)}
              fill={`var(--${colourOf(point.category)})`}
              onMouseMove={(event) => hover(event, point)}
              onMouseLeave={hideTip}
            />
          ))}
        </svg>
      </div>
      <Legend items={categories.map((name) => ({ name, colour: colourOf(name) }))} />
    </div>
  );
}
