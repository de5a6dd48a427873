"""What a training step consists of: tensors, operators, kernels and collectives."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

# Collective: its c10d operator, its queue entry, and the transfers of its mesh phases.
COLLECTIVES = {
    "hcom_allReduce_": ("c10d::allreduce_", "HcclAllreduce", ("Reduce_Inline", "Memcpy")),
    "hcom_reduceScatter_": ("c10d::_reduce_scatter_base_", "HcclReduceScatter", ("Reduce_Inline",)),
    "hcom_allGather_": ("c10d::_allgather_base_", "HcclAllGather", ("Memcpy",)),
}


class DType(NamedTuple):
    name: str
    size: int
    cann: int
    hccl: int


BF16, FP32 = DType("c10::BFloat16", 2, 27, 11), DType("float", 4, 0, 4)
INT64, BOOL = DType("long int", 8, 9, 5), DType("bool", 1, 12, 7)


@dataclass(frozen=True, eq=False)
class Tensor:
    shape: tuple[int, ...]
    dtype: DType
    storage: int

    @property
    def bytes(self) -> int:
        return math.prod(self.shape) * self.dtype.size


Argument = Tensor | list[Tensor] | tuple[int, ...] | float | None
Spec = tuple[tuple[int, ...], DType]


class Operator(NamedTuple):
    name: str  # "{step}" stands for the step's number
    scope: int
    sequence: int
    arguments: Sequence[Argument]
    shape_fields: bytes
    stack_field: bytes


class Kernel(NamedTuple):
    name: str
    op_type: str
    core: int
    blocks: int
    duration: int
    tensor_records: list[bytes]


class Collective(NamedTuple):
    name: str
    tensor: Tensor


def tensors_of(arguments: Sequence[Argument]) -> list[Tensor]:
    return [t for a in arguments for t in (a if isinstance(a, list) else [a]) if isinstance(t, Tensor)]


def type_name(argument: Argument) -> str:
    if isinstance(argument, Tensor):
        return argument.dtype.name
    return {list: "TensorList", tuple: "ScalarList", type(None): "None"}.get(type(argument), "Scalar")
