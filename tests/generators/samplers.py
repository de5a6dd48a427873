#!/usr/bin/env python3
"""Adds what msprof's samplers record to a made-up capture. Values are random, from a fixed seed.

usage: samplers.py NEW_PROF_DIR SAMPLES
"""

import random
import struct
import sys

from raw_capture import MONOTONIC_NS, NODE, NONE, WALL_US, RawCapture

LLC_EVENTS = {"read": (0, 1, 2, 0x13, 0x20, 0x22, 0x34, 0x36), "write": (0, 1, 3, 0x14, 0x21, 0x23, 0x35, 0x37)}
L2_EVENTS = {1: "0x5b,0x59,0x5c", 4: "0x78,0x79,0x77,0x71,0x6a,0x6c,0x74,0x62", 15: "0x00,0x81,0x82,0x83,0x74,0x75"}
NETWORK_HEADER = "timestamp bandwidth rxPacket/s rxByte/s rxPackets rxBytes rxErrors rxDropped\n"


class Samplers:
    """Each method adds one sampler's file. Those on a clock of their own take a sample before collection starts."""

    def __init__(self, capture, count, period_us=20_000):
        self.c, self.count, self.period_us = capture, count, period_us
        self.random = random.Random(capture.device)

    def upto(self, limit):
        return self.random.randrange(limit)

    def times(self, first=1):
        for i in range(first, first + self.count):
            at = i * self.period_us + self.upto(900)
            self.c.device_ticks(at)
            yield at

    def add(self, kind, data):
        c = self.c
        name = f"host/data/{kind}.data" if "host" in kind else f"device_{c.device}/data/{kind}.data.{c.device}"
        c.files[name] += data.encode() if isinstance(data, str) else data

    def device_ns(self, at):
        return self.c.device_uptime_ns + at * 1000 - 2000

    def is_format_2(self):
        return self.c.info.get("version") == "2.0"

    def counted(self, at, count, event, part, layout):
        if not self.is_format_2():
            return struct.pack("<QQII", at, count, event, part)
        unix_ns = (WALL_US + at) * 1000
        return struct.pack(layout, *((event, part, count) if "QQ" in layout else (count, event, part)), unix_ns)

    def memory(self):
        """The whole device's, and the process's in a file of its own."""
        for at in self.times():
            for whole, kind in enumerate(("app", "data")):
                name = f"device_{self.c.device}/data/npu_mem.{kind}.{self.c.device}"
                self.c.files[name] += struct.pack("<IIQQQ", at, whole, at, 0, self.upto(10**6) << 12)

    def hbm(self, events=("read", "write")):
        self.c.sample["hbm_profiling_events"] = ",".join(events)
        for at in self.times():
            for stack in range(4):
                for event in events:
                    self.add("hbm", self.counted(at, self.upto(10**8), event == "write", stack, "<8xIIQQ"))

    def llc(self, mode):
        self.c.sample["llc_profiling"] = mode
        for number, at in enumerate(self.times()):
            for cache in range(4):
                for event in LLC_EVENTS[mode][: 6 if (number, cache) == (2, 1) else 8]:
                    count = self.upto(10**5) + (10**6 if event in (0x20, 0x21) else 0)
                    self.add("llc", self.counted(at, count, event, cache, "<4xIIIQ"))

    def ddr(self):
        for at in self.times():
            for controller in range(2):
                for event, master in ((0, NONE), (1, NONE), (0, 7)):
                    self.add("ddr", struct.pack("<5I", at, self.upto(10**6), event, controller, master))

    def qos(self):
        self.c.sample["qosEvents"] = "0:OTHERS,3:AIC_DAT,7:SDMA"
        for at in self.times(-1):
            self.add("qos", struct.pack("<16xQ10I", self.c.device_ticks(at), *(self.upto(4000) for _ in range(10))))

    def accelerators(self, kind="stars_soc"):
        for at in self.times(-1):
            for number in (2, 0, 1):
                levels = (self.upto(8) for _ in range(4))
                head = (0x1A, 0x6BD3, self.c.device_ticks(at), number)
                self.c.record(kind, struct.pack("<HH4xQ2xH12x4Q", *head, *levels), 64)

    def soc(self):
        for at in self.times(-1):
            fields = (0x1C, 0x6BD3, self.c.device_ticks(at), self.upto(1 << 16))
            self.c.record("stars_soc_profile", struct.pack("<HH4xQ16xH", *fields), 64)

    def pcie(self):
        for number, at in enumerate(self.times(-1)):
            low = [self.upto(1000) for _ in range(7)]
            figures = [figure for least in low for figure in (least, least + 3000, least + self.upto(3000))]
            figures[6:9] = 0xFFFFF, 0, 0  # no such traffic
            if number == 2:
                figures[:3] = 0xFFFFF, 0, 0
            self.add("pcie", struct.pack("<Q4x21I", self.device_ns(at), *figures))

    def hccs(self):
        self.add("hccs", "timestamp tx rx\n")
        sent = received = 0
        for number, at in enumerate(self.times(-2)):
            sent, received = 0 if number == 4 else sent + self.upto(10**8), received + self.upto(10**8)
            self.add("hccs", f"{self.device_ns(at)}: {sent} {received}\n")

    def network(self, kind, ports=(0,), extra=""):
        self.add(kind, NETWORK_HEADER)
        totals = {port: [0] * 8 for port in ports}
        for at in self.times(-1):
            for port in ports:
                sums = totals[port] = [
                    a + self.upto(b) for a, b in zip(totals[port], (900, 9000, 99, 99) * 2, strict=True)
                ]
                rx, tx = ((self.upto(10**4) / 4, self.upto(10**10), *part) for part in (sums[:4], sums[4:]))
                fields = " ".join(map(str, (200_000, *rx, *tx, "" if port is None else port)))
                self.add(kind, f"{self.device_ns(at)}: {fields}{extra}\n")

    def l2_cache(self, stream, tasks):
        events = L2_EVENTS.get(self.c.chip, "0xF6,0xFB,0xFC,0xBF,0x90,0x91,0x9C,0x9D")
        self.c.sample["l2CacheTaskProfilingEvents"] = events
        for number, task in enumerate(tasks):
            counts = (self.upto(10**4) * (number != 1) for _ in range(8))
            self.add("l2_cache", struct.pack("<4H8Q", 0, stream, task, 0, *counts))

    def cpu_kernel(self, stream, task, begin, end):
        """The AI CPU's own account of a kernel."""
        ticks = self.c.device_ticks
        payload = struct.pack("<7Q8x", 0, ticks(begin), 1000, 1000 + self.upto(50), 1100, 0, ticks(end))
        payload += struct.pack("<4Q2I", ticks(begin - 3.3), 0, 0, ticks(end + 1), 0, self.upto(20))
        if self.c.chip == 1:  # as older releases wrote it
            name = f"device_{self.c.device}/data/DATA_PREPROCESS.AICPU.{self.c.device}"
            self.c.files[name] += (struct.pack("<4H", 0x5A5A, 60, stream, task) + payload).ljust(128, b"\0")
        else:
            self.c.cpu_record(0, end, struct.pack("<HH4x", *self.c.encode_ids(stream, task)) + payload)

    def graph_memory(self, base=0x12C0_0000_0000):
        """GE's allocator. Some memory is never released, and one release has no allocation."""
        c = self.c
        live, allocated = [(c.hashed("Stray"), 64, 512)], 1 << 20
        for number, at in enumerate(self.times(-1)):
            if number % 3 == 2 or number == 3:
                name, address, size = live.pop(self.upto(len(live)) if number > 2 else 0)
                size = -size
            else:
                name = 12345 if number == 1 else c.hashed(f"layer{number % 500}/MatMul")
                address, size = base + (self.period_us * number << 12), self.upto(10**6) + 1
                live.append((name, address, size))
            allocated += size
            payload = struct.pack("<QqQQQII", address, size, name, allocated, allocated + (1 << 21), c.device, 0)
            c.note("additional.task_memory_info", NODE, at, payload)

    def static_memory(self):
        c = self.c
        rows = [(c.hashed("conv1"), 1536, 0, 4, 0), (c.hashed("weights"), 1 << 20, 0, NONE - 1, c.hashed("net"))]
        for name, size, first, last, model in [*rows, (0, 1_050_113, 0, 0, 0)]:
            c.note("additional.static_op_mem", NODE, 5, struct.pack("<q6Q", size, name, first, last, 0, model, 3))

    def host_cpu(self, threads=5):
        self.c.info["cpuNums"] = 8
        used = [0] * threads
        for number, at in enumerate(self.times(-1)):
            self.add("host_cpu", f"time {MONOTONIC_NS + at * 1000}\n{5000 + number * 0.07:.2f} 90000.00\n")
            for thread in range(threads - (number == 2)):
                used[thread] += self.upto(9) if thread else 0
                core = self.upto(3) if thread else 7
                self.add("host_cpu", f"{4242 + thread} (app) S {'0 ' * 10}{used[thread]} 3 {'0 ' * 23}{core} 0 0\n")

    def host_memory(self):
        self.c.info["memoryTotal"] = 790_000_123
        for at in self.times(-1):
            self.add("host_mem", f"{MONOTONIC_NS + at * 1000} 900000000 {self.upto(10**8)} 100 1 0 50 0\n")

    def host_disk(self):
        self.c.sample["host_disk_freq"] = 50
        self.add("host_disk", f"start_time {MONOTONIC_NS - 1_000_000}\nTotal DISK READ: 0.00 B/s\n")
        for number in range(self.count):
            rates = " ".join(f"{self.upto(10**4) / 100:.2f} {self.random.choice('BKM')}/s" for _ in range(2))
            shares = "?unavailable? python3" if number == 2 else f"0.00 % {self.upto(10**4) / 100:.2f} % python3"
            self.add("host_disk", f"12:00:00 4242 be/4 root {rates} {shares}\n")

    def host_network(self):
        speeds = {"eth0": 1000, "eth1": 25_000, "lo": -1}
        self.c.info["netCard"] = [{"netCardName": name, "speed": speed} for name, speed in speeds.items()]
        totals = dict.fromkeys(speeds, 0)
        for number, at in enumerate(self.times(-1)):
            self.add("host_network", f"time {MONOTONIC_NS + at * 1000}\n")
            for name in speeds:
                totals[name] = 0 if (number, name) == (3, "eth0") else totals[name] + self.upto(10**6)
                self.add("host_network", f"  {name}: {totals[name]} {'0 ' * 7}{totals[name] // 3} {'0 ' * 7}\n")


def sample_device(c, count, llc="read"):
    """Whatever the chip can sample."""
    s = Samplers(c, count)
    s.memory()
    s.hbm()
    s.llc(llc)
    if c.chip in (1, 4, 7):
        s.ddr()
    if c.chip in (1, 4, 5, 15):
        s.pcie()
    if c.chip in (1, 4, 5):
        s.hccs()
    if c.chip in (1, 5):
        s.network("roce", ports=(0, 1), extra=" 9")
    if c.chip in (1, 5, 7):
        s.network("nic", ports=(None,) if c.chip == 7 else (0,))
    if c.chip in (5, 7):
        s.accelerators()
        s.soc()
    if c.chip == 5:
        s.qos()
    return s


def sample_host(c, count):
    s = Samplers(c, count)
    for sampler in (s.graph_memory, s.static_memory, s.host_cpu, s.host_memory, s.host_disk, s.host_network):
        sampler()


def sampled(chip, devices=(0,), version="1.0", llc="read", count=7):
    c = RawCapture(chip=chip, devices=devices)
    c.info["version"] = version
    for c.device in devices:
        c.operator(100, "MatMul", 3, 0)
        c.operator(200, "Unique", 3, 1, 90, "AI_CPU")
        c.operator(400, "Add", 3, 2)
        s = sample_device(c, count, llc)
        s.l2_cache(3, (0, 2, 77) * (count // 3))
        for task, begin in ((1, 222.2), (9, 500), (8, -400)):
            s.cpu_kernel(3, task, begin, begin + 80.5)
    sample_host(c, count)
    return c


if __name__ == "__main__":
    sampled(5, count=int(sys.argv[2])).write(sys.argv[1])
