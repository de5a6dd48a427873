// The panel below the tracks.
import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { bytes, clamp, duration, instant, large, number, percent } from "../core/format";
import type { Cell } from "../core/replies";
import { link } from "../core/route";
import { label, t } from "../core/words";
import { Facts, IconButton } from "../parts/basics";
import { Sheet } from "../parts/sheet";
import type { Range } from "./scene";
import { trackTitle, type Place, type Tracks } from "./tracks";

interface Named {
  name: string;
  place: Place;
}

export interface Slice extends Named {
  category: string;
  critical?: boolean;
  operator?: Record<string, Cell>;
  parents?: Named[];
  flows?: [Named, Named][];
  flow_count?: number;
  arguments?: [string, Cell][];
}

export function Panel({ children, onClose }: { children: ComponentChildren; onClose: () => void }): JSX.Element {
  const [height, setHeight] = useState(250);
  const resize = (event: JSX.TargetedPointerEvent<HTMLElement>): void => {
    if (event.currentTarget.hasPointerCapture(event.pointerId))
      setHeight(clamp(innerHeight - event.clientY, 60, innerHeight - 200));
  };
  return (
    <aside class="panel" style={{ height }}>
      <div
        class="grip"
        onPointerDown={(event) => event.currentTarget.setPointerCapture(event.pointerId)}
        onPointerMove={resize}
      />
      <span class="close">
        <IconButton icon="close" title={t("Clear the selection")} onClick={onClose} />
      </span>
      <div class="contents">{children}</div>
    </aside>
  );
}

function operatorFact(name: string, value: Cell, { operator = {}, place }: Slice): ComponentChildren {
  const seconds = (place[4] - place[3]) / 1e12;
  if (name === "instruction" && operator.module)
    return <a href={link("hlo", { module: operator.module, node: value })}>{value}</a>;
  if (typeof value !== "number") return value;
  if (name === "flops") return `${large(value)}${seconds ? ` (${large(value / seconds)}FLOP/s)` : ""}`;
  if (name === "bytes") return `${bytes(value)}${seconds ? ` (${bytes(value / seconds)}/s)` : ""}`;
  return name === "occupancy" || name === "utilization" ? percent(value) : number(value);
}

function Section({ title, facts }: { title: string; facts: [string, ComponentChildren][] }): JSX.Element | null {
  if (!facts.length) return null;
  return (
    <section>
      <h3>{title}</h3>
      <Facts facts={facts} />
    </section>
  );
}

export function SliceDetails({
  slice,
  all,
  onPick,
}: {
  slice: Slice;
  all: Tracks;
  onPick: (place: Place) => void;
}): JSX.Element {
  const [id, trackId, , start, end] = slice.place;
  const { flows = [], parents = [], operator = {}, flow_count = 0 } = slice;
  const track = all.tracks.find((own) => own.id === trackId)!;
  const jump = ({ name, place }: Named): [string, ComponentChildren] => [
    duration(place[4] - place[3]),
    <button class="link" title={name} onClick={() => onPick(place)}>
      {name}
    </button>,
  ];

  const causes = flows.filter(([, to]) => to.place[0] === id).map(([from]) => from);
  const effects = flows.filter(([, to]) => to.place[0] !== id).map(([, to]) => to);
  const basics: [string, ComponentChildren][] = [
    [t("Duration"), duration(end - start)],
    [t("Start"), instant(start - all.start)],
    [t("Track"), trackTitle(track)],
    [t("Category"), slice.category],
    [t("Since its launch"), causes[0] && duration(start - causes[0].place[3])],
    [t("Critical path"), slice.critical && t("yes")],
  ];

  return (
    <div class="details">
      <h2 title={slice.name}>{slice.name}</h2>
      <div class="sections">
        <div>
          <Section title={t("Slice")} facts={basics.filter(([, value]) => value)} />
          <Section title={t("Launched by")} facts={causes.map(jump)} />
          <Section title={t("Inside")} facts={parents.map(jump)} />
        </div>
        <Section
          title={t("Operator")}
          facts={Object.entries(operator).map(([name, value]) => [
            name === "flops" ? "FLOPs" : label(name),
            operatorFact(name, value, slice),
          ])}
        />
        <Section title={t("Launches: {0}", number(flow_count - causes.length))} facts={effects.map(jump)} />
        <Section title={t("Arguments")} facts={slice.arguments ?? []} />
      </div>
    </div>
  );
}

/** Without chosen tracks, those that only repeat others are left out. */
export function RangeTotals({
  range,
  all,
  onFind,
}: {
  range: Range;
  all: Tracks;
  onFind: (name: string) => void;
}): JSX.Element {
  const own = all.tracks.filter(({ id }) => !range.tracks.length || range.tracks.includes(id));
  const original = own.filter(({ kind }) => kind !== "summary" && kind !== "counter");
  const [start, end] = range.span;
  const tracks = range.tracks.length ? (original.length ? original : own).map(({ id }) => id).join() : "";
  return (
    <Sheet
      title={t("Totals over {0}", duration(end - start))}
      source={{ start, end, tracks }}
      sort="-self_ps"
      columns={({ name }) =>
        name === "name"
          ? {
              wide: true,
              render: (text) => (
                <button class="link" onClick={() => onFind(String(text))}>
                  {text}
                </button>
              ),
            }
          : undefined
      }
    />
  );
}
