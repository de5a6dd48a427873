// How the pages name devices, latencies and the parts of a step.
import type { Bar } from "../charts/bars";
import type { Device, Latency, Period, Shares } from "../core/replies";
import { link } from "../core/route";
import { t, type Phrase } from "../core/words";

export const PARTS: [keyof Shares, Phrase, colour: string][] = [
  ["compute_ms", "Compute", "compute"],
  ["exposed_communication_ms", "Exposed communication", "communication"],
  ["transfer_ms", "Transfer", "transfer"],
  ["idle_ms", "Idle", "idle"],
];

export const LATENCIES: [Latency, Phrase][] = [
  ["first_token_ms", "Time to first token"],
  ["per_token_ms", "Time per output token"],
  ["latency_ms", "Request latency"],
  ["queue_ms", "Time in queue"],
];

export function partsOf(shares: Shares): Required<Bar>[] {
  return PARTS.map(([key, phrase, colour]) => ({ name: t(phrase), value: shares[key], colour }));
}

/** As short as still tells it from the others. */
export function deviceTitle(device: Device, all: Device[]): string {
  const sharesRank = all.some((other) => other !== device && other.rank === device.rank);
  if (device.rank !== null && !sharesRank) return t("rank {0}", device.rank);
  return `${all.some(({ host }) => host !== device.host) ? `${device.host} ` : ""}${t("device {0}", device.number)}`;
}

/** The address of a stretch of a device's time in the timeline. */
export function placeLink(device: number | null, start: number, end: number): string {
  return link("timeline", { place: [start, end, device ?? ""].join("_") });
}

export function periodLink(period: Period): string {
  return placeLink(period.device_id, period.start_ps, period.end_ps);
}

/** Each device's periods, by the number of their step. */
export function periodsByStep(periods: Period[]): [number | null, Period[]][] {
  const steps = new Map<number | null, Period[]>();
  for (const period of periods) {
    if (!steps.has(period.step)) steps.set(period.step, []);
    steps.get(period.step)!.push(period);
  }
  return [...steps].sort(([a], [b]) => (a ?? -1) - (b ?? -1));
}
