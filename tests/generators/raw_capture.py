"""Builds raw Ascend captures record by record. No byte of them comes from a device.

Times are microseconds from the start of collection, and may have fractions.
"""

import json
import struct
import zlib
from collections import defaultdict
from pathlib import Path

ACL, MODEL, NODE, HCCL, RUNTIME, TX = 20000, 15000, 10000, 5500, 5000, 20500
NONE = 2**32 - 1
PID, THREAD = 4242, 4243
WALL_US = 1_750_000_000_000_000
MONOTONIC_NS, HOST_TICKS, DEVICE_TICKS = 76_274_796_599_930, 700_000_000_000, 300_000_000_000
CUBE_CORES, VECTOR_CORES, NOMINAL_MHZ = 20, 40, 1650

TASK_TYPES = {
    "KERNEL_AICORE": 0, "KERNEL_AICPU": 1, "EVENT_RECORD": 2, "EVENT_WAIT": 3, "MEMCPY_ASYNC": 5, "MAINTENANCE": 6,
    "REDUCE_ASYNC": 11, "NOTIFY_WAIT": 14, "RDMA_SEND": 16, "FFTS_PLUS": 52, "KERNEL_AIVEC": 66,
    "KERNEL_MIX_AIC": 68, "KERNEL_MIX_AIV": 69, "FLIP": 98,
}  # fmt: skip
CORES = {"AI_CORE": 0, "AI_CPU": 1, "AI_VECTOR_CORE": 2, "WRITE_BACK": 3, "MIX_AIC": 4, "MIX_AIV": 5, "FFTS_PLUS": 6}
CORES["COMMUNICATION"] = 9
METRIC_EVENTS = {
    "PipeUtilization": "8 a 9 b c d 54 55",
    "PipeUtilizationExct": "416 417 9 302 c 303 54 55",
    "PipelineExecuteUtilization": "12c 49 4a 9 302 c d 303",
    "ArithmeticUtilization": "49 4a 4b 4c 4d 4e 4f",
    "ResourceConflictRatio": "64 65 66",
    "L2Cache": "500 502 504 506 508 50a",
    "Memory": "15 16 31 32 f 10 12 13",
    "MemoryL0": "1b 1c 21 22 27 29 28 2a",
    "MemoryUB": "10 13 37 38 3d 3e 43 44",
    "MemoryAccess": "32 3d 3e 206 20c 50c 50d 50e",
}


class RawCapture:
    def __init__(self, chip=5, level=1, metrics="PipeUtilization", devices=(0,), device_mhz="50"):
        self.chip, self.level, self.devices, self.device_mhz = chip, level, devices, device_mhz
        self.cube_metrics = metrics
        self.vector_metrics = "PipeUtilization" if metrics == "PipeUtilizationExct" else metrics
        self.events = dict(METRIC_EVENTS)
        self.info, self.sample = {}, {}
        self.files = defaultdict(bytearray)
        self.hashes = {}
        self.types = {(RUNTIME, number): name for name, number in TASK_TYPES.items()}
        self.thread, self.device, self.age = THREAD, devices[0], "aging"
        self.end_us, self.device_uptime_ns = 1000, MONOTONIC_NS - 41_000_000_000
        self.encode_ids = lambda stream, task: (stream, task)

    # ---- The host ----

    def hashed(self, text):
        key = zlib.crc32(text.encode(errors="surrogateescape")) * 1_000_003
        self.hashes[key] = text
        return key

    def host_ticks(self, us):
        self.end_us = max(self.end_us, int(us) + 1000)
        return HOST_TICKS + round(us * 100)

    def call(self, level, name, begin, end, item=0):
        number = zlib.crc32(name.encode()) % 5000 + (0x30000 if level == ACL else 1000)
        self.types[level, number] = name
        item = self.hashed(item) if isinstance(item, str) else item
        fields = (0x5A5A, level, number, self.thread, 0, self.host_ticks(begin), self.host_ticks(end), item)
        self.files[f"host/data/{self.age}.api_event.data"] += struct.pack("<HHIIIQQQ", *fields)

    def note(self, kind, level, at, payload):
        head = struct.pack("<HHIIIQ", 0x5A5A, level, 0, self.thread, len(payload), self.host_ticks(at))
        self.files[f"host/data/{self.age}.{kind}"] += (head + payload).ljust(64 if "compact" in kind else 256, b"\0")

    def launch(self, at, stream, task, kind, kernel=None, flip=0, blocks=None):
        payload = struct.pack(
            "<4HQQ", self.device, stream, task, flip, TASK_TYPES[kind], kernel and self.hashed(kernel) or 0
        )
        self.note("compact.task_track", RUNTIME, at, payload + (struct.pack("<HHB11x", *blocks) if blocks else b""))

    def basic(self, at, name, op_type, core, blocks=1, ratio=0, hf32=0):
        payload = struct.pack("<QIQHHI", self.hashed(name), CORES[core], self.hashed(op_type), blocks, ratio, hf32)
        self.note("compact.node_basic_info", NODE, at, payload)

    def tensors(self, at, name, tensors):
        """Each tensor is (role, format, type, *dimensions)."""
        for first in range(0, len(tensors), 5):
            part = [struct.pack("<11I", *t, *[0] * (11 - len(t))) for t in tensors[first : first + 5]]
            self.note(
                "additional.tensor_info", NODE, at, struct.pack("<QI", self.hashed(name), len(part)) + b"".join(part)
            )

    def contexts(self, at, name, ids, level=NODE):
        payload = struct.pack(f"<QI{len(ids)}I", self.hashed(name), len(ids), *ids)
        self.note("additional.context_id_info", level, at, payload)

    def collective(self, at, group, count, data_type=3):
        payload = struct.pack("<BBQQQ", 2, data_type, self.hashed("MESH-RING"), count, self.hashed(group))
        self.note("compact.hccl_op_info", NODE, at, payload)

    def transfer(self, at, name, group, size, plane=0, context=NONE, remote=1, link=1, transport=0, rdma=NONE):
        ranks = (0, remote, 8, 0, plane, context)
        fields = (
            self.hashed(name),
            0,
            self.hashed(group),
            *ranks,
            77,
            0,
            0,
            1.5,
            0,
            0,
            size,
            0,
            3,
            link,
            transport,
            rdma,
        )
        self.note("additional.hccl_info", HCCL, at, struct.pack("<3Q6IQ2Id3Q5I", *fields))

    def user_range(self, begin, end, message, mark=None, event=1):
        pieces = [message[at : at + 155] for at in range(0, len(message), 155)]
        for segment, piece in reversed(list(enumerate(pieces))):
            head = (mark is not None, segment, 0, 0x5A5A, 120, PID, self.thread, 3, event, 1, 9)
            times = (self.host_ticks(begin), self.host_ticks(end), mark or 0, self.hashed("default"), 0)
            self.note("additional.msproftx", TX, end, struct.pack("<HHIHH4Ii5Qi", *head, *times) + piece)

    # ---- A device ----

    def device_ticks(self, us):
        self.end_us = max(self.end_us, int(us) + 1000)
        return DEVICE_TICKS + round(us * float(self.device_mhz))

    def record(self, kind, data, size):
        stream = self.files[f"device_{self.device}/data/{kind}.data.{self.device}"]
        shift = {"stars_soc": 6, "ffts_profile": 6, "hwts": 4, "aicore": 4}.get(kind)
        head = struct.unpack_from("<H", data)[0] | ((len(stream) // size & 15) << shift if shift else 0)
        stream += struct.pack("<H", head) + data[2:].ljust(size - 2, b"\0")

    def edge(self, stream, task, at, is_end, sqe=0, context=None, subtask=0):
        ticks = self.device_ticks(at)
        if self.chip not in (5, 7):
            self.record("hwts", struct.pack("<BBHHHQI", is_end, sqe, 0x6BD3, 0, task, ticks, stream), 64)
            return
        head = (0 if context is None else 0x22) + is_end | sqe << 10
        fields = (head, 0x6BD3, *self.encode_ids(stream, task), ticks, subtask, context or 0)
        self.record("stars_soc", struct.pack("<4HQBxH", *fields), 64)

    def run(self, stream, task, begin, end, **kind):
        self.edge(stream, task, begin, 0, **kind)
        self.edge(stream, task, end, 1, **kind)

    def counters(self, stream, task, begin, end, cycles, mode=0, subtask=0, context=0, block_core=None):
        values = [cycles // part + task for part in (2, 13, 5, 7, 4, 11, 3, 17)]
        if self.chip not in (5, 7):
            self.record("aicore", struct.pack("<BBHHH8xQ8x8QI", 2, 0, 0x6BD3, 0, task, cycles, *values, stream), 128)
            return
        head = (0x28 if block_core is None else 0x29, 0x6BD3, *self.encode_ids(stream, task), subtask, context)
        times = (self.device_ticks(begin) + 1, self.device_ticks(end) - 1)
        fields = (*head, block_core or 0, mode << 5, cycles, *values, *times)
        self.record("ffts_profile", struct.pack("<4H8xBxHBB10xQ8x8Q2Q", *fields), 128)

    def scheduler(self, kind, at, payload):
        self.record("ts_track", struct.pack("<BBHIQ", 1, kind, 40, 0, self.device_ticks(at)) + payload, 40)

    def cpu_record(self, kind, at, payload):
        self.record("aicpu", struct.pack("<HHIIIQ", 0x5A5A, 6000, kind, 1, 0, self.device_ticks(at)) + payload, 256)

    def step_mark(self, at, tag, index=0, model=NONE, stream=9):
        self.scheduler(0x0A, at, struct.pack("<QQHHH", index, model, stream, 100 + tag % 100, tag))

    def flip(self, host_at, device_at, stream, task, number):
        self.launch(host_at, stream, task, "FLIP", flip=number)
        self.scheduler(0x0E, device_at, struct.pack("<4H", stream, number, 0, task))

    def frequency(self, changes):
        entries = b"".join(struct.pack("<QI4x", self.device_ticks(at), mhz) for at, mhz in changes)
        self.record("lpmFreqConv", struct.pack("<II", len(changes), 0) + entries, 888)

    # ---- Both ----

    def operator(
        self, at, name, stream, task, length=10, core="AI_CORE", op_type=None, blocks=20, tensors=(), delay=20
    ):
        """A node call that launches one kernel, which runs `delay` later."""
        kinds = {"AI_VECTOR_CORE": "KERNEL_AIVEC", "AI_CPU": "KERNEL_AICPU"}
        self.call(NODE, "launch", at, at + 5, name)
        self.launch(at + 2, stream, task, kinds.get(core, "KERNEL_AICORE"), kernel=name + "_kernel")
        if self.level:
            self.basic(at + 5, name, op_type or name, core, blocks)
            self.tensors(at + 5, name, tensors)

        begin, end = at + delay, at + delay + length
        self.run(stream, task, begin, end, sqe=int(core == "AI_CPU"))
        if core != "AI_CPU":
            self.counters(stream, task, begin, end, int(length * 1237 * blocks), mode=int(core == "AI_VECTOR_CORE"))

    def metadata(self, device):
        on_device, suffix = device is not None, "" if device is None else f".{device}"
        chip = {
            "id": device,
            "ai_core_num": CUBE_CORES,
            "aiv_num": VECTOR_CORES,
            "ai_cpu_core_num": 6,
            "ctrl_cpu_core_num": 1,
        }
        chip |= {
            "hwts_frequency": self.device_mhz,
            "aic_frequency": str(NOMINAL_MHZ),
            "aiv_frequency": str(NOMINAL_MHZ),
        }
        cpu = {"Id": 0, "Frequency": "100.000000", "Logical_CPU_Count": 1}
        info = {
            "version": "1.0", "platform_version": str(self.chip), "drvVersion": 467992, "pid": str(PID),
            "pid_name": "sample", "hostname": "sample-host", "hostUid": "1", "jobInfo": "NA", "rank_id": -1,
            "devices": str(device) if on_device else "", "CPU": [cpu],
            "DeviceInfo": [chip] if on_device else [], "memoryTotal": 1, "netCard": [], "cpuNums": 1,
            "sysClockFreq": 100,
        }  # fmt: skip

        sample = {"prof_level": f"level{self.level}", "llc_profiling": "", "dynamic": "off"}
        sample |= dict.fromkeys(("devices", "job_id"), str(device) if on_device else "64")
        sample |= {"aicore_sampling_interval": 10, "aiv_sampling_interval": 10}
        for unit, metrics in (("ai_core", self.cube_metrics), ("aiv", self.vector_metrics)):
            sample |= {f"{unit}_profiling": "on", f"{unit}_profiling_mode": "task-based", f"{unit}_metrics": metrics}
            sample[f"{unit}_profiling_events"] = ",".join("0x" + event for event in self.events[metrics].split())

        start = {"collectionDateBegin": "2025-06-15 15:06:40.000000", "collectionTimeBegin": str(WALL_US)}
        end = {"collectionDateEnd": "2025-06-15 15:06:41.000000", "collectionTimeEnd": str(WALL_US + self.end_us)}
        clock = f"clock_monotonic_raw: {MONOTONIC_NS + 2000}\n"  # the clocks are read 2 us after the start
        section = f"Device{device}" if on_device else "Host"
        files = {
            f"info.json{suffix}": json.dumps(info | self.info),
            "sample.json": json.dumps(sample | self.sample),
            f"start_info{suffix}": json.dumps(start | {"clockMonotonicRaw": str(MONOTONIC_NS)}),
            f"end_info{suffix}": json.dumps(end | {"clockMonotonicRaw": str(MONOTONIC_NS + self.end_us * 1000)}),
            f"host_start.log{suffix}": f"[{section}]\n{clock}cntvct: {HOST_TICKS + 200}\ncntvct_diff: 0\n",
        }
        if on_device:
            clock = f"clock_monotonic_raw: {self.device_uptime_ns}\n"
            files[f"dev_start.log{suffix}"] = f"{clock}cntvct: {DEVICE_TICKS + round(2 * float(self.device_mhz))}\n"
        return files

    def write(self, target, slice_bytes=1 << 30):
        """Device files are cut every `slice_bytes`, records or not, as the driver cuts them."""
        texts = {
            "host/data/unaging.additional.hash_dic.slice_0": "".join(f"{k}:{v}\n" for k, v in self.hashes.items()),
            "host/data/unaging.additional.type_info_dic.slice_0": "".join(
                f"{a}_{b}:{v}\n" for (a, b), v in self.types.items()
            ),
        }
        for device in (None, *self.devices):
            folder = "host" if device is None else f"device_{device}"
            texts |= {f"{folder}/{name}": text for name, text in self.metadata(device).items()}

        files = {name: text.encode(errors="surrogateescape") for name, text in texts.items()}
        for name, data in self.files.items():
            size = slice_bytes if name.startswith("device") else len(data)
            files |= {f"{name}.slice_{at // size}": data[at : at + size] for at in range(0, len(data), size)}

        for name, data in files.items():
            path = Path(target, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
            Path(f"{path}.done").write_text(f"filesize:{len(data)}\n")
        return Path(target)
