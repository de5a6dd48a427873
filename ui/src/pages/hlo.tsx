import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type * as Graphviz from "@viz-js/viz";
import { fetchText, url, useLoaded, useText } from "../core/api";
import { clamp } from "../core/format";
import { param, update } from "../core/route";
import { t } from "../core/words";
import { asOptions, Card, chosen, Empty, FilterBox, Loaded, Select, useSize } from "../parts/basics";
import { useSheet } from "../parts/sheet";

const LINE_HEIGHT = 18;
const LONGEST_LINE = 2000;
const DEFINITION = /^\s*(?:ROOT )?%?([\w.-]+) = /;

/** Offers the run's modules, and starts on the one that took longest. */
export function WithModule({ children }: { children: (module: string) => JSX.Element }): JSX.Element {
  const list = useText(url("module_list"));
  const busiest = useSheet({
    sql: "SELECT module FROM ops WHERE module IS NOT NULL GROUP BY 1 ORDER BY sum(dur_ps) DESC LIMIT 1",
  });
  return (
    <Loaded from={{ ...list, data: busiest.pending ? undefined : list.data }}>
      {(text) => {
        const modules = text.split(",");
        const named = (name: unknown): string | undefined =>
          modules.find((own) => own === name) ?? modules.find((own) => own.startsWith(`${String(name)}(`));
        const module =
          named(param("module")) ??
          modules.find((own) => own.endsWith(`(${param("program")})`)) ??
          named(busiest.data?.rows[0]?.[0]) ??
          modules[0]!;
        return (
          <>
            <div class="toolbar">
              <Select
                label={t("Module")}
                value={module}
                options={asOptions(modules)}
                onChange={(name) => update({ module: name, node: null, program: null })}
              />
            </div>
            {children(module)}
          </>
        );
      }}
    </Loaded>
  );
}

// ---- The graph ----

let graphviz: Promise<Graphviz.Viz> | undefined;

function loadGraphviz(): Promise<Graphviz.Viz> {
  return (graphviz ??= new Promise((resolve, reject) => {
    const script = Object.assign(document.createElement("script"), { src: url("viz.js", { run: null }) });
    script.onload = () => resolve((window as unknown as { Viz: typeof Graphviz }).Viz.instance());
    script.onerror = () => {
      graphviz = undefined;
      reject(new Error(t("The server does not answer. Is anyprof still running?")));
    };
    document.head.append(script);
  }));
}

/** Each node is marked with its instruction, which is the first word of its label. */
async function loadGraph(address: string, signal: AbortSignal): Promise<SVGSVGElement> {
  const [viz, dot] = await Promise.all([loadGraphviz(), fetchText(address, signal)]);
  const svg = viz.renderSVGElement(dot);
  for (const node of svg.querySelectorAll<SVGElement>(".node"))
    node.dataset.name = node.querySelector("text")?.textContent?.trim() ?? "";
  return svg;
}

function Picture({ svg, names }: { svg: SVGSVGElement; names: Map<string, number> }): JSX.Element {
  const ref = useRef<HTMLDivElement>(null);
  const [zoom, setZoom] = useState(1);
  useLayoutEffect(() => {
    const { width, height } = svg.viewBox.baseVal;
    const fit = clamp(Math.min(ref.current!.clientWidth / width, ref.current!.clientHeight / height) * 0.98, 0.85, 1.2);
    Object.assign(svg.style, { width: `${width * fit * zoom}px`, height: `${height * fit * zoom}px` });
    ref.current!.replaceChildren(svg);
    svg
      .querySelector(`[data-name="${CSS.escape(param("node"))}"]`)
      ?.scrollIntoView({ block: "center", inline: "center" });
  }, [svg, zoom]);

  const pick = (event: MouseEvent): void => {
    const node = (event.target as Element).closest<SVGElement>(".node")?.dataset.name;
    event.preventDefault();
    if (node && names.has(node)) update({ node });
  };
  const wheel = (event: WheelEvent): void => {
    if (!event.ctrlKey) return;
    event.preventDefault();
    setZoom(clamp(zoom * Math.exp(-Math.sign(event.deltaY) * 0.2), 0.1, 4));
  };
  const pan = (event: PointerEvent): void =>
    void (event.buttons && ref.current!.scrollBy(-event.movementX, -event.movementY));
  return <div class="graph" ref={ref} tabIndex={0} onClick={pick} onWheel={wheel} onPointerMove={pan} />;
}

function Graph({ module, node, names }: { module: string; node: string; names: Map<string, number> }): JSX.Element {
  const options = asOptions(["2", "1", "3", "4", "6"]);
  const radius = chosen("radius", options);
  const asked = {
    tag: "graph_viewer",
    type: "graph",
    format: "dot",
    module_name: module,
    node_name: node,
    graph_width: radius,
    merge_fusion: "true",
  };
  const graph = useLoaded(node ? url("data", asked) : null, loadGraph);
  return (
    <Card
      title={t("Graph")}
      note={node}
      actions={
        <Select
          label={t("Reach")}
          value={radius}
          options={[...options].sort()}
          onChange={(next) => update({ radius: next })}
        />
      }
    >
      {node ? (
        <Loaded from={graph}>{(svg) => <Picture svg={svg} names={names} />}</Loaded>
      ) : (
        <Empty>{t("Click an instruction to see the graph around it.")}</Empty>
      )}
    </Card>
  );
}

// ---- The text ----

function Line({ text, names }: { text: string; names: Map<string, number> }): JSX.Element {
  const pieces = text.slice(0, LONGEST_LINE).split(/(%?[\w.-]+(?:\[[\d,]*\](?:\{[^}]*\})?)?)/);
  return (
    <>
      {pieces.map((piece, place) => {
        const node = piece.replace("%", "");
        if (pieces[place + 1]?.startsWith("(") && !names.has(node)) return <b>{piece}</b>;
        if (names.has(node) && pieces[place + 1]?.[0] !== "(")
          return (
            <button class="link" tabIndex={-1} onClick={() => update({ node })}>
              {piece}
            </button>
          );
        return piece.includes("[") ? <span class="shape">{piece}</span> : piece;
      })}
    </>
  );
}

/** Only the lines in view exist. */
function Text({ lines, names, node }: { lines: string[]; names: Map<string, number>; node: string }): JSX.Element {
  const [ref, , height] = useSize();
  const [scroll, setScroll] = useState(0);
  const filter = param("filter").toLowerCase();
  const shown = useMemo(
    () => lines.flatMap((line, place) => (line.toLowerCase().includes(filter) ? place : [])),
    [lines, filter],
  );
  const first = Math.max(0, Math.floor(scroll / LINE_HEIGHT) - 10);

  useLayoutEffect(() => {
    const y = shown.indexOf(names.get(node) ?? -1) * LINE_HEIGHT;
    if (y >= 0 && (y < scroll || y > scroll + height - LINE_HEIGHT))
      ref.current!.scrollTop = y - ref.current!.clientHeight / 2;
  }, [node, shown]);

  return (
    <div class="code" ref={ref} tabIndex={0} onScroll={(event) => setScroll(event.currentTarget.scrollTop)}>
      <div style={{ height: shown.length * LINE_HEIGHT, paddingTop: first * LINE_HEIGHT }}>
        {shown.slice(first, first + height / LINE_HEIGHT + 20).map((place) => (
          <div key={place} aria-current={place === names.get(node)}>
            <span class="muted">{place + 1}</span>
            <Line text={lines[place]!} names={names} />
          </div>
        ))}
      </div>
    </div>
  );
}

function Module({ module, text, address }: { module: string; text: string; address: string }): JSX.Element {
  const lines = useMemo(() => text.split("\n"), [text]);
  const names = useMemo(
    () =>
      new Map(
        lines.flatMap(
          (line, place) =>
            DEFINITION.exec(line)
              ?.slice(1)
              .map((name) => [name, place] as const) ?? [],
        ),
      ),
    [lines],
  );
  const actions = (
    <>
      <FilterBox value={param("filter")} hint={t("Filter")} onChange={(filter) => update({ filter }, "replace")} />
      <a class="button" href={address} download={`${module}.txt`}>
        {t("Download")}
      </a>
    </>
  );
  return (
    <div class="columns">
      <Card title={t("Text")} note={t("Instructions: {0}", names.size)} actions={actions}>
        <Text lines={lines} names={names} node={param("node")} />
      </Card>
      <Graph module={module} node={param("node")} names={names} />
    </div>
  );
}

function LoadedModule({ module }: { module: string }): JSX.Element {
  const address = url("data", { tag: "graph_viewer", type: "short_txt", module_name: module });
  return <Loaded from={useText(address)}>{(text) => <Module module={module} text={text} address={address} />}</Loaded>;
}

export function HloPage(): JSX.Element {
  return <WithModule>{(module) => <LoadedModule key={module} module={module} />}</WithModule>;
}
