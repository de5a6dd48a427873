import type { JSX } from "preact";
import { fetchJson, url, useLoaded } from "../core/api";
import type { Run } from "../core/replies";
import { link, numberParam, param, update } from "../core/route";
import { settings } from "../core/settings";
import { label, t, type Phrase } from "../core/words";
import { Card, Empty, FilterBox, type Options } from "../parts/basics";
import { Pager } from "../parts/table";

const PAGE_SIZE = 50;

const KINDS: Record<Run["kind"], Phrase> = {
  msprof: "Ascend msprof",
  framework: "Ascend framework",
  results: "Ascend results",
  serving: "LLM serving",
  xplane: "XPlane",
  chrome: "Chrome trace",
};

interface Health {
  status: "valid" | "unparsed" | "invalid";
  damaged: boolean;
  devices: Record<string, number>;
  missing: string[];
}

/** A job is named by its folder and a star. */
export function runTitle({ name, members }: Run): string {
  return members.length ? name.replace(/\/?\*$/, "") || t("All captures") : name;
}

/** The runs that are part of no job, by name. */
export function outermost(runs: Run[]): Run[] {
  const joined = new Set(runs.flatMap(({ members }) => members));
  return runs
    .filter(({ name }) => !joined.has(name))
    .sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
}

export function runOptions(runs: Run[]): Options {
  return outermost(runs).flatMap((run): Options => [
    [run.name, runTitle(run)],
    ...run.members.map((name): Options[number] => [name, `\u2003${name}`]),
  ]);
}

// Checks go one at a time, so that they never hold up a run that is opened meanwhile.
let lastCheck: Promise<unknown> = Promise.resolve();

function checkInTurn(address: string, signal: AbortSignal): Promise<Health> {
  const check = lastCheck.then(() => fetchJson<Health>(address, signal));
  lastCheck = check.catch(() => undefined);
  return check;
}

function RunRow({ run }: { run: Run }): JSX.Element {
  const health = useLoaded(
    run.remote ? null : url("api/health", { run: run.name, lang: settings.value.language }),
    checkInTurn,
  );
  const { data, error } = health;
  const status =
    error !== undefined ? "invalid" : data?.damaged && data.status !== "invalid" ? "partial" : data?.status;
  const note = error ?? (status === "unparsed" ? t("It opens without parsing.") : data?.missing.join(" "));

  return (
    <tr aria-busy={health.pending}>
      <td class="run">
        <a href={link("overview", { run: run.name })}>{runTitle(run)}</a>
        {run.members.length > 0 && (
          <details>
            <summary class="muted">{t("{0} captures", run.members.length)}</summary>
            {run.members.map((name) => (
              <a href={link("overview", { run: name })}>{name.slice(name.lastIndexOf("/") + 1)}</a>
            ))}
          </details>
        )}
      </td>
      <td>{t(KINDS[run.kind])}</td>
      <td class="text">
        {Object.entries(data?.devices ?? {})
          .map(([name, count]) => `${count} × ${name}`)
          .join(", ") || <span class="muted">–</span>}
      </td>
      <td>
        {status ? (
          <span class={`badge ${status}`}>{label(status)}</span>
        ) : (
          <span class="muted">{run.remote ? t("Fetched when opened") : "…"}</span>
        )}
      </td>
      <td class="wide muted" title={note}>
        {note}
      </td>
      <td class="number muted">
        {new Date(run.modified_s * 1000).toLocaleString("sv", { dateStyle: "short", timeStyle: "short" })}
      </td>
    </tr>
  );
}

export function RunsPage({ runs }: { runs: Run[] }): JSX.Element {
  const filter = param("filter").toLowerCase();
  const offset = numberParam("offset") ?? 0;
  const shown = outermost(runs)
    .filter(({ name, members }) => [name, ...members].join().toLowerCase().includes(filter))
    .sort((a, b) => b.modified_s - a.modified_s);
  const actions = (
    <>
      <FilterBox
        value={param("filter")}
        hint={t("Filter")}
        onChange={(text) => update({ filter: text, offset: null }, "replace")}
      />
      <Pager offset={offset} size={PAGE_SIZE} count={shown.length} onChange={(to) => update({ offset: to || null })} />
    </>
  );

  if (!runs.length)
    return <Empty>{t("There is no profile in the served folder yet. Reload once one is written.")}</Empty>;
  return (
    <Card title={t("Runs")} actions={actions}>
      <div class="scroller">
        <table class="roomy">
          <thead>
            <tr>
              <th>{t("Run")}</th>
              <th>{t("Kind")}</th>
              <th>{t("Devices")}</th>
              <th colSpan={2}>{t("Health")}</th>
              <th class="number">{t("Modified")}</th>
            </tr>
          </thead>
          <tbody>
            {shown.slice(offset, offset + PAGE_SIZE).map((run) => (
              <RunRow key={run.name} run={run} />
            ))}
          </tbody>
        </table>
      </div>
    </Card>
  );
}
