import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { hideTip } from "../parts/tooltip";

export const FONT = '11px Inter, system-ui, "Segoe UI", sans-serif';
const CHARACTER_WIDTH = 6.2;

export type Pen = CanvasRenderingContext2D;

interface CanvasProps extends Omit<JSX.HTMLAttributes<HTMLCanvasElement>, "ref"> {
  width: number;
  height: number;
  label: string;
  draw: (pen: Pen) => void;
}

/** Draws in CSS pixels after each render, at most once a frame. */
export function Canvas({ width, height, label, draw, ...rest }: CanvasProps): JSX.Element {
  const ref = useRef<HTMLCanvasElement>(null);
  useLayoutEffect(() => {
    const canvas = ref.current!;
    canvas.ariaBusy = "true";
    const frame = requestAnimationFrame(() => {
      const [across, down] = [Math.round(width * devicePixelRatio), Math.round(height * devicePixelRatio)];
      if (canvas.width !== across || canvas.height !== down) Object.assign(canvas, { width: across, height: down });

      const pen = canvas.getContext("2d")!;
      pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
      pen.clearRect(0, 0, width, height);
      Object.assign(pen, { font: FONT, textBaseline: "middle", textAlign: "left" });
      if (width > 0 && height > 0) draw(pen);
      canvas.ariaBusy = "false";
    });
    return () => cancelAnimationFrame(frame);
  });
  return <canvas ref={ref} role="img" aria-label={label} style={{ width, height }} onMouseLeave={hideTip} {...rest} />;
}

/** As much of the text as fits. */
export function fitText(pen: Pen, text: string, x: number, y: number, room: number): void {
  const fits = Math.floor(room / CHARACTER_WIDTH);
  if (fits >= 3 || text.length <= fits)
    pen.fillText(text.length <= fits ? text : `${text.slice(0, fits - 1)}…`, x, y, room);
}
