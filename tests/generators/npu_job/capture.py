"""The files that torch_npu's profiler and CANN write for one rank, and their clocks."""

from __future__ import annotations

import hashlib
import json
import random
import string
import struct
from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

US, MS, MIB = 1_000, 1_000_000, 1 << 20
WALL_NS, FIRST_STEP = 1_780_000_000_000_000_000, 10
HOST_TICK, DEVICE_TICK = 10, 20  # nanoseconds
RANKS_PER_HOST, CUBE_CORES, VECTOR_CORES, MHZ = 8, 20, 40, 1650
QUEUE_DEPTH, STREAM_DEPTH, TASK_ID_LIMIT, SLICE_BYTES = 4096, 2048, 0xFFFF, 2 * MIB

ACL, NODE, HCCL, RUNTIME = 20000, 10000, 5500, 5000  # host record levels
LAUNCH, MASTER = 5, 0x10001  # API types at the node and HCCL levels
AI_CORE, VECTOR, MIX_AIC, MIX_AIV, COMMUNICATION = 0, 2, 4, 5, 9  # core types
KERNEL_AICORE, EVENT_RECORD, EVENT_WAIT, MEMCPY_ASYNC, FFTS_PLUS, KERNEL_AIVEC, FLIP = 0, 2, 3, 5, 52, 66, 98
ACL_RTS, ACL_NN, HOST_HCCL = 3, 5, 7  # ACL API families
FUNCTION, BACKWARD_FUNCTION, USER_SCOPE = 0, 1, 7  # operator scopes
PY_CALL, C_CALL = 0, 2  # Python tracer tags; each return is its call + 1
TYPE_NAMES = {
    (NODE, 0): "node_basic_info", (NODE, 1): "tensor_info", (NODE, 4): "context_id_info", (NODE, LAUNCH): "launch",
    (NODE, 10): "hccl_op_info", (HCCL, MASTER): "master", (RUNTIME, 801): "memcpy_info", (RUNTIME, 802): "task_track",
    (RUNTIME, KERNEL_AICORE): "KERNEL_AICORE", (RUNTIME, KERNEL_AIVEC): "KERNEL_AIVEC",
    (RUNTIME, EVENT_RECORD): "EVENT_RECORD", (RUNTIME, EVENT_WAIT): "EVENT_WAIT", (RUNTIME, FLIP): "FLIP_TASK",
    (RUNTIME, MEMCPY_ASYNC): "MEMCPY_ASYNC", (RUNTIME, FFTS_PLUS): "FFTS_PLUS",
}  # fmt: skip

Span = tuple[int, int]


@dataclass(frozen=True)
class Options:
    ranks: int
    steps: int
    layers: int
    level: int
    seed: int
    slow_rank: int | None
    slow_cause: str
    shapes: bool
    stacks: bool
    memory: bool
    export_type: list[str]


@cache
def digest(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), "little")


class Capture:
    """The files and clocks of one rank."""

    def __init__(self, target: Path, options: Options, rank: int, rng: random.Random) -> None:
        self.options, self.rank = options, rank
        node, self.device = divmod(rank, RANKS_PER_HOST)
        self.host, self.pid = f"node{node}", 52_000 + 7 * rank
        self.uptime = (86_400 + 9_001 * node) * 10**9
        self.host_origin = self.uptime // HOST_TICK + 2_500_000_000
        self.device_origin = self.uptime // DEVICE_TICK + rng.randrange(10**9)
        stamp = f"{datetime.fromtimestamp(WALL_NS // 10**9, UTC):%Y%m%d%H%M%S}000"
        letters = "".join(rng.choices(string.ascii_uppercase[:18], k=8))
        self.root = target / f"{self.host}_{self.pid}_{stamp}_ascend_pt"
        self.prof = self.root / f"PROF_000001_{stamp}_{self.pid:08d}{letters}"
        self.framework_files: dict[str, bytearray] = defaultdict(bytearray)
        self.cann_files: dict[str, bytearray] = defaultdict(bytearray)
        self.slices: dict[str, int] = defaultdict(int)
        self.unsorted: dict[str, list[tuple[int, int, bytes]]] = defaultdict(list)
        self.sequence: dict[str, int] = defaultdict(int)
        self.hashes: dict[int, str] = {}
        self.acl_types: dict[str, int] = {}
        for folder in (self.root / "FRAMEWORK", self.prof / "host/data", self.prof / f"device_{self.device}/data"):
            folder.mkdir(parents=True)

    def host_ticks(self, at: int) -> int:
        return self.host_origin + at // HOST_TICK

    def device_ticks(self, at: int) -> int:
        return self.device_origin + at // DEVICE_TICK

    def hashed(self, text: str) -> int:
        self.hashes[digest(text)] = text
        return digest(text)

    def framework(self, kind: str, record: bytes) -> None:
        self.framework_files[kind] += record

    def cann(self, name: str, record: bytes) -> None:
        if len(self.cann_files[name]) + len(record) > SLICE_BYTES:
            self.write_slice(name)
        self.cann_files[name] += record

    def device_record(self, kind: str, record: bytes) -> None:
        self.cann(f"device_{self.device}/data/{kind}.data.{self.device}", record)

    def api(self, level: int, kind: int, tid: int, span: Span, item: int = 0) -> None:
        fields = (0x5A5A, level, kind, tid, 0, self.host_ticks(span[0]), self.host_ticks(span[1]), item)
        self.cann("host/data/aging.api_event.data", struct.pack("<HHIIIQQQ", *fields))

    def acl(self, family: int, name: str, tid: int, span: Span, item: int = 0) -> None:
        self.api(ACL, self.acl_types.setdefault(name, family << 16 | len(self.acl_types)), tid, span, item)

    def info(self, name: str, level: int, kind: int, tid: int, at: int, payload: bytes) -> None:
        record = struct.pack("<HHIIIQ", 0x5A5A, level, kind, tid, len(payload), self.host_ticks(at)) + payload
        self.cann(f"host/data/aging.{name}", record.ljust(64 if name.startswith("compact") else 256, b"\0"))

    def run(self, ids: tuple[int, int], span: Span, sqe_type: int = 0, subtask: tuple[int, int] | None = None) -> None:
        """Log the start and end of the task (stream, id), or of its subtask (type, context)."""
        for is_end, at in enumerate(span):
            head = (0x22 if subtask else 0) + is_end | sqe_type << 10
            body = struct.pack("<3HQBxH44x", 0x6BD3, *ids, self.device_ticks(at), *(subtask or (0, 0)))
            self.unsorted["stars_soc"].append((at, head, body))

    def write_slice(self, name: str) -> None:
        data, path = self.cann_files.pop(name), self.prof / f"{name}.slice_{self.slices[name]}"
        self.slices[name] += 1
        path.write_bytes(data)
        Path(f"{path}.done").write_text(f"filesize:{len(data)}\n")

    def flush(self) -> None:
        """Call when the device is idle, so that its logs can be put in time order."""
        for kind, records in self.unsorted.items():
            for _, head, body in sorted(records, key=lambda record: record[0]):
                self.device_record(kind, struct.pack("<H", head | self.sequence[kind] % 16 << 6) + body)
                self.sequence[kind] += 1
        self.unsorted.clear()
        for kind, data in self.framework_files.items():
            with (self.root / f"FRAMEWORK/torch.{kind}").open("ab") as file:
                file.write(data)
        self.framework_files.clear()

    def close(self, end: int) -> None:
        self.flush()
        types = TYPE_NAMES | {(ACL, kind): name for name, kind in self.acl_types.items()}
        for (level, kind), name in types.items():
            self.cann("host/data/unaging.additional.type_info_dic", f"{level}_{kind}:{name}\n".encode())
        for key, text in self.hashes.items():
            self.cann("host/data/unaging.additional.hash_dic", f"{key}:{text}\n".encode())
        for name in list(self.cann_files):
            self.write_slice(name)
        for is_device, folder in enumerate(("host", f"device_{self.device}")):
            for name, text in self.cann_metadata(bool(is_device), end).items():
                (self.prof / folder / name).write_text(text)
        suffix = f"_{self.rank}" if self.options.ranks > 1 else ""
        (self.root / f"profiler_info{suffix}.json").write_text(json.dumps(self.profiler_info(end), indent=4))
        (self.root / "profiler_metadata.json").write_text(json.dumps(self.profiler_metadata()))

    def cann_metadata(self, is_device: bool, end: int) -> dict[str, str]:
        level, device = self.options.level, str(self.device)
        chip = {
            "id": self.device, "ai_core_num": CUBE_CORES, "aiv_num": VECTOR_CORES, "ai_cpu_core_num": 6,
            "ctrl_cpu_core_num": 1, "hwts_frequency": "50.000000", "aic_frequency": str(MHZ), "aiv_frequency": str(MHZ),
        }  # fmt: skip
        info = {
            "version": "1.0", "platform_version": "5", "drvVersion": 467992, "pid": str(self.pid), "jobInfo": "NA",
            "pid_name": "python3", "hostname": self.host, "hostUid": str(digest(self.host)), "rank_id": -1,
            "devices": device if is_device else "", "CPU": [{"Id": 0, "Frequency": "100.000000"}],
            "DeviceInfo": [chip] if is_device else [], "memoryTotal": 2_113_437_696, "netCard": [], "cpuNums": 192,
            "sysClockFreq": 100,
        }  # fmt: skip
        sample: dict[str, object] = {"prof_level": f"level{level}", "taskTime": f"l{level}", "llc_profiling": ""}
        sample |= dict.fromkeys(("devices", "job_id"), device if is_device else "64")  # 64 stands for the host
        sample |= {"aicore_sampling_interval": 10, "aiv_sampling_interval": 10}
        for unit, metrics, events in (
            ("ai_core", "PipeUtilizationExct", "0x416,0x417,0x9,0x302,0xc,0x303,0x54,0x55"),
            ("aiv", "PipeUtilization", "0x8,0xa,0x9,0xb,0xc,0xd,0x54,0x55"),
        ):
            settings = {"profiling_mode": "task-based", "metrics": metrics, "profiling_events": events}
            sample[f"{unit}_profiling"] = "on" if level else "off"
            sample |= {f"{unit}_{key}": value if level else "" for key, value in settings.items()}

        def moment(side: str, at: int) -> str:
            date = datetime.fromtimestamp((WALL_NS + at) // 10**9, UTC).replace(microsecond=at // US % 10**6)
            keys = {f"collection{what}{when}": "" for what in ("Time", "Date") for when in ("Begin", "End")}
            keys[f"collectionTime{side}"] = str((WALL_NS + at) // US)
            keys[f"collectionDate{side}"] = f"{date:%Y-%m-%d %H:%M:%S.%f}"
            return json.dumps(keys | {"clockMonotonicRaw": str(self.uptime + at)})

        suffix, section = (f".{device}", f"Device{device}") if is_device else ("", "Host")
        monotonic = f"clock_monotonic_raw: {self.uptime}\n"
        files = {
            f"info.json{suffix}": json.dumps(info),
            "sample.json": json.dumps(sample),
            f"start_info{suffix}": moment("Begin", 0),
            f"end_info{suffix}": moment("End", end),
            f"host_start.log{suffix}": f"[{section}]\n{monotonic}cntvct: {self.host_origin}\ncntvct_diff: 0\n",
        }
        if is_device:
            files[f"dev_start.log{suffix}"] = f"{monotonic}cntvct: {self.device_origin}\n"
        return files

    def profiler_info(self, end: int) -> dict[str, object]:
        o = self.options
        common = {
            "activities": ["ProfilerActivity.CPU", "ProfilerActivity.NPU"],
            "schedule": {"wait": 0, "active": o.steps, "warmup": 1, "repeat": 1, "skip_first": FIRST_STEP - 1},
            "record_shapes": o.shapes, "profile_memory": o.memory, "with_stack": o.stacks, "with_flops": False,
            "with_modules": False,
        }  # fmt: skip
        experimental = {
            "_profiler_level": f"Level{o.level}",
            "_aic_metrics": "ACL_AICORE_PIPE_UTILIZATION" if o.level else "ACL_AICORE_NONE",
            "_l2_cache": False, "_msprof_tx": False, "_mstx": False, "_data_simplification": True,
            "record_op_args": False, "_export_type": o.export_type, "_host_sys": [], "_op_attr": False,
            "_gc_detect_threshold": 1.0, "_mstx_domain_include": [], "_mstx_domain_exclude": [], "_sys_io": False,
            "_sys_interconnection": False,
        }  # fmt: skip
        start = {"syscnt_enable": True, "freq": 100, "start_cnt": self.host_origin, "start_monotonic": self.uptime}
        info: dict[str, object] = {
            "config": {"common_config": common, "experimental_config": experimental},
            "start_info": start,
            "end_info": {"collectionTimeEnd": WALL_NS + end, "MonotonicTimeEnd": self.uptime + end},
            "torch_npu_version": "2.7.1",
            "cann_version": "9.0.0",
        }
        return info | {"rank_id": str(self.rank)} if o.ranks > 1 else info

    def profiler_metadata(self) -> dict[str, object]:
        variables = (
            "ASCEND_GLOBAL_LOG_LEVEL", "HCCL_RDMA_TC", "HCCL_RDMA_SL", "ACLNN_CACHE_LIMIT", "HOST_CACHE_CAPACITY",
            "ASCEND_ENHANCE_ENABLE", "PYTORCH_NPU_ALLOC_CONF", "ASCEND_LAUNCH_BLOCKING", "HCCL_ALGO",
        )  # fmt: skip
        metadata: dict[str, object] = {"ENV_VARIABLES": dict.fromkeys(variables, "")}
        if (ranks := self.options.ranks) > 1:
            sizes = {f"{kind}_model_parallel_size": 1 for kind in ("tensor", "pipeline", "expert")}
            sizes |= {"context_parallel_size": 1, "data_parallel_size": ranks, "world_size": ranks}
            metadata["distributed_args"] = sizes | {"sequence_parallel": False, "rank": self.rank}
            group = {"group_name": "dp", "group_rank": self.rank, "global_ranks": list(range(ranks))}
            metadata["parallel_group_info"] = {"group_name_0": group}
        return metadata
