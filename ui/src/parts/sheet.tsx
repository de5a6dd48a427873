// A table that the server sorts, filters and pages.
import type { ComponentChildren, JSX } from "preact";
import { Bars } from "../charts/bars";
import { url, useJson, type Loading } from "../core/api";
import type { SheetPage } from "../core/replies";
import { link, numberParam, param, update, type Params } from "../core/route";
import { t } from "../core/words";
import { Card, FilterBox, Icon, Loaded } from "./basics";
import { column, Pager, Table, type Column } from "./table";

/** All rows of a small query or table. */
export function useSheet(source: Params | null): Loading<SheetPage> {
  return useJson(source && url("api/sheet", { limit: 20000, ...source }));
}

export interface SheetProps {
  title: string;
  note?: string;
  /** `sql`; `tool` and `table`; or `tracks`, `start` and `end`. */
  source: Params;
  /** Keeps its parameters apart from those of other sheets on the page. */
  id?: string;
  sort?: string;
  size?: number;
  columns?: (described: Column) => Partial<Column> | undefined;
  actions?: ComponentChildren;
}

function sourceOf({ source, id = "" }: Pick<SheetProps, "source" | "id">): Params {
  return { ...source, filter: param(`${id}filter`) };
}

export function Sheet(props: SheetProps): JSX.Element {
  const { title, source, id = "", size = 50 } = props;
  const sort = param(`${id}sort`) || (props.sort ?? "");
  const offset = numberParam(`${id}offset`) ?? 0;
  const only = param(`${id}only`);
  const asked = { ...sourceOf(props), sort, only: [only, ...((source.only ?? []) as string[])] };
  const page = useJson<SheetPage>(url("api/sheet", { ...asked, offset, limit: size }));
  const change = (name: string, value: string): void =>
    update({ [id + name]: value, [`${id}offset`]: null }, "replace");

  const describe = ({ name, label }: SheetPage["columns"][number]): Column => {
    const described = source.tool ? { name, label } : column(name);
    return { ...described, ...props.columns?.(described) };
  };
  const actions = (
    <>
      {only && (
        <button class="chip" onClick={() => change("only", "")}>
          {only.slice(only.indexOf("=") + 1) || "–"} <Icon name="close" />
        </button>
      )}
      {props.actions}
      <FilterBox value={param(`${id}filter`)} hint={t("Filter")} onChange={(text) => change("filter", text)} />
      {page.data && (
        <Pager
          offset={offset}
          size={size}
          count={page.data.count}
          onChange={(to) => update({ [`${id}offset`]: to || null })}
        />
      )}
      {source.sql && source.sql !== param("query") && (
        <a class="button" href={link("sql", { query: source.sql })}>
          SQL
        </a>
      )}
      <a class="button" href={url("api/sheet", { ...asked, format: "csv" })} download>
        <Icon name="download" /> CSV
      </a>
    </>
  );

  return (
    <Card
      title={title}
      note={page.data?.cut ? t("Only the first rows are kept. anyprof sql gives all.") : props.note}
      actions={actions}
    >
      <Loaded from={page}>
        {({ columns, rows }) => (
          <Table columns={columns.map(describe)} rows={rows} sort={sort} onSort={(by) => change("sort", by)} />
        )}
      </Loaded>
    </Card>
  );
}

interface SheetChartProps extends Pick<SheetProps, "title" | "source" | "id"> {
  group: string;
  sum: string;
  format: (value: number) => string;
}

/** One column summed by another. A click on a bar narrows the sheet to it. */
export function SheetChart(props: SheetChartProps): JSX.Element {
  const { group, sum, id = "" } = props;
  const page = useJson<SheetPage>(url("api/sheet", { ...sourceOf(props), group, sum, limit: 0 }));
  return (
    <Card title={props.title}>
      <Loaded from={page}>
        {(data) => (
          <Bars
            items={data.groups.map(([name, value]) => ({ name, value }))}
            total={data.sum}
            format={props.format}
            onPick={(name) => update({ [`${id}only`]: `${group}=${name}`, [`${id}offset`]: null })}
          />
        )}
      </Loaded>
    </Card>
  );
}
