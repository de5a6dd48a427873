import type { JSX } from "preact";
import { largest, share, sum } from "../core/format";
import { t } from "../core/words";
import { Empty } from "../parts/basics";
import { Swatch } from "../parts/tooltip";

export interface Bar {
  name: string;
  value: number;
  colour?: string;
}

interface BarsProps {
  items: Bar[];
  format: (value: number) => string;
  total?: number;
  most?: number;
  onPick?: (name: string) => void;
}

/** The first few as bars, and the rest as one. */
export function Bars({
  items,
  format,
  total = sum(items.map(({ value }) => value)),
  most = 8,
  onPick,
}: BarsProps): JSX.Element {
  if (!items.length || !(total > 0)) return <Empty>{t("Nothing to show.")}</Empty>;

  const first = items.slice(0, items.length > most ? most - 1 : most);
  const rest = { name: t("All others"), value: total - sum(first.map(({ value }) => value)), colour: "idle" };
  const shown = items.length > most ? [...first, rest] : first;
  const longest = largest(shown.map(({ value }) => value));
  return (
    <div class="bars">
      {shown.map((bar) => (
        <>
          {onPick && bar !== rest ? (
            <button class="name" title={bar.name} onClick={() => onPick(bar.name)}>
              {bar.name || "–"}
            </button>
          ) : (
            <span class="name" title={bar.name}>
              {bar.name}
            </span>
          )}
          <i style={{ width: `${(bar.value / longest) * 100}%`, background: `var(--${bar.colour ?? "compute"})` }} />
          <span class="number">{format(bar.value)}</span>
          <span class="number muted">{share(bar.value, total)}</span>
        </>
      ))}
    </div>
  );
}

export function Legend({ items }: { items: { name: string; colour: string }[] }): JSX.Element {
  return (
    <div class="legend">
      {items.map(({ name, colour }) => (
        <span>
          <Swatch colour={colour} />
          {name}
        </span>
      ))}
    </div>
  );
}

/** Parts side by side, where `whole` fills the width. */
export function Strip({
  parts,
  whole,
  format,
}: {
  parts: Bar[];
  whole: number;
  format: (value: number) => string;
}): JSX.Element {
  return (
    <span class="strip">
      {parts.map(({ name, value, colour }) => (
        <i
          title={name && `${name}: ${format(value)}`}
          style={{ width: `${(value / whole) * 100}%`, background: colour && `var(--${colour})` }}
        />
      ))}
    </span>
  );
}
