"""Builds XSpaces from names and values. Times are picoseconds."""

import struct

from hlo_proto import field, message, varint

US = 10**6


class Unsigned(int):
    """A stat that is stored as uint64. A plain int is an int64."""


class Reference(str):
    """A stat that is stored as the name of a stat's metadata."""


class Plane:
    def __init__(self, name, number=0, **stats):
        self.name, self.number, self.lines, self.kinds, self.stat_ids = name, number, {}, {}, {}
        self.stats = self.encode(stats)

    def stat_id(self, name):
        return self.stat_ids.setdefault(name, len(self.stat_ids) + 1)

    def encode(self, stats):
        def value(item):
            if isinstance(item, Reference):
                return {7: self.stat_id(item)}
            return {{float: 2, Unsigned: 3, int: 4, str: 5, bytes: 6}[type(item)]: item}

        return [message({1: self.stat_id(name)} | value(item)) for name, item in stats.items()]

    def kind(self, name, display="", **stats):
        """Returns its id. What the first call says of a name holds."""
        if name not in self.kinds:
            self.kinds[name] = (len(self.kinds) + 1, message({2: name, 4: display, 5: self.encode(stats)}))
        return self.kinds[name][0]

    def line(self, name, number=None, start_ns=0):
        head = {1: len(self.lines) + 1 if number is None else number, 2: name, 3: start_ns}
        return self.lines.setdefault(name, (head, []))[1]

    def add(self, line, kind, start, length, /, **stats):
        """`kind` is a name or an id."""
        kind = self.kind(kind) if isinstance(kind, str) else kind
        self.line(line).append(message({1: kind, 2: start, 3: length, 4: self.encode(stats)}))

    def __bytes__(self):
        lines = [message(head | {4: events}) for head, events in self.lines.values()]
        kinds = [message({1: number, 2: field(1, number) + body}) for number, body in self.kinds.values()]
        names = [message({1: number, 2: message({1: number, 2: name})}) for name, number in self.stat_ids.items()]
        return field(1, message({1: self.number, 2: self.name, 3: lines, 4: kinds, 5: names, 6: self.stats}))


def space(*planes, host="vm", errors=()):
    return b"".join(map(bytes, planes)) + field(2, errors) + field(4, host)


def tpu(number, suffix="", plane_id=None, chip=None):
    limits = {"peak_teraflops_per_second": 918.0, "peak_hbm_bw_gigabytes_per_second": 1638.0}
    limits |= {
        f"peak_{memory}_{way}_bw_gigabytes_per_second": 9e3 for memory in ("vmem", "sram") for way in ("rd", "wr")
    }
    details = message({1: "vm", 2: number, 3: 0, 4: number if chip is None else chip})
    plane_id = number if plane_id is None else plane_id
    return Plane(f"/device:TPU:{number}{suffix}", plane_id, device_type_string="TPU v5", core_details=details, **limits)


def gpu(number):
    facts = {"device_vendor": "Nvidia", "clock_rate": Unsigned(1_410_000), "core_count": 108}
    facts |= {"memory_bandwidth": Unsigned(2 * 10**12), "compute_cap_major": 8, "compute_cap_minor": 0}
    return Plane(f"/device:GPU:{number}", number, **facts)


def riegeli(records, pack=None, code=b"\0"):
    """A chunk for each record. `pack` compresses, and `code` names how. Checksums are left at zero."""

    def part(data):
        return varint(len(data)) + pack(data) if pack else data

    out = bytearray(b"\x83\xaf\x70\xd1\x0d\x88\x4a\x3f" + struct.pack("<QQ", 0, 64) + bytes(24) + b"s" + bytes(15))
    for record in records:
        sizes = part(varint(len(record)))
        data = code + varint(len(sizes)) + sizes + part(record)
        chunk = struct.pack("<QQQQQ", 0, len(data), 0, ord("r") | 1 << 8, len(record)) + data
        while chunk:
            out += bytes(24 * (len(out) % 65536 == 0))
            room = 65536 - len(out) % 65536
            out, chunk = out + chunk[:room], chunk[room:]
    return bytes(out)
