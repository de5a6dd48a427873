// Whatever else XProf's API has for the run, as tables.
import type { JSX } from "preact";
import { url, useJson } from "../core/api";
import type { Cell, PageProps } from "../core/replies";
import { label, t, type Phrase } from "../core/words";
import { Card, chosen, Empty, Facts, Icon, Loaded, Tabs, type Options } from "../parts/basics";
import { useSheet } from "../parts/sheet";
import { LocalTable, type Row } from "../parts/table";
import { ToolTable, ToolTables, useHost } from "./tool_parts";

const SHOWN_ELSEWHERE =
  /^(trace_viewer@?|graph_viewer|memory_viewer|memory_profile|op_profile|hlo_stats|kernel_stats|framework_op_stats|roofline_model|input_pipeline_analyzer)$/;

/** XProf answers these without listing them. */
const UNLISTED = ["pod_viewer", "smart_suggestion", "inference_profile"];

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null;
}

function cellOf(value: unknown): Cell {
  return typeof value === "string" || typeof value === "number" ? value : value == null ? null : JSON.stringify(value);
}

/** An inner object's members become columns, and the first inner list of objects gives a row for each. */
function flatRows(item: Record<string, unknown>, prefix: string): Row[] {
  const list = Object.values(item).find(
    (own): own is Record<string, unknown>[] => Array.isArray(own) && isObject(own[0]),
  );
  const row: Row = {};
  for (const [name, own] of Object.entries(item)) {
    if (isObject(own) && !Array.isArray(own)) Object.assign(row, flatRows(own, `${prefix}${name} `)[0]);
    else if (own !== list) row[prefix + name] = cellOf(own);
  }
  return list ? list.flatMap((inner) => flatRows(inner, prefix)).map((inner) => ({ ...row, ...inner })) : [row];
}

/** Any JSON: a list of objects becomes a table, and an object's plain members a list of facts. */
function JsonView({ title, value }: { title: string; value: object }): JSX.Element {
  if (Array.isArray(value)) {
    const items = value.flatMap((item: unknown) => flatRows(isObject(item) ? item : { value: item }, ""));
    const names = [...new Set(items.flatMap((item) => Object.keys(item)))];
    return (
      <Card title={title}>
        <LocalTable columns={names.map((name) => ({ name, label: label(name) }))} items={items} />
      </Card>
    );
  }

  const members = Object.entries(value) as [string, unknown][];
  const facts = members.filter(([, own]) => !isObject(own));
  return (
    <>
      {facts.length > 0 && (
        <Card title={title}>
          <div class="padded many">
            <Facts facts={facts.map(([name, own]) => [name, cellOf(own)])} />
          </div>
        </Card>
      )}
      {members.map(
        ([name, own]) =>
          isObject(own) && Object.keys(own).length > 0 && <JsonView title={`${title} · ${name}`} value={own} />,
      )}
    </>
  );
}

function isBlank(value: unknown): boolean {
  return isObject(value) && Object.values(value).every(isBlank);
}

function RawTool({ tool, host }: { tool: string; host: string }): JSX.Element {
  const reply = useJson<object>(url("api/tool", { tool: tool, host }));
  return (
    <Loaded from={reply}>
      {(value) =>
        isBlank(value) ? (
          <Empty>{t("The capture does not record this.")}</Empty>
        ) : (
          <JsonView title={label(tool)} value={value} />
        )
      }
    </Loaded>
  );
}

/** The first table names the models, and as many tables follow for each of them. */
function InferenceTool({ tool, host }: { tool: string; host: string }): JSX.Element {
  return (
    <Loaded from={useSheet({ tool, host })}>
      {({ tables: [, ...tables], rows: models, properties }) => {
        const each = tables.length / models.length;
        const kinds: Phrase[] =
          properties.hasBatching === "true" ? ["Requests", "Batches", "Tensors"] : ["Requests", "Tensors"];
        if (!tables.some(Boolean)) return <Empty>{t("The capture does not record this.")}</Empty>;

        return tables.map((rows, place) => {
          const title = `${models[Math.floor(place / each)]![0]} · ${t(kinds[place % each]!)}`;
          return <ToolTable tool={tool} table={place + 1} rows={rows} host={host} title={title} />;
        });
      }}
    </Loaded>
  );
}

function HostTool({ tool, host }: { tool: string; host: string }): JSX.Element {
  const described = useSheet({ tool, host, limit: 0 });
  return (
    <Loaded from={described}>
      {({ tables }) => (tables.length ? <ToolTables tool={tool} host={host} /> : <RawTool tool={tool} host={host} />)}
    </Loaded>
  );
}

function Tool({ tool }: { tool: string }): JSX.Element {
  const [host, picker] = useHost(tool);
  const Tables = tool === "inference_profile" ? InferenceTool : HostTool;
  const trace = tool === "megascale_stats" && (host || (host === "" && !picker)) && (
    <a class="button" href={url("data", { tag: tool, host, perfetto: "true" })} download="megascale.pftrace.gz">
      <Icon name="download" /> Perfetto
    </a>
  );
  return (
    <>
      {(picker || trace) && (
        <div class="toolbar">
          {picker}
          {trace}
        </div>
      )}
      {host === undefined ? <p aria-busy="true" /> : <Tables key={host} tool={tool} host={host} />}
    </>
  );
}

export function ToolsPage({ tools }: PageProps): JSX.Element {
  const tabs: Options = [...new Set([...tools, ...UNLISTED])]
    .filter((tool) => !SHOWN_ELSEWHERE.test(tool))
    .map((tool) => [tool, label(tool)]);
  return (
    <>
      <Tabs page="tools" tabs={tabs} />
      <Tool key={chosen("tab", tabs)} tool={chosen("tab", tabs)} />
    </>
  );
}
