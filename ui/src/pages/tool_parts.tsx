// What the pages that show XProf's tools share.
import type { JSX } from "preact";
import { url, useJson } from "../core/api";
import { link, update } from "../core/route";
import { label, t } from "../core/words";
import { asOptions, Card, chosen, Empty, Facts, Loaded, Select } from "../parts/basics";
import { Sheet, useSheet } from "../parts/sheet";
import { Meter, type Column } from "../parts/table";

/** XProf puts markup into a few cells. What it says is kept, as text. */
function withoutMarkup(text: string): string {
  const entities: Record<string, string> = { lt: "<", gt: ">", quot: '"', amp: "&", "#39": "'" };
  return text.replace(/<[^>]*>/g, "").replace(/&(lt|gt|quot|amp|#39);/g, (_, name: string) => entities[name]!);
}

/** XProf labels these as percentages, but sends shares of 1. */
const SHARES =
  /^(device|host|Host)_(cumulative_)?total_self_time_percent$|^selfTimePercent$|^cumulativeTimePercent$|^gpu_tensorcore_utilization$/;
const ROOFLINE_SHARES = /_percent$|_percentage$|_efficiency$|_utilization$/;

export function toolColumn(tool: string, { name }: Column): Partial<Column> | undefined {
  const meter = (scale: number): Partial<Column> => ({
    render: (value) => typeof value === "number" && <Meter value={value * scale} />,
  });
  if (name === "source_info") return { render: (text) => withoutMarkup(String(text ?? "")) };
  if (SHARES.test(name) || (tool === "roofline_model" && ROOFLINE_SHARES.test(name))) return meter(100);
  if (tool === "hlo_stats" && name.endsWith("self_time_percent")) return meter(1);
  if (tool === "perf_counters" && name === "Value") return { label: name };
  if (name === "link") return { label: t("Advice"), wide: true };
  if (name === "kernel_name") return { render: (find) => <a href={link("timeline", { find })}>{find}</a> };
  if (name === "hlo_op_name") {
    return {
      render: (node, row) =>
        node === "IDLE" ? node : <a href={link("hlo", { program: row.program_id, node })}>{node}</a>,
    };
  }
  return undefined;
}

/** The host that a tool is asked about: "" for all together, and undefined until they are known. */
export function useHost(tool: string): [string | undefined, JSX.Element | false] {
  const hosts = useJson<{ hostname: string }[]>(url("hosts", { tag: tool }));
  const options = asOptions(hosts.data?.map(({ hostname }) => hostname) ?? []);
  const host = chosen("host", options);
  const picker = options.length > 1 && (
    <Select label={t("Host")} value={host} options={options} onChange={(name) => update({ host: name })} />
  );
  return [hosts.pending ? undefined : host === "ALL_HOSTS" ? "" : host, picker];
}

const TABLE_TITLES: Record<string, string[]> = {
  overview_page: ["top_operators", "steps", "environment", "advice", "latencies", "summary", "diagnostics"],
  input_pipeline_analyzer: ["summary", "steps", "input_operators", "advice", "diagnostics"],
};

function titleOf(tool: string, table: number): string {
  return label(TABLE_TITLES[tool]?.[table] ?? (table ? `${tool} ${table + 1}` : tool));
}

interface ToolTableProps {
  tool: string;
  table: number;
  rows: number;
  host: string;
  title: string;
}

export function ToolTable({ tool, table, rows, host, title }: ToolTableProps): JSX.Element {
  const described = useSheet({ tool, table, host, limit: 0 });
  const facts = Object.entries(described.data?.properties ?? {}).filter(([, value]) => value);
  return (
    <>
      {facts.length > 0 && (
        <Card title={title}>
          <div class="padded many">
            <Facts facts={facts.map(([name, value]) => [label(name), value])} />
          </div>
        </Card>
      )}
      {rows > 0 && (
        <Sheet
          title={title}
          id={`t${table}`}
          source={{ tool, table, host }}
          size={20}
          columns={(item) => toolColumn(tool, item)}
        />
      )}
    </>
  );
}

/** Every table of a tool, with what it says beside its rows. */
export function ToolTables({ tool, host, skip }: { tool: string; host: string; skip?: number }): JSX.Element {
  return (
    <Loaded from={useSheet({ tool, host, limit: 0 })}>
      {({ tables }) =>
        tables.some(Boolean) || skip !== undefined ? (
          tables.map(
            (rows, table) =>
              table !== skip && (
                <ToolTable tool={tool} table={table} rows={rows} host={host} title={titleOf(tool, table)} />
              ),
          )
        ) : (
          <Empty>{t("The capture does not record this.")}</Empty>
        )
      }
    </Loaded>
  );
}
