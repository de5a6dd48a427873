import type { JSX } from "preact";
import { Legend, Strip, type Bar } from "../charts/bars";
import { seriesColour } from "../charts/colours";
import { HeatMap } from "../charts/heatmap";
import { Lines, type Line } from "../charts/lines";
import { url, useJson } from "../core/api";
import { duration, instant, largest, millis, number, percent, sum } from "../core/format";
import type { Distribution, Latency, PageProps } from "../core/replies";
import { numberParam, param, update } from "../core/route";
import { label, t } from "../core/words";
import { Card, chosen, Empty, Loaded, Select, Stats, Tabs, type Options } from "../parts/basics";
import { Sheet } from "../parts/sheet";
import { column, LocalTable, type Column, type Row } from "../parts/table";
import { serviceStats } from "./overview";
import { REQUESTS } from "./queries";
import { LATENCIES, placeLink } from "./shares";

// ---- Over time ----

type Period = Record<Latency | "prefill_size" | "decode_size" | "cache_use", Distribution> &
  Record<"input_tokens_per_s" | "output_tokens_per_s" | "waiting" | "in_flight", number>;

function History({ period_ps, periods }: { period_ps: number; periods: Period[] }): JSX.Element {
  const xs = periods.map((_, place) => place * period_ps);
  const line = (name: string, pick: (period: Period) => number | undefined, filled = false): Line => ({
    name,
    values: periods.map((period) => pick(period) ?? null),
    filled,
  });
  const chart = (title: string, format: (value: number) => string, lines: Line[]): JSX.Element => (
    <Card title={title}>
      <Lines xs={xs} lines={lines} format={format} formatX={(x, step) => instant(x, step, xs.at(-1))} height={136} />
    </Card>
  );

  return (
    <div class="columns three">
      {LATENCIES.map(([key, phrase]) =>
        chart(
          t(phrase),
          millis,
          (["p50", "p90", "p99"] as const).map((name) => line(name, (period) => period[key]?.[name])),
        ),
      )}
      {chart(t("Output tokens a second"), number, [
        line(t("Output tokens"), (period) => period.output_tokens_per_s, true),
      ])}
      {chart(t("Input tokens a second"), number, [
        line(t("Input tokens"), (period) => period.input_tokens_per_s, true),
      ])}
      {chart(t("Requests"), number, [
        line(t("In flight"), (period) => period.in_flight, true),
        line(t("Waiting for a first batch"), (period) => period.waiting, true),
      ])}
      {chart(t("Mean batch size"), number, [
        line(t("Decode"), (period) => period.decode_size?.mean),
        line(t("Prefill"), (period) => period.prefill_size?.mean),
      ])}
      {chart(t("KV cache use"), (share) => percent(share * 100), [
        line(t("Mean"), (period) => period.cache_use?.mean, true),
        line(t("Max"), (period) => period.cache_use?.max),
      ])}
    </div>
  );
}

function HistoryTab({ report }: Pick<PageProps, "report">): JSX.Element {
  return (
    <>
      <Stats stats={serviceStats(report)} />
      <Loaded from={useJson<Parameters<typeof History>[0]>(url("api/history"))}>
        {(history) => <History {...history} />}
      </Loaded>
    </>
  );
}

// ---- Requests ----

interface Story {
  id: string;
  start_ps: number;
  end_ps: number;
  evidence: string;
  advice: string;
  phases: { name: string; ms: number; median_ms: number }[];
}

const PHASE_COLOURS: Record<string, string> = {
  tokenize: "transfer",
  queue: "stall",
  kv_wait: "stall",
  preempted: "stall",
  prefill: "communication",
  decode: "compute",
};

function Waterfall({ story }: { story: Story }): JSX.Element {
  const phases = story.phases.filter(({ ms, median_ms }) => ms || median_ms);
  const items = phases.map((phase, place) => ({ ...phase, name: label(phase.name), own_ms: phase.ms, place }));
  const bar = (place: number): JSX.Element => {
    const { name, ms } = phases[place]!;
    const parts = [
      { name: "", value: sum(phases.slice(0, place).map((phase) => phase.ms)) },
      { name: label(name), value: ms, colour: PHASE_COLOURS[name] ?? seriesColour(4) },
    ];
    return <Strip parts={parts} whole={sum(phases.map((phase) => phase.ms))} format={millis} />;
  };
  const columns = [
    column("name", { label: t("Phase") }),
    column("own_ms", { label: t("Time") }),
    column("median_ms"),
    column("place", { label: "", wide: true, render: (place) => bar(Number(place)) }),
  ];
  return (
    <Card
      title={t("Request {0}", story.id)}
      actions={<a href={placeLink(null, story.start_ps, story.end_ps)}>{t("Show in the timeline")}</a>}
    >
      <p class="padded">
        {story.evidence} <span class="muted">{story.advice}</span>
      </p>
      <LocalTable columns={columns} items={items} />
    </Card>
  );
}

function requestParts(row: Row): Required<Bar>[] {
  const [tokenize, queue, prefill, first, whole] = [
    "tokenize_ps",
    "first_queue_ps",
    "prefill_ps",
    "first_token_ps",
    "latency_ps",
  ].map((name) => Number(row[name] ?? 0)) as [number, number, number, number, number];
  const before = first || tokenize + queue + prefill;
  return [
    { name: t("Tokenize"), value: tokenize, colour: "transfer" },
    { name: t("Queue"), value: queue, colour: "stall" },
    { name: t("Prefill"), value: Math.max(before - tokenize - queue, 0), colour: "communication" },
    { name: t("Decode"), value: Math.max(whole - before, 0), colour: "compute" },
  ];
}

function requestColumn({ name }: Column): Partial<Column> | undefined {
  if (name === "name")
    return {
      render: (id) => (
        <button class="link" onClick={() => update({ request: id })}>
          {id}
        </button>
      ),
    };
  if (name === "longest_ps")
    return {
      label: t("Phases"),
      wide: true,
      render: (longest, row) => <Strip parts={requestParts(row)} whole={Number(longest)} format={duration} />,
    };
  return ["tokenize_ps", "first_queue_ps", "prefill_ps"].includes(name) ? { hidden: true } : undefined;
}

function RequestsTab(): JSX.Element {
  const story = useJson<{ request: Story }>(param("request") ? url("api/request", { id: param("request") }) : null);
  return (
    <>
      {param("request") && <Loaded from={story}>{({ request }) => <Waterfall story={request} />}</Loaded>}
      <Sheet
        title={t("Requests")}
        source={{ sql: REQUESTS }}
        sort="start_ps"
        size={25}
        columns={requestColumn}
        actions={<Legend items={requestParts({})} />}
      />
    </>
  );
}

// ---- Experts ----

interface ExpertMap {
  instance: string;
  period: number;
  by: string;
  width: number;
  tokens?: number[];
}

function Experts({ maps }: { maps: ExpertMap[] }): JSX.Element {
  const { tokens, width, by } = maps.find((map) => map.tokens) ?? {};
  if (!tokens || !width) return <Empty>{t("The capture does not record this.")}</Empty>;

  const options: Options = maps.map((map, place) => [
    String(place),
    `${map.instance} · ${t("period {0}", map.period)} · ${label(map.by)}`,
  ]);
  const layers = Array.from({ length: tokens.length / width }, (_, layer) =>
    tokens.slice(layer * width, (layer + 1) * width),
  );
  const columns = Array.from({ length: width }, (_, place) => (by === "rank" ? t("rank {0}", place) : String(place)));
  const note = t(
    "the busiest has {0} times its layer's mean",
    number(largest(layers.map((own) => (largest(own) * width) / (sum(own) || 1)))),
  );
  return (
    <Card
      title={t("Tokens by layer")}
      note={note}
      actions={
        <Select
          label={t("Show")}
          value={chosen("map", options)}
          options={options}
          onChange={(map) => update({ map })}
        />
      }
    >
      <HeatMap
        label={t("Tokens")}
        rows={layers.map((_, layer) => t("layer {0}", layer))}
        columns={columns}
        values={tokens}
        format={number}
      />
    </Card>
  );
}

function ExpertsTab(): JSX.Element {
  return (
    <Loaded from={useJson<ExpertMap[]>(url("api/experts", { map: numberParam("map") }))}>
      {(maps) => <Experts maps={maps} />}
    </Loaded>
  );
}

export function ServingPage({ report }: PageProps): JSX.Element {
  const tabs: Options = [
    ["history", t("Over time")],
    ["requests", t("Requests")],
    ["experts", t("Expert load")],
  ];
  const tab = chosen("tab", tabs);
  return (
    <>
      <Tabs page="serving" tabs={tabs} />
      {tab === "history" && <HistoryTab report={report} />}
      {tab === "requests" && <RequestsTab />}
      {tab === "experts" && <ExpertsTab />}
    </>
  );
}
