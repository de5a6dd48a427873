// What the server sends, as far as several pages read it.

export interface Run {
  name: string;
  kind: "msprof" | "framework" | "results" | "serving" | "xplane" | "chrome";
  modified_s: number;
  /** It lies in a store, and any question about it fetches it. */
  remote: boolean;
  /** The runs that a job joins. */
  members: string[];
}

export interface Notices {
  partial: boolean;
  damage: { path: string; message: string }[];
  warnings: { path: string; message: string }[];
}

export interface Shares {
  compute_ms: number;
  exposed_communication_ms: number;
  transfer_ms: number;
  idle_ms: number;
  communication_ms: number;
}

export interface Finding {
  kind: string;
  subject: string;
  cost_ms: number | null;
  percent: number | null;
  evidence: string;
  advice: string;
  sql: string;
  place: { device_id: number | null; start_ps: number | null; end_ps: number | null };
}

export interface Device extends Shares {
  id: number;
  name: string;
  number: number;
  rank: number | null;
  host: string;
  op_count: number;
  active_ms: number;
  steps: { count: number; mean_ms: number } | null;
  peak_memory_bytes: number | null;
}

export interface Period extends Shares {
  device_id: number;
  rank: number;
  step: number | null;
  start_ps: number;
  end_ps: number;
}

export interface TopOp {
  name: string;
  category: string | null;
  scope: string | null;
  count: number;
  total_ms: number;
  mean_ms: number;
  percent: number;
}

export type Distribution = { count: number; mean: number; p50: number; p90: number; p99: number; max: number } | null;

export interface Service {
  requests: number;
  complete: number;
  requests_per_s: number;
  input_tokens_per_s: number;
  output_tokens_per_s: number;
  preemptions: number;
  cache_use: Distribution;
  batch_size: Distribution;
}

export interface Report extends Notices {
  findings: Finding[];
  cost_per: "step" | "request" | "capture";
  step: (Shares & { total_ms: number; idle: { cause: string; subject: string | null; ms: number }[] }) | null;
  serving?: Service & Record<Latency, Distribution>;
  devices: Device[];
  top_ops: TopOp[];
  periods: Period[];
  categories_ms: Record<string, number>;
}

export type Latency = "first_token_ms" | "per_token_ms" | "latency_ms" | "queue_ms";

export type Cell = string | number | null;

export interface SheetPage {
  tables: number[];
  columns: { name: string; label: string }[];
  properties: Record<string, string>;
  cut: boolean;
  count: number;
  rows: Cell[][];
  sum: number;
  groups: [string, number][];
}

/** The rows as objects. */
export function records<T>({ columns, rows }: SheetPage): T[] {
  return rows.map((row) => Object.fromEntries(columns.map(({ name }, i) => [name, row[i]])) as T);
}

/** What the pages of a run are given. */
export interface PageProps {
  run: Run;
  runs: Run[];
  report: Report;
  /** XProf's tools that have data for it. */
  tools: string[];
}
