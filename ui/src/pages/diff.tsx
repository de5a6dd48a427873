import type { JSX } from "preact";
import { url, useJson } from "../core/api";
import { largest, millis, number, percent, signed } from "../core/format";
import type { Latency, Notices, PageProps } from "../core/replies";
import { param, update } from "../core/route";
import { label, t, type Phrase } from "../core/words";
import { Card, Empty, Loaded, PartialBanner, Select, Stats, type Stat } from "../parts/basics";
import { column, LocalTable } from "../parts/table";
import { runOptions } from "./runs";
import { LATENCIES } from "./shares";

interface Measure {
  before: number;
  after: number;
  delta: number;
  changed: boolean;
}

interface Change {
  delta_ms: number;
}

interface Diff extends Notices, Record<"step_ms" | "device_ms" | "exposed_communication_ms" | "idle_ms", Measure> {
  changes: Change[];
  scopes: Change[];
  serving?: Record<Latency, Measure>;
  cautions: string[];
}

function statOf(title: Phrase, { before, after, delta, changed }: Measure): Stat {
  const change = `${signed(delta, millis)}${before ? ` (${signed((delta / before) * 100, percent)})` : ""}`;
  return [
    t(title),
    changed ? change : t("Within noise"),
    `${millis(before)} → ${millis(after)}`,
    changed ? (delta > 0 ? "worse" : "better") : undefined,
  ];
}

function Changes({ title, changes, names }: { title: Phrase; changes: Change[]; names: string[] }): JSX.Element {
  const most = largest(changes.map(({ delta_ms }) => Math.abs(delta_ms)));
  const delta = (ms: number): JSX.Element => (
    <span class={`meter ${ms > 0 ? "worse" : "better"}`}>
      <i style={{ "--filled": `${(Math.abs(ms) / most) * 100}%` }} />
      <span>{signed(ms, millis)}</span>
    </span>
  );
  const columns = [
    ...names.map((name, place) =>
      column(name, {
        wide: !place,
        ...((name === "side" || name === "category") && { render: (key) => label(String(key)) }),
      }),
    ),
    column("runs_before", { hidden: true }),
    column("runs_after", {
      label: t("Count"),
      render: (after, row) =>
        after === row.runs_before
          ? number(Number(after))
          : `${number(Number(row.runs_before))} → ${number(Number(after))}`,
    }),
    column("before_ms"),
    column("after_ms"),
    column("delta_ms", { label: t("Change"), render: (ms) => delta(Number(ms)) }),
  ];
  return (
    <Card title={t(title)} note={t("per step")}>
      {changes.length ? (
        <LocalTable columns={columns} items={changes} size={15} />
      ) : (
        <Empty>{t("Nothing stands out from the noise.")}</Empty>
      )}
    </Card>
  );
}

function Comparison({ diff }: { diff: Diff }): JSX.Element {
  const { serving } = diff;
  const hasWork = diff.step_ms.before > 0 || !serving;
  return (
    <>
      <PartialBanner notices={diff} />
      {diff.cautions.map((caution) => (
        <p class="banner">{caution}</p>
      ))}
      {serving && <Stats stats={LATENCIES.map(([key, phrase]) => statOf(phrase, serving[key]))} />}
      {hasWork && (
        <>
          <Stats
            stats={[
              statOf("Step time", diff.step_ms),
              statOf("Device time", diff.device_ms),
              statOf("Exposed communication", diff.exposed_communication_ms),
              statOf("Idle", diff.idle_ms),
            ]}
          />
          <Changes title="What changed" changes={diff.changes} names={["name", "scope", "side", "category"]} />
          <Changes title="Device time by scope" changes={diff.scopes} names={["scope"]} />
        </>
      )}
    </>
  );
}

export function DiffPage({ run, runs }: PageProps): JSX.Element {
  const before = param("before");
  const diff = useJson<Diff>(before ? url("api/diff", { before }) : null);
  const options = runOptions(runs);
  return (
    <>
      <div class="toolbar">
        <Select
          label={t("Before")}
          value={before}
          options={[["", "…"], ...options]}
          onChange={(name) => update({ before: name })}
        />
        <Select label={t("After")} value={run.name} options={options} onChange={(name) => update({ run: name })} />
        <button disabled={!before} onClick={() => update({ run: before, before: run.name })}>
          {t("Swap")}
        </button>
      </div>
      {before ? (
        <Loaded from={diff}>{(data) => <Comparison diff={data} />}</Loaded>
      ) : (
        <Empty>
          {t(
            runs.length > 1
              ? "Choose a run to compare this one with."
              : "Serve a folder that holds two runs to compare them.",
          )}
        </Empty>
      )}
    </>
  );
}
