"""The profile that XProf's recorded replies are about: what jax_hlo.py wrote, and modules built field by field."""

import lzma
from pathlib import Path

from hlo_proto import computation, field, message, module, profile, shape, stored_protos, tuple_shape, varint
from hlo_proto import instruction as op

REFERENCES = Path(__file__).resolve().parents[1] / "references" / "hlo"
SCALAR, SQUARE = shape("f32"), shape("f32", 40, 40)
ADD = computation(
    1,
    "sum",
    op(1, "a", "parameter", result=SCALAR),
    op(2, "b", "parameter", result=SCALAR, more=field(9, 1)),
    op(3, "c", "add", [1, 2], result=SCALAR),
)


def simple(name, *instructions, callees=(), **rest):
    """A module whose entry starts with the parameter "p", of id 1."""
    return module(
        name, *callees, computation(99, "main", op(1, "p", "parameter", result=SQUARE), *instructions), **rest
    )


def widths():
    kinds = [("s4", "u4"), ("s4", "s8"), ("pred", "u8"), ("f32", "s32"), ("f32", "f16")]
    steps = []
    for i, (source, target) in enumerate(kinds, 1):
        steps += [op(2 * i, f"{source}.{i}", "convert", [1], result=shape(source, 40, 40))]
        steps += [op(2 * i + 1, f"{source}_to_{target}", "bitcast-convert", [2 * i], result=shape(target, 40, 40))]
    return simple("widths", *steps)


def newest():
    """What XProf's XLA knows, and the parser in JAX 0.10 does not."""
    groups = message({26: 3, 49: field(1, [0, 1, 2, 3]), 71: 1})
    sparsity = field(2, message({1: 2, 2: 4, 3: 1, 4: 1, 5: 2}))
    scaling = message({1: message({1: 2, 2: 3, 3: [1, 32], 4: [1, 1]}), 2: field(1, 3)})
    scaled = message({15: b"", 16: message({4: 1, 8: 1, 10: 1}), 97: 2, 98: sparsity, 101: scaling})
    wrapped = computation(
        2, "wrapped", op(1, "q", "parameter", result=SQUARE), op(2, "inner", "all-reduce", [1], [1], SQUARE, groups)
    )
    return simple(
        "newest",
        op(2, "reduced", "collective-reduce", [1, 1], [1], SQUARE, groups + field(100, 1)),
        op(3, "scaled", "convolution", [1, 2, 1, 1], [], SQUARE, scaled),
        op(4, "start", "async-start", [3], [2], tuple_shape(tuple_shape(SQUARE), SQUARE)),
        op(5, "done", "async-done", [4], [], SQUARE, field(40, field(1, 6))),
        op(6, "configured", "negate", [5], [], SQUARE, field(99, field(2, 0))),
        callees=[ADD, wrapped],
        more=message({22: '{"shared":1}', 24: message({1: field(1, "n"), 2: message({1: 1, 2: 5, 3: 7, 4: 1})})}),
    )


def wide_ids():
    """The upper half of an id is its computation's."""
    base = 7 << 32
    main = computation(7, "main", op(base + 5, "1 <p>", "parameter"), op(base + 2, "__f32", "negate", [base + 5]))
    return module("wide_ids", main)


def unknown_fields():
    group = varint(900 << 3 | 3) + field(1, 5) + varint(900 << 3 | 4)
    return simple("unknown_fields", op(2, "n", "negate", [1], result=SQUARE, more=group + field(901, b"\xff")))


def scoped_memory():
    """A buffer in a TPU's vector memory, beside an instruction that reserves some more."""
    config = (
        '{"used_scoped_memory_configs":[{"memory_space":"1","size":"3145728"},{"memory_space":"0","size":9999999}]}'
    )
    buffer = message({1: 1, 2: 65536, 3: field(4, 2), 4: 1})
    allocation = message({2: 65536, 8: 1, 9: message({1: 1, 3: 65536})})
    trace = field(1, [message({2: 1, 4: "n"}), message({1: 1, 2: 1, 4: "n"})])
    buffers = message({1: buffer, 3: allocation, 4: trace})
    return simple("scoped", op(2, "n", "negate", [1], result=SQUARE, more=field(43, config)), buffers=buffers)


def rejected_by_protobuf():
    return [
        simple("not_utf8", op(2, "n", "negate", [1], more=field(7, field(2, b"caf\xe9")))),
        simple("cut_field", op(2, "n", "negate", [1], more=field(15, b"\x0a\x05\x08"))),
        simple("cut_list", op(2, "n", "negate", [1], more=field(14, b"\x80"))),
    ]


def programs():
    recorded = stored_protos(lzma.decompress((REFERENCES / "programs.xplane.pb.xz").read_bytes()))
    return [*recorded, widths(), newest(), wide_ids(), unknown_fields(), scoped_memory()]


def write_run(folder):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "vm.xplane.pb").write_bytes(profile(programs(), idle=rejected_by_protobuf()))
    return folder
