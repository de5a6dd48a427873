"""Small XPlane profiles whose contents the tests of the server can work out by themselves."""

from hlo_proto import field, message, plane

GPU_FACTS = {"device_vendor": {5: "Nvidia"}, "clock_rate": {3: 1_980_000}, "core_count": {4: 132}}
GPU_FACTS |= {"memory_bandwidth": {3: 4 * 10**12}, "compute_cap_major": {4: 9}, "compute_cap_minor": {4: 0}}
US = 10**6


def named(names):
    return {number: field(2, name) for number, name in enumerate(names, 1)}


def gpu_profile(kernels, repeats=1):
    """Runs each named kernel in turn, the first for one microsecond, the second for two, and so on."""
    stats = [message({1: 1, 5: "regs:32 grid:1,1,1 block:32,1,1"}), message({1: 2, 4: 1})]
    events, at = [], 0
    for number in [*range(1, len(kernels) + 1)] * repeats:
        events.append(message({1: number, 2: at, 3: number * US, 4: stats}))
        at += (number + 1) * US

    line = message({1: 1, 2: "Stream #1(Compute)", 4: events})
    facts = [message({1: number} | fact) for number, fact in enumerate(GPU_FACTS.values(), 3)]
    return plane("/device:GPU:0", ["kernel_details", "correlation_id", *GPU_FACTS], named(kernels), [line], facts)


def host_profile(name, count):
    """One thread on which the same microsecond's work is done again and again."""
    events = [message({1: 1, 2: 2 * US * index, 3: US}) for index in range(count)]
    return plane("/host:CPU", [], named([name]), [message({1: 1, 2: "main", 4: events})])


def tpu_profile(host, barrier_us, step_us=100):
    """`barrier_us` has, for each core, the time that each step waits at a barrier."""

    def event(kind, step, length_ps):
        start = step * step_us * US + US
        facts = [message({1: 1, 4: step}), message({1: 2, 3: start}), message({1: 3, 3: length_ps})]
        return message({1: kind, 2: start, 3: length_ps, 4: facts})

    space = b""
    for core, waits in enumerate(barrier_us):
        steps = [event(2 + step, step, step_us * US) for step in range(len(waits))]
        ops = [event(1, step, round(wait * US)) for step, wait in enumerate(waits)]
        lines = [message({1: 1, 2: "Steps", 4: steps}), message({1: 2, 2: "XLA Ops", 4: ops})]
        kinds = named(["barrier-cores", *map(str, range(len(waits)))])
        space += plane(f"/device:TPU:{core}", ["group_id", "device_offset_ps", "device_duration_ps"], kinds, lines)
    return space + field(4, host)
