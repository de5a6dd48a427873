import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { url, useJson } from "../core/api";
import type { Cell } from "../core/replies";
import { go, link, param } from "../core/route";
import { t, type Phrase } from "../core/words";
import { Card, Loaded } from "../parts/basics";
import { Sheet } from "../parts/sheet";
import { byUnit, type Column } from "../parts/table";
import { EXAMPLES } from "./queries";

interface Described {
  name: string;
  about: string;
}

function Schema(): JSX.Element {
  const schema = useJson<(Described & { columns: Described[] })[]>(url("api/schema", { run: null }));
  return (
    <Card title={t("Tables")}>
      <Loaded from={schema}>
        {(tables) => (
          <div class="schema">
            {tables.map(({ name, about, columns }) => (
              <details>
                <summary title={about}>{name}</summary>
                <a href={link("sql", { query: `SELECT * FROM ${name} LIMIT 1000` })}>{about}</a>
                {columns.map((item) => (
                  <div title={item.about}>
                    <code>{item.name}</code> <span class="muted">{item.about}</span>
                  </div>
                ))}
              </details>
            ))}
          </div>
        )}
      </Loaded>
    </Card>
  );
}

/** Under its own name. Times and sizes get units, with the exact number on hovering. */
function resultColumn({ name }: Column): Partial<Column> {
  const render = (value: Cell): JSX.Element => (
    <span title={String(value ?? "NULL")}>
      {Number.isInteger(value) && !/(_ps|bytes)$/.test(name) ? value : byUnit(name, value)}
    </span>
  );
  return { label: name, render };
}

export function SqlPage(): JSX.Element {
  const query = param("query");
  const [text, setText] = useState(query || EXAMPLES["Top operators"]);
  useEffect(() => setText(query || text), [query]);
  const run = (): void => go(link("sql", { query: text }));

  return (
    <div class="workbench">
      <div class="loaded">
        <textarea
          aria-label={t("Query")}
          spellcheck={false}
          rows={7}
          value={text}
          onInput={(event) => setText(event.currentTarget.value)}
          onKeyDown={(event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && run()}
        />
        <div class="toolbar">
          <button class="primary" onClick={run}>
            {t("Run query")}
          </button>
          <span class="muted grow">Ctrl + Enter</span>
          {Object.entries(EXAMPLES).map(([title, sql]) => (
            <a class="button" href={link("sql", { query: sql })}>
              {t(title as Phrase)}
            </a>
          ))}
        </div>
        {query && <Sheet title={t("Result")} source={{ sql: query }} size={100} columns={resultColumn} />}
      </div>
      <Schema />
    </div>
  );
}
