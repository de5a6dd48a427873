import type { JSX } from "preact";
import { Bars } from "../charts/bars";
import { Lines } from "../charts/lines";
import { url, useJson } from "../core/api";
import { bytes, instant, sum } from "../core/format";
import type { PageProps } from "../core/replies";
import { link, update } from "../core/route";
import { t } from "../core/words";
import { asOptions, Card, chosen, Empty, Loaded, Select, Stats, Tabs, type Options } from "../parts/basics";
import { Sheet } from "../parts/sheet";
import { column, LocalTable } from "../parts/table";
import type { Track, Tracks } from "../timeline/tracks";
import type { WindowReply } from "../timeline/window";
import { WithModule } from "./hlo";
import { liveAtPeak, memoryPools } from "./queries";
import { deviceTitle, placeLink } from "./shares";
import { useHost } from "./tool_parts";

const MIB = 2 ** 20;

// ---- Over time ----

/** Each track's highest and then last value in each stretch, on one axis of time. */
function UseChart({ all, tracks }: { all: Tracks; tracks: Track[] }): JSX.Element {
  const reply = useJson<WindowReply>(
    url("api/window", { start: all.start, end: all.end, columns: 4000, tracks: tracks.map(({ id }) => id).join() }),
  );
  return (
    <Loaded from={reply}>
      {(data) => {
        const changes = data.tracks.map(({ samples = [] }) => {
          const values = new Map<number, number>();
          for (let i = 0; i < samples.length; i += 4)
            values.set(samples[i]!, samples[i + 2]!).set(samples[i]! + 1, samples[i + 3]!);
          return values;
        });
        const xs = [...new Set([...changes.flatMap((values) => [...values.keys()]), all.end - all.start])].sort(
          (a, b) => a - b,
        );
        const lines = changes.map((values, place) => {
          let last: number | null = null;
          const name = tracks[place]!.name.replace(" (bytes)", "");
          return { name, values: xs.map((x) => (last = values.get(x) ?? last)), filled: name.endsWith("allocated") };
        });
        return (
          <Lines
            xs={xs}
            lines={lines}
            format={bytes}
            formatX={(x, step) => instant(x, step, xs.at(-1))}
            height={280}
            stepped
            binary
          />
        );
      }}
    </Loaded>
  );
}

function DeviceMemory({ all, report }: Pick<PageProps, "report"> & { all: Tracks }): JSX.Element {
  const memory = all.tracks.filter(({ guide, kind, device }) => guide && kind === "counter" && device !== null);
  const devices = report.devices.filter(({ id }) => memory.some(({ device }) => device === id));
  if (!devices.length)
    return <Empty>{t("The capture has no memory events. Turn on memory profiling when you take it.")}</Empty>;

  const options: Options = devices.map((device) => [String(device.id), deviceTitle(device, report.devices)]);
  const device = Number(chosen("device", options));
  const shift = all.captures[memory.find((track) => track.device === device)!.capture]!.shift;
  const near = (all.end - all.start) / 200;
  const peakLink = (time: number): JSX.Element => (
    <a href={placeLink(device, Math.round(time - near), Math.round(time + near))}>
      {instant(time + shift - all.start, 1e6)}
    </a>
  );
  return (
    <>
      <Card
        title={t("Use over time")}
        note={t("drag to zoom, double-click to go back")}
        actions={
          options.length > 1 && (
            <Select
              label={t("Device")}
              value={String(device)}
              options={options}
              onChange={(id) => update({ device: id })}
            />
          )
        }
      >
        <UseChart key={device} all={all} tracks={memory.filter((track) => track.device === device)} />
      </Card>

      <Sheet
        title={t("Pools")}
        id="pools"
        source={{ sql: memoryPools(device) }}
        sort="-peak_bytes"
        columns={({ name }) =>
          name === "time_ps" ? { label: t("Peak at"), render: (time) => peakLink(Number(time)) } : undefined
        }
      />
      <Sheet
        title={t("Live at the peak")}
        note={t("of what the capture saw allocated")}
        source={{ sql: liveAtPeak(device) }}
        sort="-total_bytes"
        size={15}
      />
    </>
  );
}

function UseTab({ report }: Pick<PageProps, "report">): JSX.Element {
  return (
    <Loaded from={useJson<Tracks>(url("api/tracks"))}>{(all) => <DeviceMemory all={all} report={report} />}</Loaded>
  );
}

// ---- An allocator at its peak ----

interface Allocation {
  allocationBytes: string;
  requestedBytes: string;
  tfOpName: string;
  regionType: string;
  dataType: string;
  tensorShape: string;
}

interface Allocator {
  memoryProfileSnapshots: { activityMetadata: Allocation }[];
  specialAllocations: Allocation[];
  activeAllocations: { snapshotIndex: string; specialIndex: string; numOccurrences: string }[];
  profileSummary: {
    memoryCapacity: string;
    peakStats: { peakBytesInUse: string; freeMemoryBytes: string; fragmentation: number };
  };
}

function AllocatorPeak({ allocator, actions }: { allocator: Allocator; actions: JSX.Element }): JSX.Element {
  const { memoryCapacity, peakStats } = allocator.profileSummary;
  const items = allocator.activeAllocations.flatMap(({ snapshotIndex, specialIndex, numOccurrences }) => {
    const block =
      allocator.specialAllocations[Number(specialIndex)] ??
      allocator.memoryProfileSnapshots[Number(snapshotIndex)]?.activityMetadata;
    if (!block) return [];
    const [blocks, size] = [Number(numOccurrences), Number(block.allocationBytes)];
    const shape = `${block.dataType.replace("INVALID", "")} ${block.tensorShape}`.trim();
    return {
      operator: block.tfOpName || null,
      region: block.regionType,
      shape,
      blocks,
      block_bytes: size,
      total_bytes: size * blocks,
    };
  });
  const columns = [
    column("operator", { wide: true }),
    ...["region", "shape", "blocks", "block_bytes", "total_bytes"].map((name) => column(name)),
  ];
  return (
    <>
      <Stats
        stats={[
          [t("Peak memory"), bytes(Number(peakStats.peakBytesInUse))],
          [t("Free at the peak"), bytes(Number(peakStats.freeMemoryBytes))],
          [t("Capacity"), bytes(Number(memoryCapacity))],
          [t("Fragmentation"), `${(peakStats.fragmentation * 100).toFixed(1)}%`],
        ]}
      />
      <Card title={t("Live at the peak")} actions={actions}>
        <LocalTable columns={columns} items={items.sort((a, b) => b.total_bytes - a.total_bytes)} />
      </Card>
    </>
  );
}

function PeakTab(): JSX.Element {
  const [host, hostPicker] = useHost("memory_profile");
  const profile = useJson<{ memoryIds?: string[]; memoryProfilePerAllocator?: Record<string, Allocator> }>(
    host === undefined ? null : url("api/tool", { tool: "memory_profile", host }),
  );
  return (
    <Loaded from={profile}>
      {({ memoryIds = [], memoryProfilePerAllocator = {} }) => {
        const options = asOptions([...new Set([...memoryIds, ...Object.keys(memoryProfilePerAllocator)])]);
        const allocator = memoryProfilePerAllocator[chosen("allocator", options)];
        const picker = (
          <Select
            label={t("Allocator")}
            value={chosen("allocator", options)}
            options={options}
            onChange={(name) => update({ allocator: name })}
          />
        );
        return allocator ? (
          <AllocatorPeak
            allocator={allocator}
            actions={
              <>
                {hostPicker}
                {picker}
              </>
            }
          />
        ) : (
          <Empty>{t("The capture does not record this.")}</Empty>
        );
      }}
    </Loaded>
  );
}

// ---- A module's heap ----

interface Heap {
  peakHeapMib?: number;
  peakUnpaddedHeapMib?: number;
  peakHeapSizePosition?: number;
  entryComputationParametersMib?: number;
  totalBufferAllocationMib?: number;
  heapSizes?: number[];
  unpaddedHeapSizes?: number[];
  hloInstructionNames?: string[];
  maxHeapBySize?: {
    instructionName?: string;
    logicalBufferSizeMib?: number;
    shapeString?: string;
    tfOpName?: string;
    groupName?: string;
    opCode?: string;
  }[];
}

function HeapView({ heap, module }: { heap: Heap; module: string }): JSX.Element {
  const {
    heapSizes = [],
    unpaddedHeapSizes = [],
    hloInstructionNames = [],
    peakHeapMib = 0,
    peakHeapSizePosition = 0,
  } = heap;
  const items = (heap.maxHeapBySize ?? []).map((buffer) => ({
    instruction: buffer.instructionName,
    opcode: buffer.opCode,
    kind: buffer.groupName,
    shape: buffer.shapeString,
    scope: buffer.tfOpName,
    total_bytes: (buffer.logicalBufferSizeMib ?? 0) * MIB,
    share_percent: ((buffer.logicalBufferSizeMib ?? 0) / peakHeapMib) * 100,
  }));
  if (!heapSizes.length && !items.length) return <Empty>{t("The capture does not record this.")}</Empty>;

  const totalsBy = (key: "kind" | "opcode"): { name: string; value: number }[] =>
    [...new Set(items.map((item) => item[key]))]
      .map((name) => ({
        name: name ?? "–",
        value: sum(items.filter((item) => item[key] === name).map((item) => item.total_bytes)),
      }))
      .sort((a, b) => b.value - a.value);
  const columns = [
    column("instruction", {
      render: (name) => <a href={link("hlo", { module, node: String(name).replace(/\{.*/, "") })}>{name}</a>,
    }),
    ...["opcode", "kind", "shape", "scope", "total_bytes", "share_percent"].map((name) =>
      column(name, { wide: name === "scope" }),
    ),
  ];
  const lines = [
    { name: t("Heap"), values: heapSizes.map((mib) => mib * MIB), filled: true },
    ...(heap.peakUnpaddedHeapMib === peakHeapMib
      ? []
      : [{ name: t("Without padding"), values: unpaddedHeapSizes.map((mib) => mib * MIB) }]),
  ];
  return (
    <>
      <Stats
        stats={[
          [t("Peak memory"), bytes(peakHeapMib * MIB), hloInstructionNames[peakHeapSizePosition]],
          [t("Without padding"), bytes((heap.peakUnpaddedHeapMib ?? 0) * MIB)],
          [t("Parameters"), bytes((heap.entryComputationParametersMib ?? 0) * MIB)],
          [t("All allocations"), bytes((heap.totalBufferAllocationMib ?? 0) * MIB)],
        ]}
      />
      <div class="columns">
        <Card title={t("Heap in program order")}>
          <Lines
            xs={heapSizes.map((_, place) => place)}
            lines={lines}
            format={bytes}
            formatX={(x) => String(x)}
            titleOf={(place) => hloInstructionNames[place] ?? String(place)}
            stepped
            binary
          />
        </Card>
        <Card title={t("The peak by opcode")}>
          <Bars items={totalsBy("opcode")} format={bytes} />
        </Card>
      </div>
      <Card title={t("Live at the peak")}>
        <LocalTable columns={columns} items={items} />
      </Card>
    </>
  );
}

function ModuleHeap({ module }: { module: string }): JSX.Element {
  const heap = useJson<Heap>(url("api/tool", { tool: "memory_viewer", module_name: module }));
  return <Loaded from={heap}>{(data) => <HeapView heap={data} module={module} />}</Loaded>;
}

export function MemoryPage({ report, tools }: PageProps): JSX.Element {
  const all: [string, string, string][] = [
    ["use", t("Use over time"), ""],
    ["peak", t("Live at the peak"), "memory_profile"],
    ["heap", t("Heap of a module"), "memory_viewer"],
  ];
  const tabs: Options = all.filter(([, , tool]) => !tool || tools.includes(tool)).map(([tab, title]) => [tab, title]);
  const tab = chosen("tab", tabs);
  return (
    <>
      {tabs.length > 1 && <Tabs page="memory" tabs={tabs} />}
      {tab === "use" && <UseTab report={report} />}
      {tab === "peak" && <PeakTab />}
      {tab === "heap" && <WithModule>{(module) => <ModuleHeap module={module} />}</WithModule>}
    </>
  );
}
