import type { JSX } from "preact";
import { number } from "../core/format";
import { t } from "../core/words";
import { Icon, IconButton } from "../parts/basics";
import { roomOf, visibleRows, type Scene } from "./scene";
import { HEADER, trackTitle, type Row } from "./tracks";

interface Props {
  scene: Scene;
  onFold: (row: Row) => void;
  onPin: (row: Row) => void;
}

function Label({ scene, row, onFold, onPin }: Props & { row: Row }): JSX.Element {
  const { track, group, folded, pinned } = row;
  const [top, bottom] = roomOf(scene, row);
  const title = !track ? group.title : pinned ? `${trackTitle(track)} · ${group.title}` : trackTitle(track);
  const folds = !track || (track.lanes > 1 && track.kind !== "counter");
  return (
    <div
      class={track ? "label" : group.isQuiet ? "label muted" : "label heading"}
      style={{ top, height: bottom - top }}
      data-row={row.key}
    >
      <button
        class="name"
        disabled={!folds}
        aria-expanded={folds ? !folded : undefined}
        title={track ? `${title} (${number(track.count)})` : title}
        onClick={() => onFold(row)}
      >
        <Icon name={folded ? "right" : "down"} />
        <span>{title}</span>
      </button>
      {track && (
        <IconButton
          icon="pin"
          title={t(pinned ? "Unpin" : "Pin to the top")}
          pressed={pinned}
          onClick={() => onPin(row)}
        />
      )}
    </div>
  );
}

/** The names beside the tracks. */
export function Labels(props: Props & { children: JSX.Element }): JSX.Element {
  return (
    <div class="labels">
      <div class="corner" style={{ height: HEADER }}>
        {props.children}
      </div>
      {visibleRows(props.scene).map((row) => (
        <Label key={row.key} row={row} scene={props.scene} onFold={props.onFold} onPin={props.onPin} />
      ))}
    </div>
  );
}
