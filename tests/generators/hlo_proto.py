"""Builds small HLO modules as protobuf, and the profile that holds them."""

import struct

TYPES = {"pred": 1, "s8": 2, "s32": 4, "u8": 6, "f16": 10, "f32": 11, "bf16": 16, "token": 17, "s4": 21, "u4": 22}


def varint(value):
    value &= 2**64 - 1
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def field(number, value):
    """A list repeats the field."""
    if isinstance(value, list | tuple):
        return b"".join(field(number, item) for item in value)
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    if isinstance(value, float):
        return varint(number << 3 | 1) + struct.pack("<d", value)
    data = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(data)) + data


def message(fields):
    return b"".join(field(number, value) for number, value in fields.items())


def fields(data):
    """The number, the integer or payload, and the bytes of each field of a message."""
    found, at = [], 0

    def take():
        nonlocal at
        value = shift = 0
        while True:
            value, shift, at = value | (data[at] & 127) << shift, shift + 7, at + 1
            if data[at - 1] < 128:
                return value

    while at < len(data):
        start, tag = at, take()
        size = {0: 0, 1: 8, 3: 0, 4: 0, 5: 4}[tag & 7] if tag & 7 != 2 else take()
        value, at = (data[at : at + size], at + size) if tag & 7 else (take(), at)
        found.append((tag >> 3, value, data[start:at]))
    return found


def values(data, wanted):
    return [value for number, value, _ in fields(data) if number == wanted]


def shape(kind="f32", *dims):
    return message({2: TYPES[kind], 3: dims, 5: field(1, list(range(len(dims)))[::-1])})


def tuple_shape(*parts):
    return message({2: 13, 4: parts})


def instruction(number, name, opcode, operands=(), calls=(), result=None, more=b""):
    return message({1: name, 2: opcode, 3: result or shape("f32", 4), 35: number, 36: operands, 38: calls}) + more


def computation(number, name, *instructions):
    """The last instruction is the root."""
    return message({1: name, 2: instructions, 5: number, 6: values(instructions[-1], 35)})


def module(name, *computations, more=b"", buffers=b""):
    """An HloProto whose last computation is the entry."""
    body = message({1: name, 3: computations, 4: field(2, shape("f32", 4)), 6: values(computations[-1], 5)})
    return field(1, body + more) + (field(3, buffers) if buffers else b"")


def instruction_names(proto):
    (body,) = values(proto, 1)
    return [values(item, 1)[0].decode() for part in values(body, 3) for item in values(part, 2)]


def plane(name, stat_names, kinds, lines=(), stats=()):
    """`kinds` maps the id of an event's metadata to the rest of that message."""
    events = [message({1: number, 2: field(1, number) + rest}) for number, rest in kinds.items()]
    names = [message({1: i, 2: message({1: i, 2: text})}) for i, text in enumerate(stat_names, 1)]
    return field(1, message({2: name, 3: list(lines), 4: events, 5: names, 6: list(stats)}))


def module_plane(modules):
    """`modules` maps a program's id to its name and its HloProto. Only the name tells the id, as in older profiles."""
    kinds = {
        place: message({2: f"{name}({number})", 5: message({1: 1, 6: proto})})
        for place, (number, (name, proto)) in enumerate(modules.items(), 1000)
    }
    return plane("/host:metadata", ["Hlo Proto"], kinds)


def gpu_plane(kernels):
    """A GPU that runs each (program's id, module's name, instruction's name) for a microsecond."""
    stat_names = ["program_id", "hlo_module", "hlo_op", "kernel_details", "correlation_id"]
    stat_names += ["device_vendor", "clock_rate", "core_count", "memory_bandwidth"]
    stat_names += ["compute_cap_major", "compute_cap_minor"]
    device = [{5: "Nvidia"}, {3: 1_980_000}, {4: 132}, {3: 4 * 10**12}, {4: 9}, {4: 0}]

    events = []
    for index, (program, name, op) in enumerate(kernels):
        facts = [{4: program}, {5: name}, {5: op}, {5: "regs:32 grid:1,1,1 block:32,1,1"}, {4: index}]
        stats = [message({1: number} | fact) for number, fact in enumerate(facts, 1)]
        events.append(message({1: 1, 2: 2_000_000 * index, 3: 1_000_000, 4: stats}))

    line = message({1: 1, 2: "Stream #1(Compute)", 4: events})
    stats = [message({1: number} | fact) for number, fact in enumerate(device, 6)]
    return plane("/device:GPU:0", stat_names, {1: field(2, "kernel")}, [line], stats)


def stored_protos(space):
    (holder,) = [plane for plane in values(space, 1) if values(plane, 2) == [b"/host:metadata"]]
    stats = [stat for entry in values(holder, 4) for stat in values(values(entry, 2)[0], 5)]
    return [proto for stat in stats for proto in values(stat, 6)]


def module_name(proto):
    return values(values(proto, 1)[0], 1)[0].decode()


def numbered(protos):
    return {number: (module_name(proto), proto) for number, proto in enumerate(protos, 1)}


def profile(protos, idle=()):
    """An XSpace in which every instruction runs once as a kernel, so that each gets its cost. Those of the `idle`
    modules do not run."""
    modules = numbered([*protos, *idle])
    running = list(modules.items())[: len(protos)]
    kernels = [(number, name, op) for number, (name, proto) in running for op in instruction_names(proto)]
    return gpu_plane(kernels) + plane("/host:CPU", [], {}) + module_plane(modules) + field(4, "vm")
