import type { JSX } from "preact";
import { useLayoutEffect } from "preact/hooks";
import uPlot from "uplot";
import { settings, themeColour } from "../core/settings";
import { t } from "../core/words";
import { Empty, useSize } from "../parts/basics";
import { hideTip, showTip, type TipLine } from "../parts/tooltip";
import { Legend } from "./bars";
import { FONT } from "./canvas";
import { seriesColour } from "./colours";

export interface Line {
  name: string;
  values: (number | null)[];
  colour?: string;
  filled?: boolean;
}

interface LinesProps {
  xs: number[];
  lines: Line[];
  format: (value: number) => string;
  formatX: (value: number, step: number) => string;
  /** Says more about the point at this place. */
  titleOf?: (place: number) => string;
  stepped?: boolean;
  /** Ticks fall on powers of two. */
  binary?: boolean;
  height?: number;
}

const POWERS_OF_TWO = Array.from({ length: 50 }, (_, power) => 2 ** power);

function colourOf(line: Line, place: number): string {
  return line.colour ?? seriesColour(place);
}

function options(props: LinesProps, width: number): uPlot.Options {
  const { xs, lines, format, formatX } = props;
  const axis = {
    font: FONT,
    stroke: themeColour("muted"),
    grid: { stroke: themeColour("line"), width: 1 },
    ticks: { show: false },
  };
  const hover = (plot: uPlot): void => {
    const { idx: place, left = 0, top = 0 } = plot.cursor;
    if (place == null || !plot.over.matches(":hover")) return hideTip();
    const box = plot.over.getBoundingClientRect();
    const title = props.titleOf?.(place) ?? formatX(xs[place]!, (plot.scales.x!.max! - plot.scales.x!.min!) / 1000);
    const values = lines.flatMap((line, i): TipLine[] =>
      line.values[place] == null ? [] : [[line.name, format(line.values[place]), colourOf(line, i)]],
    );
    showTip({ clientX: box.left + left, clientY: box.top + top }, title, values);
  };

  return {
    width,
    height: props.height ?? 180,
    padding: [10, 24, 0, 0],
    legend: { show: false },
    cursor: { y: false, sync: { key: "page" } },
    scales: { x: { time: false }, y: { range: (_, least, most) => [Math.min(0, least), most * 1.06 || 1] } },
    hooks: { setCursor: [hover] },
    axes: [
      {
        ...axis,
        size: 26,
        space: 60,
        values: (_, ticks, _axis, _space, step) => ticks.map((tick) => formatX(tick, step)),
      },
      {
        ...axis,
        size: 66,
        ...(props.binary && { incrs: POWERS_OF_TWO }),
        values: (_, ticks) => ticks.map((tick) => format(tick)),
      },
    ],
    series: [
      {},
      ...lines.map((line, place) => ({
        stroke: themeColour(colourOf(line, place)),
        fill: line.filled ? `${themeColour(colourOf(line, place))}30` : undefined,
        width: 1.5,
        spanGaps: true,
        points: { show: line.values.filter((value) => value != null).length < 3 },
        ...(props.stepped && { paths: uPlot.paths.stepped!({ align: 1 }) }),
      })),
    ],
  };
}

function Plot(props: LinesProps): JSX.Element {
  const [ref, width] = useSize();
  useLayoutEffect(() => {
    if (!width) return;
    const plot = new uPlot(options(props, width), [props.xs, ...props.lines.map(({ values }) => values)], ref.current!);
    return () => plot.destroy();
  }, [width, settings.value, JSON.stringify([props.xs, props.lines])]);
  return <div ref={ref} style={{ height: props.height ?? 180 }} />;
}

/** A drag zooms in, and a double click out. */
export function Lines(props: LinesProps): JSX.Element {
  if (!props.lines.some(({ values }) => values.some((value) => value != null)))
    return <Empty>{t("The capture does not record this.")}</Empty>;
  return (
    <div class="chart">
      <Plot {...props} />
      <Legend items={props.lines.map((line, place) => ({ name: line.name, colour: colourOf(line, place) }))} />
    </div>
  );
}
