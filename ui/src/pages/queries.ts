// The queries behind the pages. The server runs them, and each table links to its own.

const WORK = "FROM ops WHERE kind != 'control'";

const TOTALS = `count(*) AS count, avg(dur_ps) AS mean_ps, max(dur_ps) AS max_ps, sum(dur_ps) AS total_ps,
  100.0 * sum(dur_ps) / sum(sum(dur_ps)) OVER () AS share_percent,
  sum(flops) * 1.0 / sum(iif(flops > 0, dur_ps, NULL)) AS tflop_per_s`;

export const OPERATOR_GROUPS = {
  type: `SELECT coalesce(type, name) AS name, kind, ${TOTALS}\n${WORK} GROUP BY 1, 2`,
  kernel: `SELECT name, type, kind, ${TOTALS}\n${WORK} GROUP BY 1, 2, 3`,
  shape: `SELECT coalesce(type, name) AS name, input_shapes, kind, ${TOTALS}\n${WORK} GROUP BY 1, 2, 3`,
  scope: `SELECT scope AS name, source, kind, ${TOTALS}\n${WORK} GROUP BY 1, 2, 3`,
};

export const SCOPE_TIMES = `SELECT scope, coalesce(type, name) AS name, sum(dur_ps) AS ps\n${WORK} GROUP BY 1, 2 ORDER BY 3 DESC`;

export const ROOF_POINTS = `SELECT coalesce(type, name) || coalesce(' ' || input_shapes, '') AS name, coalesce(type, kind) AS category,
  sum(dur_ps) AS ps, total(flops) / total(bytes) AS flops_per_byte, total(flops) * 1e12 / sum(dur_ps) AS flops_per_s
FROM ops WHERE flops > 0 AND bytes > 0 AND dur_ps > 0 GROUP BY 1, 2 ORDER BY 3 DESC LIMIT 1000`;

export const ROOF = "SELECT max(peak_flops) AS flops_per_s, max(peak_bytes_per_s) AS bytes_per_s FROM devices";

export const STALLS = `SELECT cause, subject AS name, detail, count(*) AS count, max(dur_ps) AS max_ps, sum(dur_ps) AS total_ps
FROM stalls GROUP BY 1, 2, 3`;

export function memoryPools(device: number): string {
  return `SELECT pool, max(allocated_bytes) AS peak_bytes, time_ps, count(*) AS events
FROM memory WHERE device_id = ${device} AND allocated_bytes IS NOT NULL GROUP BY 1`;
}

/** Each pool's blocks by size: those allocated up to its peak, less those freed. */
export function liveAtPeak(device: number): string {
  return `WITH peaks AS (SELECT pool, max(allocated_bytes), id AS last FROM memory WHERE device_id = ${device} GROUP BY 1)
SELECT m.pool, abs(change_bytes) AS block_bytes, sum(iif(change_bytes > 0, 1, -1)) AS blocks, sum(change_bytes) AS total_bytes
FROM memory m JOIN peaks p ON m.pool = p.pool
WHERE device_id = ${device} AND m.id <= last AND change_bytes != 0 GROUP BY 1, 2 HAVING blocks > 0`;
}

export const LINKS = `SELECT coalesce(c.rank, d.id) AS rank, peer_rank, sum(bytes) AS bytes, sum(busy_ps) AS busy_ps
FROM links l JOIN devices d ON d.id = l.device_id JOIN captures c ON c.id = d.capture_id GROUP BY 1, 2`;

export const WAITS = `SELECT rank, last_rank AS peer_rank, sum(wait_ps) AS wait_ps
FROM collectives WHERE last_rank IS NOT NULL AND last_rank != rank GROUP BY 1, 2`;

export const COLLECTIVES = `SELECT coalesce(type, name) AS name, comm_group, rank, count(*) AS count, sum(bytes) AS total_bytes,
  sum(dur_ps) AS total_ps, sum(wait_ps) AS waiting_ps, sum(transfer_ps) AS transfer_ps, sum(last_rank = rank) AS times_last
FROM collectives GROUP BY 1, 2, 3`;

export const REQUESTS = `SELECT name, start_ps - min(start_ps) OVER () AS start_ps, input_tokens, output_tokens, first_token_ps, per_token_ps,
  queue_ps, dur_ps AS latency_ps, preemptions, tokenize_ps, first_queue_ps, prefill_ps, max(dur_ps) OVER () AS longest_ps
FROM requests`;

export const EXAMPLES = {
  "Top operators": `SELECT name, count(*) AS count, sum(dur_ps) AS total_ps\n${WORK}\nGROUP BY 1 ORDER BY 3 DESC`,
  "Longest slices": `SELECT s.name, t.name AS track, start_ps, dur_ps\nFROM slices s JOIN tracks t ON t.id = s.track_id\nORDER BY dur_ps DESC LIMIT 1000`,
  Stalls: `${STALLS} ORDER BY total_ps DESC`,
  Steps: "SELECT * FROM steps",
  Requests: "SELECT * FROM requests ORDER BY latency_ps DESC",
};
