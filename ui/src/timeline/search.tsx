import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { fetchJson, url } from "../core/api";
import { number } from "../core/format";
import { param, update } from "../core/route";
import { t } from "../core/words";
import { FilterBox, IconButton } from "../parts/basics";
import type { Place } from "./tracks";

interface Match {
  count: number;
  position: number;
  place?: Place;
}

/** Typing marks the matches. Enter goes from the selected slice, or else from `start`, to the next. */
export function Search({ start, onFound }: { start: number; onFound: (place: Place) => void }): JSX.Element {
  const find = param("find");
  const [status, setStatus] = useState("");
  const latest = useRef<AbortController>();

  const search = (text: string, direction: -1 | 0 | 1): void => {
    latest.current?.abort();
    if (!text) return setStatus("");

    const { signal } = (latest.current = new AbortController());
    const finish = ({ count, position, place }: Match): void => {
      setStatus(
        !count
          ? t("No match")
          : direction
            ? `${number(position + 1)} / ${number(count)}`
            : t("Matches: {0}", number(count)),
      );
      if (place && direction) onFound(place);
    };
    const address = url("api/search", { find: text, from: param("slice"), start, backward: direction < 0 });
    fetchJson<Match>(address, signal).then(finish, (error: Error) => signal.aborted || setStatus(error.message));
  };

  // A link from another page goes straight to the first match.
  const sought = useRef<string>();
  useEffect(() => {
    if (find !== sought.current)
      search(find, sought.current === undefined && !param("slice") && !param("from") ? 1 : 0);
    sought.current = find;
  }, [find]);
  useEffect(() => () => latest.current?.abort(), []);

  const press = (event: KeyboardEvent): void => {
    const box = event.target;
    if (!(box instanceof HTMLInputElement)) return;
    if (event.key === "Escape") box.blur();
    if (event.key !== "Enter") return;
    update({ find: (sought.current = box.value) }, "replace");
    search(box.value, event.shiftKey ? -1 : 1);
  };

  return (
    <span class="search" onKeyDown={press}>
      <FilterBox
        value={find}
        hint={t("Search slices by name")}
        onChange={(text) => update({ find: text }, "replace")}
      />
      <IconButton icon="up" title={t("Previous match")} disabled={!find} onClick={() => search(find, -1)} />
      <IconButton icon="down" title={t("Next match")} disabled={!find} onClick={() => search(find, 1)} />
      <output class="muted">{status}</output>
    </span>
  );
}
