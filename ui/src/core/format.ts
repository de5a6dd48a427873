export const MS = 1e9;
const DASH = "–";

type Amount = number | null | undefined;

const grouped = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });

/** Three significant digits, or all that precede the point. */
export function number(value: Amount): string {
  if (value == null) return DASH;
  if (Number.isInteger(value) || Math.abs(value) >= 99.95) return grouped.format(value);
  return Math.abs(value) < 1e-4 ? value.toExponential(1) : value.toPrecision(3);
}

function scaled(value: Amount, base: number, units: string[]): string {
  if (value == null) return DASH;
  if (!value) return "0";
  let place = 0;
  for (; Math.abs(value) >= 999.5 && place < units.length - 1; place++) value /= base;
  return `${place ? value.toPrecision(3).replace(/e\+3/, "k") : number(value)} ${units[place]}`.trim();
}

const TIME_UNITS = ["ps", "ns", "µs", "ms", "s"];

export function duration(ps: Amount): string {
  return ps != null && Math.abs(ps) >= 999.5e12 ? `${number(ps / 1e12)} s` : scaled(ps, 1000, TIME_UNITS);
}

export function millis(ms: Amount): string {
  return duration(ms == null ? ms : ms * MS);
}

/** A time with enough digits to tell it from one that is `step` away, in the unit that suits `reach`. */
export function instant(ps: number, step = 1000, reach = ps): string {
  const place = Math.max(1, Math.min(4, Math.floor(Math.log10(Math.abs(reach) || 1) / 3)));
  const digits = Math.max(0, Math.min(12, place * 3 - Math.floor(Math.log10(step) + 1e-9)));
  const [whole = "", fraction = ""] = (ps / 1000 ** place).toFixed(digits).split(".");
  return `${whole}${fraction && "."}${fraction.replace(/\d{3}(?=\d)/g, "$&\u2009")} ${TIME_UNITS[place]}`;
}

export function bytes(value: Amount): string {
  return scaled(value, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB"]);
}

export function large(value: Amount): string {
  return scaled(value, 1000, ["", "k", "M", "G", "T", "P", "E"]);
}

export function percent(value: Amount): string {
  return value == null || !Number.isFinite(value) ? DASH : `${value.toFixed(1)}%`;
}

export function share(part: number, whole: number): string {
  return percent((part / whole) * 100);
}

export function signed(value: number, format: (value: number) => string): string {
  return `${value > 0 ? "+" : value < 0 ? "−" : ""}${format(Math.abs(value))}`;
}

/** The least of 1, 2, 5, 10 and so on that is at least `least`. */
export function roundStep(least: number): number {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

export function clamp(value: number, least: number, most: number): number {
  return Math.max(least, Math.min(value, most));
}

export function sum(values: number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

export function largest(values: number[]): number {
  return values.reduce((most, value) => Math.max(most, value), -Infinity);
}

export function smallest(values: number[]): number {
  return values.reduce((least, value) => Math.min(least, value), Infinity);
}
