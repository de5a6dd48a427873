import type { ComponentChildren, JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { bytes, clamp, duration, instant, millis, number, percent } from "../core/format";
import type { Cell } from "../core/replies";
import { label, t } from "../core/words";
import { Empty, IconButton } from "./basics";

export type Row = Record<string, Cell>;

export interface Column {
  name: string;
  label: string;
  render?: (value: Cell, row: Row) => ComponentChildren;
  hidden?: boolean;
  /** It takes the room that the others leave. */
  wide?: boolean;
}

/** A column whose label comes from its name, less the unit. */
export function column(name: string, rest: Partial<Column> = {}): Column {
  return {
    name,
    label: name === "total_bytes" ? t("Size") : label(name.replace(/_(ps|ms|bytes|percent)$/, "")),
    ...rest,
  };
}

export function Meter({ value }: { value: number }): JSX.Element {
  return (
    <span class="meter">
      <i style={{ "--filled": `${clamp(value, 0, 100)}%` }} />
      <span>{percent(value)}</span>
    </span>
  );
}

/** A number in the unit that its column's name ends in. */
export function byUnit(name: string, value: Cell): ComponentChildren {
  if (typeof value !== "number") return value ?? <span class="muted">–</span>;
  if (/^(start|end|time)_ps$/.test(name)) return instant(value, 1e6);
  if (name.endsWith("_ps")) return duration(value);
  if (name.endsWith("_ms")) return millis(value);
  if (name.endsWith("bytes")) return bytes(value);
  return name === "share_percent" ? (
    <Meter value={value} />
  ) : name.endsWith("_percent") ? (
    percent(value)
  ) : (
    number(value)
  );
}

export interface TableProps {
  columns: Column[];
  rows: Cell[][];
  /** A column's name, after "-" when the largest comes first. */
  sort: string;
  onSort: (sort: string) => void;
}

export function Table({ columns, rows, sort, onSort }: TableProps): JSX.Element {
  if (!rows.length) return <Empty>{t("No rows.")}</Empty>;

  const shown = columns
    .map((item, at) => ({ ...item, at, numeric: rows.some((row) => typeof row[at] === "number") }))
    .filter(({ hidden }) => !hidden);
  const classOf = (item: (typeof shown)[number]): string => (item.wide ? "wide" : item.numeric ? "number" : "text");
  const nextSort = (name: string, numeric: boolean): string =>
    sort === name || (numeric && sort !== `-${name}`) ? `-${name}` : name;

  return (
    <div class="scroller" tabIndex={0}>
      <table>
        <thead>
          <tr>
            {shown.map((item) => (
              <th
                class={classOf(item)}
                aria-sort={sort === item.name ? "ascending" : sort === `-${item.name}` ? "descending" : undefined}
              >
                <button onClick={() => onSort(nextSort(item.name, item.numeric))}>{item.label}</button>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((cells) => {
            const row = Object.fromEntries(columns.map(({ name }, at) => [name, cells[at] ?? null]));
            return (
              <tr>
                {shown.map((item) => {
                  const value = cells[item.at] ?? null;
                  return (
                    <td
                      class={classOf(item)}
                      title={typeof value === "string" && value.length > 24 ? value.slice(0, 2000) : undefined}
                    >
                      {item.render ? item.render(value, row) : byUnit(item.name, value)}
                    </td>
                  );
                })}
              </tr>
            );
          })}
        </tbody>
      </table>
    </div>
  );
}

export function Pager(props: {
  offset: number;
  size: number;
  count: number;
  onChange: (offset: number) => void;
}): JSX.Element {
  const { offset, size, count, onChange } = props;
  if (count <= size && !offset) return <span class="muted">{t("Rows: {0}", number(count))}</span>;
  return (
    <span class="pager">
      <span class="muted">
        {t("{0}–{1} of {2}", number(offset + 1), number(Math.min(offset + size, count)), number(count))}
      </span>
      <IconButton
        icon="left"
        title={t("Previous page")}
        disabled={!offset}
        onClick={() => onChange(Math.max(0, offset - size))}
      />
      <IconButton
        icon="right"
        title={t("Next page")}
        disabled={offset + size >= count}
        onClick={() => onChange(offset + size)}
      />
    </span>
  );
}

function compare(a: Cell, b: Cell): number {
  return typeof a === "number" && typeof b === "number" ? a - b : String(a ?? "").localeCompare(String(b ?? ""));
}

/** For rows that came with a larger reply. Each item has a member for each column. */
export function LocalTable({
  columns,
  items,
  size = 25,
}: {
  columns: Column[];
  items: object[];
  size?: number;
}): JSX.Element {
  const [sort, setSort] = useState("");
  const [wanted, setOffset] = useState(0);
  const offset = wanted < items.length ? wanted : 0;
  const sorted = useMemo(() => {
    const name = sort.replace(/^-/, "");
    const sign = name === sort ? 1 : -1;
    return name
      ? [...(items as Row[])].sort((a, b) => sign * compare(a[name] ?? null, b[name] ?? null))
      : (items as Row[]);
  }, [items, sort]);

  const rows = sorted.slice(offset, offset + size).map((item) => columns.map(({ name }) => item[name] ?? null));
  return (
    <>
      <Table columns={columns} rows={rows} sort={sort} onSort={setSort} />
      {items.length > size && (
        <footer class="toolbar end">
          <Pager offset={offset} size={size} count={items.length} onChange={setOffset} />
        </footer>
      )}
    </>
  );
}
