// The tracks of a run, and the rows that they take on the screen.
import { t, word } from "../core/words";

export const LANE = 18;
export const HEADER = 54;
const [GROUP_HEIGHT, COUNTER_HEIGHT, TRACK_PADDING] = [24, 44, 4];

/** With more captures or threads, the hosts' tracks start folded. */
const [MOST_OPEN_CAPTURES, MOST_OPEN_THREADS, MOST_OPEN_DEVICES] = [1, 6, 16];

const FEWEST_QUIET_TRACKS = 5;

export interface Track {
  id: number;
  capture: number;
  device: number | null;
  name: string;
  kind: string;
  guide: boolean;
  lanes: number;
  count: number;
  launches: number;
  busy?: number;
  least?: number;
  most?: number;
}

export interface Tracks {
  start: number;
  end: number;
  captures: { host: string; rank: number | null; shift: number }[];
  devices: { name: string; number: number | null }[];
  tracks: Track[];
}

export type Span = [start: number, end: number];
export type Place = [id: number, track: number, lane: number, start: number, end: number];

export interface Group {
  key: string;
  title: string;
  device: number | null;
  tracks: Track[];
  startsFolded: boolean;
  /** It holds the tracks of the group above on which little happens. */
  isQuiet?: boolean;
  /** Those that start with one lane. */
  foldedTracks: Set<number>;
}

export interface Row {
  key: string;
  group: Group;
  /** A group's heading has none. */
  track?: Track;
  folded: boolean;
  pinned: boolean;
  y: number;
  height: number;
}

export function trackTitle(track: Track): string {
  return track.guide ? word(track.name) : track.name || `#${track.id}`;
}

/** What a folded group shows of itself. */
export function busiest(group: Group): Track | undefined {
  const own = group.tracks.filter(({ kind }) => kind !== "counter" && kind !== "summary");
  return own.sort((a, b) => b.launches - a.launches || b.count - a.count)[0];
}

function groupTitle(all: Tracks, { capture, device }: Track): string {
  const { rank, host } = all.captures[capture]!;
  const owner =
    all.captures.length === 1 ? "" : rank !== null ? t("rank {0}", rank) : host || t("capture {0}", capture);
  const { name, number } = all.devices[device ?? -1] ?? { name: t("Host"), number: null };
  return [owner, number === null ? name : `${name} #${number}`].filter(Boolean).join(" · ");
}

function precedence({ kind, guide }: Track): number {
  return kind === "counter" ? 3 : guide ? 0 : kind === "summary" ? 2 : 1;
}

function splitOffQuiet(group: Group, all: Tracks): Group[] {
  const most = busiest(group)?.count ?? 0;
  const quiet = group.tracks.filter(
    ({ guide, busy = Infinity, count }) => !guide && busy < (all.end - all.start) / 200 && count < most / 20,
  );
  if (quiet.length < FEWEST_QUIET_TRACKS) return [group];
  return [
    { ...group, tracks: group.tracks.filter((track) => !quiet.includes(track)) },
    {
      ...group,
      key: `${group.key}q`,
      title: t("{0} quiet tracks", quiet.length),
      tracks: quiet,
      startsFolded: true,
      isQuiet: true,
    },
  ];
}

/** Each capture's devices, and then its host. The threads that launch work come first, and among them the busiest. */
export function groupsOf(all: Tracks): Group[] {
  const groups = new Map<string, Group>();
  const rankOf = ({ capture }: Track): number => all.captures[capture]!.rank ?? capture;
  const ordered = [...all.tracks].sort(
    (a, b) =>
      rankOf(a) - rankOf(b) ||
      a.capture - b.capture ||
      (a.device ?? 1e9) - (b.device ?? 1e9) ||
      precedence(a) - precedence(b) ||
      (a.device === null && !a.guide
        ? Math.sign(b.launches) - Math.sign(a.launches) || (b.busy ?? 0) - (a.busy ?? 0)
        : 0),
  );

  for (const track of ordered) {
    const key = track.device === null ? `h${track.capture}` : `d${track.device}`;
    if (!groups.has(key)) {
      const startsFolded =
        track.device === null ? all.captures.length > MOST_OPEN_CAPTURES : all.devices.length > MOST_OPEN_DEVICES;
      groups.set(key, {
        key,
        title: groupTitle(all, track),
        device: track.device,
        tracks: [],
        startsFolded,
        foldedTracks: new Set(),
      });
    }
    const group = groups.get(key)!;
    if (track.device === null ? group.tracks.length >= MOST_OPEN_THREADS : all.devices.length > 1)
      group.foldedTracks.add(track.id);
    group.tracks.push(track);
  }
  return [...groups.values()].flatMap((group) => splitOffQuiet(group, all));
}

/** `toggled` holds the keys of the rows that are not as they start. Pinned rows come first, and do not scroll. */
export function rowsOf(groups: Group[], toggled: Set<string>, pins: string[]): Row[] {
  const isFolded = (group: Group): boolean => group.startsFolded !== toggled.has(group.key);
  const trackRow = (group: Group, track: Track): Row => {
    const key = String(track.id);
    const folded = group.foldedTracks.has(track.id) !== toggled.has(key);
    const height = track.kind === "counter" ? COUNTER_HEIGHT : (folded ? 1 : track.lanes) * LANE + TRACK_PADDING;
    return { key, group, track, folded, pinned: pins.includes(key), y: 0, height };
  };

  const rows = groups.flatMap((group, place) => {
    const folded = isFolded(group);
    const heading: Row = { key: group.key, group, folded, pinned: false, y: 0, height: GROUP_HEIGHT };
    const own = [heading, ...group.tracks.map((track) => trackRow(group, track))];
    const isHidden = group.isQuiet && isFolded(groups[place - 1]!);
    return own.filter(({ pinned, track }) => pinned || !(isHidden || (track && folded)));
  });

  let y = HEADER;
  return [...rows.filter(({ pinned }) => pinned), ...rows.filter(({ pinned }) => !pinned)].map((row) => ({
    ...row,
    y: (y += row.height) - row.height,
  }));
}

/** The track that a row draws. */
export function drawnTrack(row: Row): Track | undefined {
  return row.track ?? (row.folded && !row.group.isQuiet ? busiest(row.group) : undefined);
}

export function laneCount(row: Row): number {
  return row.folded ? 1 : (row.track?.lanes ?? 0);
}

export function laneTop(row: Row, lane: number): number {
  return row.y + (row.track ? 2 : 3) + Math.min(lane, Math.max(laneCount(row) - 1, 0)) * LANE;
}

/** The lanes of a row that lie between two heights. */
export function lanesWithin(row: Row, top: number, bottom: number): Span {
  return [
    Math.max(0, Math.floor((top - row.y) / LANE) - 1),
    Math.min(laneCount(row), Math.ceil((bottom - row.y) / LANE)),
  ];
}
