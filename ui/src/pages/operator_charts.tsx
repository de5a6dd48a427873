// The flame graph and the roofline, from XProf's tools or from the model.
import type { JSX } from "preact";
import { Flame, focusedFrames, type Frame } from "../charts/flame";
import { Roofline, type Roof, type RoofPoint } from "../charts/roofline";
import { fetchJson, url, useLoaded } from "../core/api";
import { duration, large, percent, sum } from "../core/format";
import { records, type SheetPage } from "../core/replies";
import { param, update } from "../core/route";
import { t } from "../core/words";
import { Card, chosen, Empty, Loaded, Select, type Options } from "../parts/basics";
import { Sheet, useSheet } from "../parts/sheet";
import { column, LocalTable } from "../parts/table";
import { ROOF, ROOF_POINTS, SCOPE_TIMES } from "./queries";
import { toolColumn } from "./tool_parts";

// ---- The flame graph ----

interface OpNode {
  name: string;
  metrics?: { rawTime?: number; flops?: number; bandwidthUtils?: number[] };
  children?: OpNode[];
}

function frameOfNode({ name, metrics = {}, children = [] }: OpNode): Frame {
  return {
    name,
    ps: metrics.rawTime ?? 0,
    children: children.map(frameOfNode).filter(({ ps }) => ps > 0),
    facts: [
      [t("Of peak FLOP/s"), percent((metrics.flops ?? NaN) * 100)],
      [t("Of peak bandwidth"), percent((metrics.bandwidthUtils?.[0] ?? NaN) * 100)],
    ],
  };
}

interface Timed {
  path: string[];
  ps: number;
}

function frameOfPaths(name: string, items: Timed[], depth: number): Frame {
  const below = new Map<string, Timed[]>();
  for (const item of items) {
    const next = item.path[depth];
    if (next !== undefined) (below.get(next) ?? below.set(next, []).get(next)!).push(item);
  }
  const children = [...below].map(([next, own]) => frameOfPaths(next, own, depth + 1));
  return { name, ps: sum(items.map(({ ps }) => ps)), children: children.sort((a, b) => b.ps - a.ps) };
}

async function loadFrames(by: string, signal: AbortSignal): Promise<Frame> {
  if (by !== "scope") {
    const trees = await fetchJson<Record<string, OpNode>>(
      url("api/tool", { tool: "op_profile", group_by: by }),
      signal,
    );
    const root = Object.entries(trees).find(([key]) => key.endsWith("ExcludeIdle"))?.[1];
    return { ...frameOfNode(root ?? { name: "" }), name: t("All operators") };
  }

  const page = await fetchJson<SheetPage>(url("api/sheet", { sql: SCOPE_TIMES, limit: 20000 }), signal);
  const rows = records<{ scope: string | null; name: string; ps: number }>(page);
  const items = rows.map(({ scope, name, ps }) => ({
    path: [...(scope?.split("/", 64).filter(Boolean) ?? []), name],
    ps,
  }));
  return frameOfPaths(t("All operators"), items, 0);
}

function FlameAndTable({ root }: { root: Frame }): JSX.Element {
  const frames = focusedFrames(root);
  const path = param("focus").split(".").filter(Boolean);
  for (let only; (only = frames.at(-1)!.children).length === 1 && only[0]!.children.length; path.push("0"))
    frames.push(only[0]!);
  const items = frames
    .at(-1)!
    .children.map(({ name, ps }, place) => ({ name, place, total_ps: ps, share_percent: (ps / root.ps) * 100 }));
  const enter = (place: unknown): void => update({ focus: [...path, String(place)].join(".") });
  const columns = [
    column("name", {
      wide: true,
      label: frames.map(({ name }) => name).join(" › "),
      render: (name, row) => (
        <button class="link" onClick={() => enter(row.place)}>
          {name}
        </button>
      ),
    }),
    column("place", { hidden: true }),
    column("total_ps"),
    column("share_percent"),
  ];
  return (
    <>
      <Flame root={root} />
      {items.length > 0 && <LocalTable columns={columns} items={items} />}
    </>
  );
}

export function FlameTab({ isXplane }: { isXplane: boolean }): JSX.Element {
  const options: Options = [
    ...(isXplane
      ? ([
          ["program", t("Program")],
          ["category", t("Category")],
        ] as Options)
      : []),
    ["scope", t("Scope")],
  ];
  const by = chosen("by", options);
  return (
    <Card
      title={t("Flame graph")}
      note={t("device time; click a frame to enter it")}
      actions={
        isXplane && (
          <Select
            label={t("Group by")}
            value={by}
            options={options}
            onChange={(next) => update({ by: next, focus: null })}
          />
        )
      }
    >
      <Loaded from={useLoaded(by, loadFrames)}>
        {(root) => (root.ps ? <FlameAndTable root={root} /> : <Empty>{t("The capture does not record this.")}</Empty>)}
      </Loaded>
    </Card>
  );
}

// ---- The roofline ----

function RoofCard({ points, roof }: { points: RoofPoint[]; roof: Roof }): JSX.Element {
  const known = points.filter((point) => point.flops_per_byte > 0 && point.flops_per_s > 0);
  return (
    <Card
      title={t("Roofline")}
      note={t(roof.flops_per_s ? "a larger dot takes more time" : "the device's peak rates are not known")}
    >
      {known.length ? (
        <Roofline points={known} roof={roof} />
      ) : (
        <Empty>{t("The capture gives no operator both its FLOPs and its bytes.")}</Empty>
      )}
    </Card>
  );
}

function ModelRoofline(): JSX.Element {
  const peaks = useSheet({ sql: ROOF });
  const [flops, bytes] = peaks.data?.rows[0] ?? [];
  const roof = {
    flops_per_s: Number(flops ?? 0),
    memories: bytes ? [{ name: "HBM", bytes_per_s: Number(bytes) }] : [],
  };
  const points = useSheet(peaks.pending ? null : { sql: ROOF_POINTS });
  const labels: Record<string, object> = {
    name: { wide: true },
    ps: { label: t("Total"), render: duration },
    flops_per_byte: { label: "FLOP/B" },
    flops_per_s: { label: "FLOP/s", render: large },
  };
  return (
    <Loaded from={points}>
      {(page) => (
        <>
          <RoofCard points={records(page)} roof={roof} />
          {page.count > 0 && (
            <Sheet title={t("Operators")} source={{ sql: ROOF_POINTS }} columns={({ name }) => labels[name]} />
          )}
        </>
      )}
    </Loaded>
  );
}

interface RoofRow {
  operation: string;
  category: string;
  total_self_time: number;
  operational_intensity: number;
  measured_flop_rate: number;
}

function ToolRoofline(): JSX.Element {
  const tool = "roofline_model";
  const source = { tool, only: ["step=Total", "include_infeed_outfeed=yes"] };
  return (
    <Loaded from={useSheet({ ...source, sort: "-total_self_time", limit: 2000 })}>
      {(page) => {
        const points = records<RoofRow>(page)
          .filter(({ category }) => category !== "Program")
          .map((row) => ({
            name: row.operation,
            category: row.category,
            ps: row.total_self_time * 1e6,
            flops_per_byte: row.operational_intensity,
            flops_per_s: row.measured_flop_rate * 1e9,
          }));
        const memories = Object.entries(page.properties).flatMap(([key, value]) => {
          const name = /^peak_(.+)_bw$/.exec(key)?.[1];
          return name && Number(value) > 0
            ? {
                name: page.columns.find((item) => item.name === `${name}_bw`)?.label.replace(/ BW.*/, "") ?? name,
                bytes_per_s: Number(value) * 2 ** 30,
              }
            : [];
        });
        const roof = {
          flops_per_s: Number(page.properties.peak_flop_rate ?? 0) * 1e9,
          memories: memories.sort((a, b) => a.bytes_per_s - b.bytes_per_s),
        };
        return (
          <>
            <RoofCard points={points} roof={roof} />
            <Sheet title={t("Operators")} source={source} columns={(item) => toolColumn(tool, item)} />
          </>
        );
      }}
    </Loaded>
  );
}

export function RooflineTab({ isXplane }: { isXplane: boolean }): JSX.Element {
  return isXplane ? <ToolRoofline /> : <ModelRoofline />;
}
