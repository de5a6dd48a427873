import type { JSX } from "preact";
import { seriesColour } from "../charts/colours";
import { Columns } from "../charts/columns";
import { duration, millis } from "../core/format";
import type { PageProps, Report } from "../core/replies";
import { link, update } from "../core/route";
import { t, word, type Phrase } from "../core/words";
import { Card, chosen, Empty, Loaded, Select, Tabs, type Options } from "../parts/basics";
import { Sheet, SheetChart, useSheet } from "../parts/sheet";
import type { Column } from "../parts/table";
import { FlameTab, RooflineTab } from "./operator_charts";
import { Categories } from "./overview";
import { OPERATOR_GROUPS, STALLS } from "./queries";
import { toolColumn, ToolTables } from "./tool_parts";

function nameColumn(findable: boolean): (described: Column) => Partial<Column> | undefined {
  return ({ name }) => {
    if (name === "tflop_per_s") return { label: "TFLOP/s" };
    if (name !== "name") return undefined;
    return {
      wide: true,
      ...(findable && { render: (find) => (find ? <a href={link("timeline", { find })}>{find}</a> : "–") }),
    };
  };
}

function OperatorsTab({ isXplane, report }: { isXplane: boolean; report: Report }): JSX.Element {
  const options: Options = [
    ["type", t("Type")],
    ["kernel", t("Kernel")],
    ["shape", t("Type and shapes")],
    ["scope", t("Scope")],
  ];
  const by = chosen("by", options) as keyof typeof OPERATOR_GROUPS;
  const source = { sql: OPERATOR_GROUPS[by] };
  return (
    <>
      <div class="columns">
        <SheetChart title={t("Time by name")} source={source} group="name" sum="total_ps" format={duration} />
        <Categories report={report} />
      </div>
      <Sheet
        title={t("Operators")}
        source={source}
        sort="-total_ps"
        columns={nameColumn(by === "kernel" || (by !== "scope" && !isXplane))}
        actions={
          <Select
            label={t("Group by")}
            value={by}
            options={options}
            onChange={(next) => update({ by: next, offset: null, only: null })}
          />
        }
      />
    </>
  );
}

interface ToolSheet {
  title: Phrase;
  table?: number;
  time: string;
  charts: [group: string, title: Phrase][];
}

const TOOL_SHEETS: Record<string, ToolSheet> = {
  hlo_stats: {
    title: "HLO operators",
    time: "total_self_time",
    charts: [
      ["category", "Time by category"],
      ["hlo_op_name", "Time by name"],
    ],
  },
  framework_op_stats: {
    title: "Framework operators",
    table: 1,
    time: "total_self_time",
    charts: [
      ["type", "Time by category"],
      ["operation", "Time by name"],
    ],
  },
  kernel_stats: {
    title: "Kernels",
    time: "total_duration_us",
    charts: [
      ["kernel_name", "Time by name"],
      ["op_name", "Time by operator"],
    ],
  },
};

function ToolTab({ tool }: { tool: string }): JSX.Element {
  const { title, table, time, charts } = TOOL_SHEETS[tool]!;
  const source = { tool, table };
  return (
    <>
      <div class="columns">
        {charts.map(([group, heading]) => (
          <SheetChart title={t(heading)} source={source} group={group} sum={time} format={(us) => duration(us * 1e6)} />
        ))}
      </div>
      <Sheet title={t(title)} source={source} columns={(item) => toolColumn(tool, item)} />
    </>
  );
}

function StallsTab(): JSX.Element {
  const source = { sql: STALLS };
  return (
    <>
      <div class="columns">
        <SheetChart title={t("Time by cause")} source={source} group="cause" sum="total_ps" format={duration} />
        <SheetChart title={t("Time by name")} source={source} group="name" sum="total_ps" format={duration} />
      </div>
      <Sheet title={t("What the devices waited for")} source={source} sort="-total_ps" columns={nameColumn(true)} />
    </>
  );
}

function InputTab(): JSX.Element {
  const [tool, table] = ["input_pipeline_analyzer", 1];
  return (
    <>
      <Loaded from={useSheet({ tool, table })}>
        {({ columns, rows, properties }) => {
          const parts = columns
            .map((item, at) => ({ ...item, at }))
            .filter(({ name }) => /(TimeMs|Ms)$/.test(name) && !/^(stepTime|infeedPercent)/.test(name));
          const stacks = rows.map((row) => ({
            name: String(row[0]),
            title: t("step {0}", String(row[0])),
            values: parts.map(({ at }) => Number(row[at])),
          }));
          const named = parts.map((part, place) => ({
            name: word(part.label),
            colour: part.name === "otherTimeMs" ? "idle" : seriesColour(place),
          }));
          return (
            <Card title={t("Where each step's time went")} note={properties.input_conclusion}>
              {rows.length ? (
                <Columns label={t("Step time")} parts={named} stacks={stacks} format={millis} height={240} />
              ) : (
                <Empty>{t("no steps are marked")}</Empty>
              )}
            </Card>
          );
        }}
      </Loaded>
      <ToolTables tool={tool} host="" skip={table} />
    </>
  );
}

export function OperatorsPage({ run, tools, report }: PageProps): JSX.Element {
  const isXplane = run.kind === "xplane";
  const tabs: Options = [
    ["all", t("Operators")],
    ...Object.entries(TOOL_SHEETS)
      .filter(([tool]) => tools.includes(tool))
      .map(([tool, { title }]): Options[number] => [tool, t(title)]),
    ["flame", t("Flame graph")],
    ["roofline", t("Roofline")],
    ["stalls", t("Stalls")],
    ...(isXplane ? ([["input", t("Input pipeline")]] as Options) : []),
  ];
  const tab = chosen("tab", tabs);
  return (
    <>
      <Tabs page="operators" tabs={tabs} />
      {tab === "all" && <OperatorsTab isXplane={isXplane} report={report} />}
      {tab in TOOL_SHEETS && <ToolTab key={tab} tool={tab} />}
      {tab === "flame" && <FlameTab isXplane={isXplane} />}
      {tab === "roofline" && <RooflineTab isXplane={isXplane} />}
      {tab === "stalls" && <StallsTab />}
      {tab === "input" && <InputTab />}
    </>
  );
}
