import type { ComponentChildren, JSX, RefObject } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Loading } from "../core/api";
import type { Notices } from "../core/replies";
import { link, param } from "../core/route";
import { t } from "../core/words";

const ICONS = {
  runs: "M2 4h12M2 8h12M2 12h12",
  overview: "M2 2h5v7H2zM9 2h5v4H9zM9 8h5v6H9zM2 11h5v3H2z",
  timeline: "M1.5 3.5h8M5 8h9.5M3 12.5h5M10.5 12.5h3",
  operators: "M2 2.5h12v11H2zM2 6h12M6 6v7.5",
  memory: "M1.5 13.5V10h3V6h3V3h3v5h4v5.5z",
  hlo: "M6 2h4v3H6zM2 11h4v3H2zM10 11h4v3h-4zM8 5v3M4 11V8h8v3",
  serving: "M1 8.5h3l2-5.5 4 10 2-4.5h3",
  ranks: "M2 2h5v5H2zM9 2h5v5H9zM2 9h5v5H2zM9 9h5v5H9z",
  diff: "M8 2v7M4.5 5.5h7M4.5 13h7",
  sql: "M2.5 4l4 4-4 4M8.5 12.5h5",
  tools: "M3 8h.1M8 8h.1M13 8h.1M1 4h14v8H1z",
  theme: "M13.5 9.5A6 6 0 0 1 6.5 2.5a6 6 0 1 0 7 7z",
  pin: "M6 2h4v5l2 2.5H4L6 7zM8 9.5V14",
  down: "M4 6l4 4 4-4",
  up: "M4 10l4-4 4 4",
  right: "M6 4l4 4-4 4",
  left: "M10 4L6 8l4 4",
  close: "M4 4l8 8M12 4l-8 8",
  download: "M8 2v8M4.5 7L8 10.5 11.5 7M3 13.5h10",
};

export type IconName = keyof typeof ICONS;

export function Icon({ name }: { name: IconName }): JSX.Element {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={ICONS[name]} />
    </svg>
  );
}

export function IconButton(props: {
  icon: IconName;
  title: string;
  onClick: () => void;
  disabled?: boolean;
  pressed?: boolean;
}): JSX.Element {
  const { icon, title, pressed, ...rest } = props;
  return (
    <button class="plain" title={title} aria-label={title} aria-pressed={pressed} {...rest}>
      <Icon name={icon} />
    </button>
  );
}

export function Card(props: {
  title: string;
  note?: string;
  actions?: ComponentChildren;
  children: ComponentChildren;
}): JSX.Element {
  return (
    <section class="card">
      <header>
        <h2>{props.title}</h2>
        <span class="muted grow">{props.note}</span>
        {props.actions}
      </header>
      {props.children}
    </section>
  );
}

export type Stat = [label: string, value: string, note?: string, tone?: "worse" | "better"];

export function Stats({ stats }: { stats: Stat[] }): JSX.Element {
  return (
    <dl class="stats">
      {stats.map(([name, value, note, tone]) => (
        <div>
          <dt>{name}</dt>
          <dd class={tone}>{value}</dd>
          <dd class="note" title={note}>
            {note}
          </dd>
        </div>
      ))}
    </dl>
  );
}

export function Facts({ facts }: { facts: [string, ComponentChildren][] }): JSX.Element {
  return (
    <dl class="facts">
      {facts.map(([name, value]) => (
        <>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </>
      ))}
    </dl>
  );
}

export function Empty({ children }: { children: ComponentChildren }): JSX.Element {
  return <p class="empty">{children}</p>;
}

export function Failure({ message, retry }: { message: string; retry?: () => void }): JSX.Element {
  return (
    <p class="failure" role="alert">
      <span class="grow">{message}</span>
      {retry && <button onClick={retry}>{t("Try again")}</button>}
    </p>
  );
}

/** Earlier data stays, faded, until the new arrives. */
export function Loaded<T>({
  from,
  children,
}: {
  from: Loading<T>;
  children: (data: T) => ComponentChildren;
}): JSX.Element {
  if (from.error !== undefined) return <Failure message={from.error} retry={from.retry} />;
  if (from.data === undefined) {
    return (
      <p class="empty loading" aria-busy="true">
        {t("Loading…")}
      </p>
    );
  }
  return (
    <div class="loaded" aria-busy={from.pending}>
      {children(from.data)}
    </div>
  );
}

export function PartialBanner({ notices }: { notices: Notices }): JSX.Element | null {
  if (!notices.partial) return null;
  return (
    <details class="banner" role="status">
      <summary>
        <b>{t("Partial capture.")}</b> {t("Part of it is damaged or missing, so figures may mislead.")}
      </summary>
      {notices.damage.map(({ path, message }) => (
        <div>
          <code>{path}</code>: {message}
        </div>
      ))}
    </details>
  );
}

export type Options = [value: string, label: string][];

export function Select(props: {
  label: string;
  value: string;
  options: Options;
  onChange: (value: string) => void;
}): JSX.Element {
  return (
    <label class="field">
      <span>{props.label}</span>
      <select
        aria-label={props.label}
        value={props.value}
        onChange={(event) => props.onChange(event.currentTarget.value)}
      >
        {props.options.map(([value, text]) => (
          <option value={value}>{text}</option>
        ))}
      </select>
    </label>
  );
}

export function asOptions(values: string[]): Options {
  return values.map((value) => [value, value]);
}

/** The option that a parameter names, or else the first. */
export function chosen(name: string, options: Options): string {
  return (options.find(([value]) => value === param(name)) ?? options[0])?.[0] ?? "";
}

export function Tabs({ page, tabs }: { page: string; tabs: Options }): JSX.Element {
  return (
    <nav class="tabs">
      {tabs.map(([tab, text]) => (
        <a href={link(page, { tab })} aria-current={tab === chosen("tab", tabs)}>
          {text}
        </a>
      ))}
    </nav>
  );
}

/** Reports its text once typing pauses. */
export function FilterBox({
  value,
  hint,
  onChange,
}: {
  value: string;
  hint: string;
  onChange: (text: string) => void;
}): JSX.Element {
  const [text, setText] = useState(value);
  useEffect(() => setText(value), [value]);
  useEffect(() => {
    const timer = setTimeout(() => text !== value && onChange(text), 120);
    return () => clearTimeout(timer);
  }, [text]);
  return (
    <input
      type="search"
      placeholder={hint}
      aria-label={hint}
      value={text}
      onInput={(event) => setText(event.currentTarget.value)}
    />
  );
}

export function useSize<T extends HTMLElement = HTMLDivElement>(): [RefObject<T>, number, number] {
  const ref = useRef<T>(null);
  const [[width, height], setSize] = useState<[number, number]>([0, 0]);
  useLayoutEffect(() => {
    const element = ref.current!;
    const measure = (): void => setSize([element.clientWidth, element.clientHeight]);
    const observer = new ResizeObserver(() => requestAnimationFrame(measure));
    measure();
    observer.observe(element);
    return () => observer.disconnect();
  }, []);
  return [ref, width, height];
}

/** Whether a key press belongs to a field or to the browser. */
export function isTyping(event: KeyboardEvent): boolean {
  return (
    event.ctrlKey ||
    event.metaKey ||
    event.altKey ||
    (event.target instanceof Element && event.target.matches("input, textarea, select"))
  );
}
