import type { JSX } from "preact";
import { duration, largest, share } from "../core/format";
import { param, update } from "../core/route";
import { themeColour } from "../core/settings";
import { t } from "../core/words";
import { useSize } from "../parts/basics";
import { hideTip, showTip, type TipLine } from "../parts/tooltip";
import { Canvas, fitText, type Pen } from "./canvas";
import { colourOfName, css } from "./colours";

const LEVEL = 22;

export interface Frame {
  name: string;
  ps: number;
  children: Frame[];
  facts?: TipLine[];
}

interface Box {
  frame: Frame;
  /** The place of each frame among its siblings, from the root. */
  path: number[];
  x: number;
  width: number;
}

/** The focused frame and those above it fill the width. */
function layOut(frame: Frame, path: number[], focus: number[], x: number, width: number, boxes: Box[]): Box[] {
  boxes.push({ frame, path, x, width });
  const next = focus[path.length] ?? -1;
  if (frame.children[next]) return layOut(frame.children[next], [...path, next], focus, x, width, boxes);

  frame.children.forEach((child, place) => {
    const own = Math.min(child.ps / frame.ps, 1) * width;
    if (own >= 0.5) layOut(child, [...path, place], [], x, own, boxes);
    x += own;
  });
  return boxes;
}

/** The frames from the root to the focused one. */
export function focusedFrames(root: Frame): Frame[] {
  const frames = [root];
  for (const place of param("focus").split(".")) {
    const child = place ? frames.at(-1)!.children[Number(place)] : undefined;
    if (child) frames.push(child);
  }
  return frames;
}

export function Flame({ root }: { root: Frame }): JSX.Element {
  const [ref, width] = useSize();
  const focus = param("focus").split(".").filter(Boolean).map(Number);
  const boxes = layOut(root, [], focus, 0, width, []);

  const draw = (pen: Pen): void => {
    const ink = themeColour("text");
    for (const { frame, path, x, width: own } of boxes) {
      pen.globalAlpha = path.length < focus.length ? 0.5 : 1;
      pen.fillStyle = css(colourOfName(frame.name));
      pen.fillRect(x, path.length * LEVEL, Math.max(own - 1, 0.5), LEVEL - 1);
      pen.fillStyle = ink;
      fitText(pen, `${frame.name} (${duration(frame.ps)})`, x + 4, (path.length + 0.5) * LEVEL, own - 8);
    }
  };

  const boxAt = ({ offsetX, offsetY }: MouseEvent): Box | undefined =>
    boxes.find(
      ({ path, x, width: own }) => path.length === Math.floor(offsetY / LEVEL) && offsetX >= x && offsetX < x + own,
    );
  const hover = (event: MouseEvent): void => {
    const frame = boxAt(event)?.frame;
    if (!frame) return hideTip();
    showTip(event, frame.name, [
      [t("Time"), duration(frame.ps)],
      [t("Share"), share(frame.ps, root.ps)],
      ...(frame.facts ?? []),
    ]);
  };
  const pick = (event: MouseEvent): void => {
    const box = boxAt(event);
    if (box) update({ focus: box.path.join(".") });
  };

  const height = (largest(boxes.map(({ path }) => path.length)) + 1) * LEVEL;
  return (
    <div class="chart">
      <div ref={ref}>
        <Canvas
          width={width}
          height={height}
          label={t("Flame graph")}
          draw={draw}
          class="clickable"
          onMouseMove={hover}
          onClick={pick}
        />
      </div>
    </div>
  );
}
