import type { JSX } from "preact";
import { Bars, Strip } from "../charts/bars";
import { Columns } from "../charts/columns";
import { bytes, largest, millis, number, percent, share, sum } from "../core/format";
import type { Device, Finding, Report } from "../core/replies";
import { go, link, param, update } from "../core/route";
import { label, t, type Phrase } from "../core/words";
import { Card, Empty, Select, Stats, type Options, type Stat } from "../parts/basics";
import { column, LocalTable, type Column } from "../parts/table";
import { deviceTitle, LATENCIES, PARTS, partsOf, periodLink, periodsByStep, placeLink } from "./shares";

interface Props {
  report: Report;
  /** In a file, where there are no other pages to link to. */
  saved?: boolean;
}

const COST_UNITS: Record<Report["cost_per"], Phrase> = { step: "per step", request: "per request", capture: "in all" };

const FINDING_PAGES: Record<string, [page: string, title: Phrase]> = {
  hot_op: ["operators", "Operators"],
  data_movement: ["operators", "Operators"],
  slow_rank: ["ranks", "Ranks"],
  exposed_communication: ["ranks", "Ranks"],
  memory_pressure: ["memory", "Memory"],
  queueing: ["serving", "Serving"],
  kv_pressure: ["serving", "Serving"],
};

export function serviceStats({ serving }: Report): Stat[] {
  if (!serving) return [];
  const latencies = LATENCIES.slice(0, 3).map(([key, phrase]): Stat => [
    t(phrase),
    millis(serving[key]?.p50),
    t("median; p99 {0}", millis(serving[key]?.p99)),
  ]);
  return [
    [
      t("Requests"),
      number(serving.requests),
      t("{0} complete, {1} a second", number(serving.complete), number(serving.requests_per_s)),
    ],
    [
      t("Output tokens a second"),
      number(serving.output_tokens_per_s),
      t("input: {0}", number(serving.input_tokens_per_s)),
    ],
    ...latencies,
    [
      t("Peak KV cache use"),
      percent(serving.cache_use && serving.cache_use.max * 100),
      t("preemptions: {0}", number(serving.preemptions)),
    ],
  ];
}

function stepStats({ step, devices, cost_per }: Report): Stat[] {
  const memory = largest(devices.map((device) => device.peak_memory_bytes ?? 0));
  const steps = largest(devices.map((device) => device.steps?.count ?? 0));
  const stats: Stat[] = [];
  if (step) {
    stats.push(
      cost_per === "step"
        ? [t("Step time"), millis(step.total_ms), t("mean over steps: {0}", steps)]
        : [t("Active time"), millis(step.total_ms), t("no steps are marked")],
    );
    for (const { name, value, colour } of partsOf(step)) {
      if (value || colour === "idle") stats.push([name, share(value, step.total_ms), millis(value)]);
    }
  }
  if (memory > 0) stats.push([t("Peak memory"), bytes(memory)]);
  return [...stats, [t("Devices"), number(devices.length), [...new Set(devices.map(({ name }) => name))].join(", ")]];
}

function FindingItem({ finding, report, saved }: Props & { finding: Finding }): JSX.Element {
  const { device_id, start_ps, end_ps } = finding.place;
  const [page, title] = FINDING_PAGES[finding.kind] ?? [];
  const filter = finding.kind === "hot_op" ? finding.subject : "";
  return (
    <li>
      <div class="cost">
        {finding.cost_ms ? (
          <>
            <b>{millis(finding.cost_ms)}</b>
            <span class="muted">
              {t(COST_UNITS[report.cost_per])} · {percent(finding.percent)}
            </span>
          </>
        ) : (
          <b>!</b>
        )}
      </div>
      <div class="grow">
        <h3>
          {label(finding.kind)} {finding.subject && <code>{finding.subject}</code>}
        </h3>
        <p>{finding.evidence}</p>
        <p class="muted">{finding.advice}</p>
        {saved ? (
          <details>
            <summary class="muted">SQL</summary>
            <code>{finding.sql}</code>
          </details>
        ) : (
          <p class="links">
            {start_ps !== null && end_ps !== null && (
              <a href={placeLink(device_id, start_ps, end_ps)}>{t("Show in the timeline")}</a>
            )}
            {page && title && <a href={link(page, { filter })}>{t(title)}</a>}
            {finding.sql && <a href={link("sql", { query: finding.sql })}>{t("Run its query")}</a>}
          </p>
        )}
      </div>
    </li>
  );
}

function Findings({ report, saved }: Props): JSX.Element {
  return (
    <Card title={t("Findings")} note={t("by the time that a fix would save")}>
      {report.findings.length ? (
        <ol class="findings">
          {report.findings.map((finding) => (
            <FindingItem finding={finding} report={report} saved={saved} />
          ))}
        </ol>
      ) : (
        <Empty>
          {t(
            report.step || report.serving ? "Nothing stands out." : "The capture holds no work of a device to analyse.",
          )}
        </Empty>
      )}
    </Card>
  );
}

function Steps({ report, saved }: Props): JSX.Element {
  const { devices } = report;
  const steps = periodsByStep(
    report.periods.filter(({ device_id }) => !param("device") || String(device_id) === param("device")),
  );
  const stacks = steps.map(([step, periods]) => ({
    name: String(step ?? ""),
    title: step === null ? t("Active time") : t("step {0}", step),
    values: PARTS.map(([key]) => sum(periods.map((period) => period[key])) / periods.length),
  }));
  const options: Options = [
    ["", t("Mean of all")],
    ...devices.map((device): Options[number] => [String(device.id), deviceTitle(device, devices)]),
  ];

  return (
    <Card
      title={t("Where each step's time went")}
      actions={
        devices.length > 1 && (
          <Select
            label={t("Device")}
            value={param("device")}
            options={options}
            onChange={(device) => update({ device })}
          />
        )
      }
    >
      <Columns
        label={t("Step time")}
        parts={partsOf(report.step!)}
        stacks={stacks}
        format={millis}
        height={188}
        onPick={saved ? undefined : (place) => go(periodLink(steps[place]![1][0]!))}
      />
    </Card>
  );
}

export function Categories({ report }: Props): JSX.Element {
  const items = Object.entries(report.categories_ms).map(([name, value]) => ({ name: label(name), value }));
  return (
    <Card title={t("Device time by category")} note={t(report.cost_per === "step" ? "per step" : "in all")}>
      <Bars items={items.sort((a, b) => b.value - a.value)} format={millis} />
    </Card>
  );
}

function Breakdown({ report }: Props): JSX.Element {
  const idle = report.step!.idle.map(({ cause, subject, ms }) => ({
    name: subject ? `${label(cause)}: ${subject}` : label(cause),
    value: ms,
    colour: "stall",
  }));

  const unit = t(report.cost_per === "step" ? "per step" : "in all");
  return (
    <div class="columns">
      <Categories report={report} />
      <Card title={t("Idle time by what the host was doing")} note={unit}>
        <Bars items={idle} format={millis} />
      </Card>
    </div>
  );
}

function TopOperators({ report, saved }: Props): JSX.Element {
  const columns = [
    column("name", {
      wide: true,
      render: (name) => (saved ? name : <a href={link("operators", { filter: name })}>{name}</a>),
    }),
    column("category", { render: (name) => label(String(name ?? "")) }),
    column("scope"),
    ...["count", "mean_ms", "total_ms", "share_percent"].map((name) => column(name)),
  ];
  return (
    <Card title={t("Top operators")} note={t("over the whole capture")}>
      <LocalTable columns={columns} items={report.top_ops.map((op) => ({ ...op, share_percent: op.percent }))} />
    </Card>
  );
}

export function Devices({ devices }: { devices: Device[] }): JSX.Element {
  const longest = largest(devices.map(({ active_ms }) => active_ms));
  const columns: Column[] = [
    column("device"),
    column("name"),
    column("host", { hidden: devices.every(({ host }) => !host) }),
    column("id", {
      label: t("Active time"),
      wide: true,
      render: (id) => (
        <Strip parts={partsOf(devices.find((device) => device.id === id)!)} whole={longest} format={millis} />
      ),
    }),
    column("op_count", { label: t("Operators") }),
    column("step_ms", { label: t("Step time"), hidden: devices.every(({ steps }) => !steps) }),
    ...PARTS.map(([key]) => column(key, { hidden: devices.every((device) => !device[key]) })),
    column("peak_memory_bytes", { hidden: devices.every((device) => device.peak_memory_bytes === null) }),
  ];
  return (
    <Card title={t("Devices")}>
      <LocalTable
        columns={columns}
        items={devices.map((device) => ({
          ...device,
          device: deviceTitle(device, devices),
          step_ms: device.steps?.mean_ms,
        }))}
        size={16}
      />
    </Card>
  );
}

export function Latencies({ report }: Props): JSX.Element {
  const figures = ["mean", "p50", "p90", "p99", "max"].map((name) =>
    column(name, { ...(name[0] === "p" && { label: name }), render: (ms) => millis(ms as number | null) }),
  );
  return (
    <Card title={t("Latencies")}>
      <LocalTable
        columns={[column("name", { wide: true }), ...figures]}
        items={LATENCIES.map(([key, phrase]) => ({ name: t(phrase), ...report.serving![key] }))}
      />
    </Card>
  );
}

export function Overview({ report, saved }: Props): JSX.Element {
  const hasSteps = report.periods.some(({ step }) => step !== null);
  return (
    <>
      <Stats stats={report.serving ? serviceStats(report) : stepStats(report)} />
      <div class="columns">
        <Findings report={report} saved={saved} />
        {report.serving ? <Latencies report={report} /> : hasSteps && <Steps report={report} saved={saved} />}
      </div>
      {report.step && <Breakdown report={report} />}
      {report.top_ops.length > 0 && <TopOperators report={report} saved={saved} />}
      {report.devices.length > 0 && <Devices devices={report.devices} />}
      {report.warnings.length > 0 && (
        <Card title={t("Warnings")}>
          <LocalTable columns={[column("message", { wide: true }), column("path")]} items={report.warnings} />
        </Card>
      )}
    </>
  );
}
