import type { JSX } from "preact";
import { HeatMap } from "../charts/heatmap";
import { bytes, duration, millis, MS } from "../core/format";
import { records, type PageProps, type Period, type Shares } from "../core/replies";
import { go, link, update } from "../core/route";
import { t } from "../core/words";
import { Card, chosen, Empty, Loaded, Select, type Options } from "../parts/basics";
import { Sheet, useSheet } from "../parts/sheet";
import { Devices } from "./overview";
import { COLLECTIVES, LINKS, WAITS } from "./queries";
import { runTitle } from "./runs";
import { deviceTitle, PARTS, periodLink, periodsByStep } from "./shares";

function StepMap({ report }: Pick<PageProps, "report">): JSX.Element {
  const options: Options = [
    ["idle_ms", t("Idle")],
    ["total", t("Step time")],
    ...PARTS.slice(0, -1).map(([key, phrase]): Options[number] => [key, t(phrase)]),
  ];
  const measure = chosen("measure", options);
  const valueOf = (period: Period): number =>
    measure === "total" ? (period.end_ps - period.start_ps) / MS : period[measure as keyof Shares];
  const devices = report.devices
    .filter(({ id }) => report.periods.some(({ device_id }) => device_id === id))
    .sort((a, b) => (a.rank ?? 0) - (b.rank ?? 0));
  const steps = periodsByStep(report.periods);
  const byDevice = steps.map(([, periods]) => new Map(periods.map((period) => [period.device_id, period])));
  const cells = devices.flatMap(({ id }) => byDevice.map((periods) => periods.get(id)));

  return (
    <Card
      title={t("Rank by step")}
      note={t("click a cell to see it in the timeline")}
      actions={
        <Select label={t("Show")} value={measure} options={options} onChange={(next) => update({ measure: next })} />
      }
    >
      {cells.length ? (
        <HeatMap
          label={options.find(([key]) => key === measure)![1]}
          rows={devices.map((device) => deviceTitle(device, report.devices))}
          columns={steps.map(([step]) => (step === null ? t("Active time") : t("step {0}", step)))}
          values={cells.map((period) => period && valueOf(period))}
          format={millis}
          onPick={(row, column) => go(periodLink(cells[row * steps.length + column]!))}
        />
      ) : (
        <Empty>{t("The capture holds no work of a device to analyse.")}</Empty>
      )}
    </Card>
  );
}

interface Pair {
  rank: number;
  peer_rank: number;
  bytes: number;
  busy_ps: number;
  wait_ps: number;
}

function Matrix({
  pairs,
  valueOf,
  ...rest
}: {
  fromZero?: boolean;
  pairs: Pair[];
  label: string;
  valueOf: (pair: Pair) => number;
  format: (value: number) => string;
}): JSX.Element {
  if (!pairs.length) return <Empty>{t("The capture does not record this.")}</Empty>;

  const ranks = [...new Set(pairs.flatMap(({ rank, peer_rank }) => [rank, peer_rank]))].sort((a, b) => a - b);
  const values = new Map(
    pairs
      .filter((pair) => Number.isFinite(valueOf(pair)))
      .map((pair) => [`${pair.rank} ${pair.peer_rank}`, valueOf(pair)]),
  );
  const names = ranks.map((rank) => t("rank {0}", rank));
  return (
    <HeatMap
      {...rest}
      rows={names}
      columns={names}
      values={ranks.flatMap((from) => ranks.map((to) => values.get(`${from} ${to}`)))}
    />
  );
}

function Matrices(): JSX.Element {
  const options: Options = [
    ["bytes", t("Bytes")],
    ["rate", t("Bandwidth")],
  ];
  const showsRate = chosen("links", options) === "rate";
  const traffic = showsRate
    ? {
        label: t("Bandwidth"),
        valueOf: (pair: Pair) => pair.bytes / (pair.busy_ps / 1e12),
        format: (rate: number) => `${bytes(rate)}/s`,
      }
    : { label: t("Bytes"), valueOf: (pair: Pair) => pair.bytes, format: bytes };
  return (
    <div class="columns">
      <Card
        title={t("Communication matrix")}
        note={t("from the row to the column")}
        actions={
          <Select
            label={t("Show")}
            value={chosen("links", options)}
            options={options}
            onChange={(links) => update({ links })}
          />
        }
      >
        <Loaded from={useSheet({ sql: LINKS })}>{(page) => <Matrix pairs={records(page)} {...traffic} />}</Loaded>
      </Card>
      <Card title={t("Who waited for whom")} note={t("the row for the column, in collectives")}>
        <Loaded from={useSheet({ sql: WAITS })}>
          {(page) => (
            <Matrix
              pairs={records(page)}
              label={t("Waiting")}
              valueOf={(pair) => pair.wait_ps}
              format={duration}
              fromZero
            />
          )}
        </Loaded>
      </Card>
    </div>
  );
}

export function RanksPage({ run, runs, report }: PageProps): JSX.Element {
  const job = runs.find(({ members }) => members.includes(run.name));
  return (
    <>
      {job && (
        <p>
          {t("This is one capture of a job.")} <a href={link("ranks", { run: job.name })}>{runTitle(job)}</a>
        </p>
      )}
      <StepMap report={report} />
      <Matrices />
      {report.devices.length > 1 && <Devices devices={report.devices} />}
      <Sheet
        title={t("Collectives")}
        source={{ sql: COLLECTIVES }}
        sort="-total_ps"
        size={20}
        columns={({ name }) => ({ wide: name === "name" })}
      />
    </>
  );
}
