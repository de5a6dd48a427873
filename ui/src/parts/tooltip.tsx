import type { JSX } from "preact";
import { route } from "../core/route";
import { Store, useStore } from "../core/store";

export type TipLine = [label: string, value: string, colour?: string];

const tip = new Store<{ x: number; y: number; title: string; lines: TipLine[] } | null>(null);

export function showTip(at: { clientX: number; clientY: number }, title: string, lines: TipLine[] = []): void {
  tip.set({ x: at.clientX, y: at.clientY, title, lines });
}

export function hideTip(): void {
  if (tip.value) tip.set(null);
}

route.follow(hideTip);

export function Swatch({ colour }: { colour: string }): JSX.Element {
  return <i class="swatch" style={{ background: `var(--${colour})` }} />;
}

export function Tooltip(): JSX.Element | null {
  const shown = useStore(tip);
  if (!shown) return null;

  const { x, y } = shown;
  const style = {
    ...(x < innerWidth * 0.6 ? { left: x + 14 } : { right: innerWidth - x + 14 }),
    ...(y < innerHeight * 0.7 ? { top: y + 14 } : { bottom: innerHeight - y + 14 }),
  };
  return (
    <div class="tooltip" role="tooltip" style={style}>
      <b>{shown.title}</b>
      {shown.lines.map(([name, value, colour]) => (
        <div>
          {colour && <Swatch colour={colour} />}
          <span class="muted grow">{name}</span>
          {value}
        </div>
      ))}
    </div>
  );
}
