#!/usr/bin/env python3
"""Writes a profile of HLO modules that cover XLA's operations. Needs JAX, and only a CPU.

    jax_hlo.py OUT.xplane.pb.xz

Each program is there twice: as JAX lowers it, and as XLA compiles it, with its buffers. What only other devices
run is parsed from written_hlo.txt.
"""

import lzma
import os
import re
import sys
import tempfile
from functools import partial
from pathlib import Path

os.environ["XLA_FLAGS"] = "--xla_force_host_platform_device_count=4"

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.sharding import NamedSharding
from jax.sharding import PartitionSpec as P
from jaxlib import _hlo

from hlo_proto import field, module_name, module_plane, numbered, stored_protos

jax.config.update("jax_enable_x64", True)
jax.config.update("jax_hlo_source_file_canonicalization_regex", ".*/")

MESH = jax.sharding.Mesh(np.array(jax.devices()).reshape(2, 2), ("x", "y"))
UNARY = """abs acos acosh asin asinh atanh cbrt ceil cos cosh erf exp expm1 floor is_finite log log1p logistic neg
rsqrt round sign sin sinh sqrt tan tanh"""
NARROW = """float8_e3m4 float8_e4m3 float8_e4m3fn float8_e4m3fnuz float8_e4m3b11fnuz float8_e5m2 float8_e5m2fnuz
float8_e8m0fnu float4_e2m1fn bfloat16 float16 int4 uint4 int2 uint2 int8 uint8 int16 uint16"""


def ones(*dims, dtype=np.float32):
    return np.ones(dims, dtype)


def elementwise(x, n):
    reals = [getattr(lax, name)(x) for name in UNARY.split()]
    reals += [jnp.rint(x), lax.atan2(x, x + 1), x**x, x % 3, x / 7, lax.clamp(x, x * 2, x * 3), jnp.minimum(x, 1)]
    reals += [lax.reduce_precision(x, 5, 10), jnp.where(x > 0, x, -x), jnp.maximum(x.astype(np.float64) - 1, 0)]
    z = jnp.exp(lax.complex(x, x))
    whole = [lax.clz(n), lax.population_count(n), ~n & 5 | n ^ 9, n << 2, n >> 1, lax.shift_right_logical(n, n), n // 3]
    return reals, whole, z.real * z.imag, lax.optimization_barrier(x), lax.bitcast_convert_type(x, np.uint8)


def control(x, i):
    x = lax.while_loop(lambda c: c[0] < 5, lambda c: (c[0] + 1, jnp.tanh(c[1] @ c[1])), (i, x))[1]
    x, rows = lax.scan(lambda carry, row: (carry + row, (carry.sum(0), row.max())), x, x)
    x = lax.cond(i > 0, lambda v: v.T * 2, jnp.sin, x)
    return lax.switch(i, [jnp.exp, jax.jit(jnp.cos), lambda v: v @ v], x), rows


def indexing(x, at):
    picked = jax.vmap(lambda row, i: row[i])(x[:5], at), x[at], lax.dynamic_slice(x, (at[0], at[1]), (3, 5))
    put = x.at[at].add(2.0, indices_are_sorted=True), x.at[at, at].set(3.0, unique_indices=True)
    put += jax.vmap(lambda row, i: row.at[i].mul(2.0))(x[:5], at), lax.dynamic_update_slice(x, x[:2], (at[2], at[3]))
    moved = jnp.concatenate([x, x], 1), jnp.concatenate([x, x]), x[::2, 3:9], x[::-1], x.T.reshape(-1)
    return picked, put, moved, lax.pad(x, np.float32(0), [(1, -2, 1), (0, 3, 0)]), jnp.arange(77)


def ordering(x):
    return jnp.argsort(x), lax.top_k(x, 3), jnp.argmax(x, 1), jnp.cumsum(x, 1), x.sum(), lax.approx_max_k(x, 2)


def algebra(x):
    factor = jnp.linalg.cholesky(x)
    exact = jnp.einsum("bij,bjk->bik", x[None], x[None], precision="highest")
    fourier = jnp.fft.irfft(jnp.fft.rfft2(x)), jnp.fft.ifft(jnp.fft.fft(x))
    grouped = lax.ragged_dot(x, jnp.stack([x, x]), jnp.array([7, 9], np.int32))
    solved = lax.linalg.triangular_solve(factor, x, lower=True, transpose_a=True), jnp.linalg.qr(x)
    return solved, exact, fourier, grouped, lax.dot(x, x, precision=lax.DotAlgorithmPreset.F32_F32_F32)


def convolutions(x, w):
    def loss(x, w):
        conv = partial(lax.conv_general_dilated, dimension_numbers=("NHWC", "HWIO", "NHWC"))
        y = conv(conv(x, w, (2, 1), "SAME"), w, (1, 1), [(2, 1), (0, 3)], lhs_dilation=(1, 2), rhs_dilation=(2, 1))
        y = conv(y, w[:, :, :2], (3, 2), "VALID", feature_group_count=2)
        return lax.reduce_window(y, -np.inf, lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "SAME").sum()

    return jax.grad(loss, (0, 1))(x, w)


def narrow_types(x):
    samples = np.array([0.5, 1.3, -1.0, 0.001, 3.0, 1e9, np.nan, -np.inf])
    results = [x.astype(np.int8) @ x.astype(np.int8).T, lax.bitcast_convert_type(x.astype(jnp.int4), jnp.uint4)]
    for name in NARROW.split():
        kind = getattr(jnp, name)
        constant = (np.arange(-3, 5) if "int" in name else samples).astype(kind)
        results.append(jnp.where(x > 0, x.astype(kind), constant).astype(np.float32))
    return results


def constants(x):
    blocks = np.arange(24, dtype=np.float32).reshape(2, 1, 3, 4) / 7
    wide = np.array([1 / 3, 1e300, -0.0, 5e-324, 0.1]), np.array([-(2**63), 2**62]), np.array([2**64 - 1, 1], np.uint64)
    others = np.array([[1 + 2j, -0.25j]], np.complex64), np.array([1e-7j, 2]), np.array([[True], [False]])
    return [x.astype(value.dtype) + value for value in (blocks, blocks[:, 0], *wide, *others)]


def randomness(seed):
    bits = lax.rng_bit_generator(jnp.full(4, seed, np.uint32), (9, 7))
    return bits, lax.rng_uniform(0.0, 1.0, (33,)), lax.composite(lambda v, k: v * k, "my.scale")(seed, k=3)


@partial(jax.shard_map, mesh=MESH, in_specs=P("x", "y"), out_specs=P("x", "y"))
def collectives(x):
    x = lax.psum(x, "x") + lax.pmax(x, ("x", "y")) + lax.axis_index("y")
    x = lax.psum_scatter(lax.all_gather(x, "y", tiled=True), "y", tiled=True)
    return lax.ppermute(lax.all_to_all(x, "x", 0, 1, tiled=True), "y", [(0, 1), (1, 0)])


def sharded(x, w):
    def place(value, *axes):
        return lax.with_sharding_constraint(value, NamedSharding(MESH, P(*axes)))

    def loss(w):
        with jax.named_scope("layer"):
            return place(jnp.tanh(place(x, "y", "x") @ place(w, "x")), None, ("y", "x")).sum()

    return w - jax.grad(loss)(w)


def callbacks(x):
    return jax.pure_callback(np.sin, jax.ShapeDtypeStruct(x.shape, x.dtype), x) * 2


PROGRAMS = [
    (elementwise, ones(37, 11), ones(13, dtype=np.int32)),
    (control, ones(80, 80), np.int32(1)),
    (indexing, ones(129, 67), ones(5, dtype=np.int32)),
    (ordering, ones(70, 300)),
    (algebra, np.eye(16, dtype=np.float32)),
    (convolutions, ones(2, 29, 31, 4), ones(3, 3, 4, 4)),
    (narrow_types, ones(4, 8)),
    (constants, np.float32(1)),
    (randomness, np.uint32(1)),
    (collectives, ones(64, 128)),
    (sharded, *jax.device_put([ones(256, 256)] * 2, [NamedSharding(MESH, P("y", "x")), NamedSharding(MESH, P("x"))])),
    (callbacks, ones(8)),
]


def compiled_protos(programs):
    """Only the profiler hands out a module together with its buffers."""
    with tempfile.TemporaryDirectory() as folder:
        with jax.profiler.trace(folder):
            for function, arguments in programs:
                jax.block_until_ready(function(*arguments))
        (space,) = [path.read_bytes() for path in Path(folder).rglob("*.xplane.pb")]
    return stored_protos(space)


def main():
    programs = [(jax.jit(f, donate_argnums=[1] * (f is sharded)), arguments) for f, *arguments in PROGRAMS]
    bodies = [function.lower(*arguments).compiler_ir("hlo") for function, arguments in programs]
    written = re.split(r"(?m)^(?=HloModule )", Path(__file__).with_name("written_hlo.txt").read_text())[1:]
    bodies += map(_hlo.hlo_module_from_text, written)

    protos = [field(1, body.as_serialized_hlo_module_proto()) for body in bodies]
    wanted = {module_name(proto) for proto in protos}
    protos += sorted((proto for proto in compiled_protos(programs) if module_name(proto) in wanted), key=module_name)
    Path(sys.argv[1]).write_bytes(lzma.compress(module_plane(numbered(protos))))


if __name__ == "__main__":
    main()
