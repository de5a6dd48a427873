// The frame around every page: the run, the list of pages, and the settings.
import type { JSX } from "preact";
import { useEffect, useErrorBoundary, useRef } from "preact/hooks";
import { url, useJson } from "./core/api";
import type { PageProps, Report, Run } from "./core/replies";
import { go, link, param, route } from "./core/route";
import { choose, settings } from "./core/settings";
import { useStore } from "./core/store";
import { t, type Phrase } from "./core/words";
import { DiffPage } from "./pages/diff";
import { HloPage } from "./pages/hlo";
import { MemoryPage } from "./pages/memory";
import { OperatorsPage } from "./pages/operators";
import { Overview } from "./pages/overview";
import { RanksPage } from "./pages/ranks";
import { outermost, runOptions, RunsPage, runTitle } from "./pages/runs";
import { ServingPage } from "./pages/serving";
import { SqlPage } from "./pages/sql";
import { ToolsPage } from "./pages/tools";
import {
  Failure,
  Facts,
  Icon,
  IconButton,
  isTyping,
  Loaded,
  PartialBanner,
  Select,
  type IconName,
} from "./parts/basics";
import { Tooltip } from "./parts/tooltip";
import { TimelinePage } from "./timeline/page";
import type { Tracks } from "./timeline/tracks";

interface Page {
  name: IconName;
  title: Phrase;
  /** The timeline has none: it does not wait for the report. */
  View?: (props: PageProps) => JSX.Element;
  applies?: (run: Run, tools: string[]) => boolean;
}

const PAGES: Page[] = [
  { name: "overview", title: "Overview", View: Overview },
  { name: "serving", title: "Serving", View: ServingPage, applies: (run) => run.kind === "serving" },
  { name: "timeline", title: "Timeline" },
  { name: "operators", title: "Operators", View: OperatorsPage },
  { name: "memory", title: "Memory", View: MemoryPage, applies: (run) => run.kind !== "serving" },
  { name: "hlo", title: "HLO", View: HloPage, applies: (_, tools) => tools.includes("graph_viewer") },
  { name: "ranks", title: "Ranks", View: RanksPage, applies: (run) => run.kind !== "serving" },
  { name: "diff", title: "Diff", View: DiffPage },
  { name: "sql", title: "SQL", View: SqlPage },
  { name: "tools", title: "More tools", View: ToolsPage, applies: (run) => run.kind === "xplane" },
];

const KEYS: [string, Phrase][] = [
  ["1 – 9", "Go to a page"],
  ["/", "Search or filter"],
  ["W  S", "Zoom in and out"],
  ["A  D", "Pan left and right"],
  ["Ctrl + wheel", "Zoom at the pointer"],
  ["Shift + drag", "Pan"],
  ["Drag", "Select a range, and see its totals"],
  ["Enter, Shift + Enter", "Next and previous match"],
  ["F", "Zoom to the selection"],
  ["0", "Show everything"],
  ["[  ]", "Follow a flow back or forward"],
  ["C", "Critical path"],
  ["Esc", "Clear the selection"],
];

function Switches(): JSX.Element {
  const { theme, language } = settings.value;
  return (
    <>
      <button
        class="plain"
        lang={language === "en" ? "zh" : "en"}
        onClick={() => choose({ language: language === "en" ? "zh" : "en" })}
      >
        {language === "en" ? "中文" : "English"}
      </button>
      <IconButton
        icon="theme"
        title={t("Light or dark")}
        onClick={() => choose({ theme: theme === "dark" ? "light" : "dark" })}
      />
    </>
  );
}

function Help(): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  useEffect(() => {
    const listen = (event: KeyboardEvent): void => {
      if (isTyping(event)) return;
      if (event.key === "?") dialog.current!.showModal();
      else if (event.key === "/")
        document.querySelector<HTMLElement>("main input[type=search], main textarea")?.focus();
      else if (/^[1-9]$/.test(event.key))
        document.querySelectorAll<HTMLElement>(".pages a")[Number(event.key) - 1]?.click();
      else return;
      event.preventDefault();
    };
    addEventListener("keydown", listen);
    return () => removeEventListener("keydown", listen);
  }, []);

  return (
    <>
      <button class="plain" title={t("Keys")} aria-label={t("Keys")} onClick={() => dialog.current!.showModal()}>
        ?
      </button>
      <dialog ref={dialog} onClick={() => dialog.current!.close()}>
        <h2>{t("Keys")}</h2>
        <Facts facts={KEYS.map(([keys, phrase]) => [keys, t(phrase)])} />
      </dialog>
    </>
  );
}

function Bar({ runs, run, pages }: { runs: Run[]; run?: Run; pages: Page[] }): JSX.Element {
  return (
    <header class="bar">
      <a class="brand" href="#/runs" title={t("Runs")}>
        anyprof
      </a>
      {run && (
        <Select
          label={t("Run")}
          value={run.name}
          options={runOptions(runs)}
          onChange={(name) => go(link(route.value.page, { run: name }))}
        />
      )}
      <nav class="pages grow">
        {pages.map(({ name, title }) => (
          <a href={link(name)} aria-current={name === route.value.page && "page"}>
            <Icon name={name} />
            {t(title)}
          </a>
        ))}
      </nav>
      <Help />
      <Switches />
    </header>
  );
}

/** A fault in one page leaves the others usable. */
function Guarded({ children }: { children: JSX.Element }): JSX.Element {
  const [error] = useErrorBoundary((fault) => console.error(fault)) as [Error | undefined, unknown];
  return error ? <Failure message={error.message} /> : children;
}

function RunView({ runs, run }: { runs: Run[]; run: Run }): JSX.Element {
  // The timeline asks for the report only once it has its tracks, whose load the report then shares.
  const tracks = useJson<Tracks>(route.value.page === "timeline" ? url("api/tracks") : null);
  const wantsReport = useRef(false);
  wantsReport.current ||= !tracks.pending;
  const report = useJson<Report>(wantsReport.current ? url("api/report") : null);
  const listed = useJson<string[]>(run.kind === "xplane" ? url("run_tools") : null);
  const tools = listed.data ?? [];
  const pages = PAGES.filter(({ applies }) => applies?.(run, tools) ?? true);
  const page = pages.find(({ name }) => name === route.value.page);

  useEffect(() => {
    if (page) document.title = `${t(page.title)} · ${runTitle(run)} · anyprof`;
    else if (!listed.pending) go(link("overview"), "replace");
  });

  const ready = { ...report, data: listed.pending || !page ? undefined : report.data };
  return (
    <>
      <Bar runs={runs} run={run} pages={pages} />
      {report.data && <PartialBanner notices={report.data} />}
      <main key={page?.name} class={page?.name}>
        <Guarded>
          {page?.name === "timeline" ? (
            <TimelinePage tracks={tracks} />
          ) : (
            <Loaded from={ready}>
              {(data) => page?.View && <page.View run={run} runs={runs} report={data} tools={tools} />}
            </Loaded>
          )}
        </Guarded>
      </main>
    </>
  );
}

export function App(): JSX.Element {
  const { page } = useStore(route);
  useStore(settings);

  // Coming back to the list looks for new runs.
  const listing = useJson<Run[]>(url("api/runs", { run: null, again: page === "runs" }));
  const runs = listing.data ?? [];
  const run = page === "runs" ? undefined : runs.find(({ name }) => name === param("run"));

  useEffect(() => {
    const [first, second] = outermost(runs);
    if (!page && first && !second) go(link("overview", { run: first.name }), "replace");
    if (!run) document.title = "anyprof";
  }, [listing.data, page]);

  return (
    <>
      {run ? (
        <RunView key={run.name} runs={runs} run={run} />
      ) : (
        <>
          <Bar runs={runs} pages={[]} />
          <main>
            {listing.data && param("run") && <Failure message={t("There is no run called {0}.", param("run"))} />}
            <Loaded from={listing}>{() => (page || outermost(runs).length !== 1) && <RunsPage runs={runs} />}</Loaded>
          </main>
        </>
      )}
      <Tooltip />
    </>
  );
}

/** What `report --html` writes. */
export function SavedReport({ title, report }: { title: string; report: Report }): JSX.Element {
  useStore(settings);
  document.title = `${title} · anyprof`;
  return (
    <>
      <header class="bar">
        <span class="brand">anyprof</span>
        <h1 class="grow">{title}</h1>
        <Switches />
      </header>
      <PartialBanner notices={report} />
      <main>
        <Overview report={report} saved />
      </main>
      <Tooltip />
    </>
  );
}
