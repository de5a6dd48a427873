"""Turns framework calls into actions, with the kernels that each launches."""

from __future__ import annotations

import math
import struct
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from npu_job.actions import (
    BF16,
    BOOL,
    COLLECTIVES,
    Argument,
    Collective,
    DType,
    Kernel,
    Operator,
    Spec,
    Tensor,
    tensors_of,
    type_name,
)
from npu_job.capture import (
    AI_CORE,
    C_CALL,
    CUBE_CORES,
    FUNCTION,
    MIB,
    MIX_AIC,
    MIX_AIV,
    PY_CALL,
    VECTOR,
    VECTOR_CORES,
    Options,
    digest,
)
from npu_job.rank import HBM_BYTES_PER_NS, Action, Rank, commas, tlv

SITE_PACKAGES, PROJECT = "/opt/venv/lib/python3.11/site-packages/", "/srv/train/"

# Innermost framework operator: the kernels it launches. A kernel's last word is its type.
KERNELS = {
    "aten::add": "aclnnAdd_AddAiCore_Add",
    "aten::add_": "aclnnInplaceAdd_AddAiCore_Add",
    "aten::arange": "aclnnArange_ArangeAiCore_Range",
    "aten::bitwise_or": "aclnnBitwiseOrTensor_LogicalOrAiCore_LogicalOr",
    "aten::cat": "aclnnCat_ConcatD_ConcatD",
    "aten::clone": "aclnnInplaceCopy_SliceAiCore_Slice",
    "aten::copy_": "aclnnInplaceCopy_CastAiCore_Cast",
    "aten::cos": "aclnnCos_CosAiCore_Cos",
    "aten::div": "aclnnDiv_RealDivAiCore_RealDiv",
    "aten::embedding": "aclnnEmbedding_GatherV2AiCore_GatherV2",
    "aten::embedding_dense_backward": "aclnnEmbeddingDenseBackward_EmbeddingDenseGrad_EmbeddingDenseGrad",
    "aten::exp": "aclnnExp_ExpAiCore_Exp",
    "aten::ge": "aclnnGeScalar_GreaterEqual_GreaterEqual",
    "aten::index": "aclnnIndex_IndexAiCore_Index",
    "aten::linalg_vector_norm": "aclnnLinalgVectorNorm_LpNormV2_LpNormV2",
    "aten::log": "aclnnLog_LogAiCore_Log",
    "aten::lt": "aclnnLtScalar_LessAiCore_Less",
    "aten::matmul": "aclnnMatmul_MatMulV3Common_MatMulV3",
    "aten::max": "aclnnMaxDim_Max2AiCore_ArgMaxWithValue aclnnMaxDim_CastAiCore_Cast",
    "aten::mm": "aclnnMatmul_MatMulCommon_MatMulV2",
    "aten::mul": "aclnnMul_MulAiCore_Mul",
    "aten::mul_": "aclnnInplaceMul_CastAiCore_Cast aclnnInplaceMul_MulAiCore_Mul",
    "aten::pow": "aclnnPowTensorScalar_PowsAiCore_Pows",
    "aten::sin": "aclnnSin_SinAiCore_Sin",
    "aten::sub": "aclnnSub_SubAiCore_Sub",
    "aten::sum": "aclnnReduceSum_ReduceSumOpAiCore_ReduceSum",
    "aten::zero_": "aclnnInplaceZero_ZerosLikeAiCore_ZerosLike",
    "aten::_fused_adamw_": "aclnnApplyAdamWV2_ApplyAdamWV2_ApplyAdamWV2",
    "aten::_index_put_impl_": "aclnnIndexPutImpl_IndexPutV2_IndexPutV2",
    "npu::_npu_dtype_cast": "aclnnCast_CastAiCore_Cast",
    "npu::npu_fusion_attention": "aclnnFlashAttentionScore_FlashAttentionScore_FlashAttentionScore",
    "npu::npu_fusion_attention_grad": "aclnnFlashAttentionScoreGrad_FlashAttentionScoreGrad_FlashAttentionScoreGrad",
    "npu::npu_rms_norm": "RmsNorm",
    "npu::npu_rms_norm_backward": "RmsNormGrad",
    "npu::npu_rotary_mul": "RotaryPositionEmbedding",
    "npu::npu_rotary_mul_backward": "RotaryPositionEmbeddingGrad",
    "npu::npu_swiglu": "SwiGlu",
    "npu::npu_swiglu_backward": "SwiGluGrad",
}
CORE_TYPES = {
    "MatMulV2": AI_CORE, "MatMulV3": AI_CORE, "FlashAttentionScore": MIX_AIC, "FlashAttentionScoreGrad": MIX_AIC,
    "LpNormV2": MIX_AIV, "ReduceSum": MIX_AIV, "RmsNormGrad": MIX_AIV,
}  # fmt: skip


class Tracer:
    """Turns framework calls into the actions of one step."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self.actions: list[Action] = []
        self.frames = [f"{PROJECT}train.py(131): <module>", f"{PROJECT}train.py(112): main"]
        self.storages = self.resident_bytes = 0
        self.last_use: dict[int, int] = {}  # of the storages allocated inside the step
        self.sequence = -1  # goes to the next operator entered

    def resident(self, shape: tuple[int, ...], dtype: DType = BF16) -> Tensor:
        self.storages += 1
        tensor = Tensor(shape, dtype, self.storages)
        self.resident_bytes += math.ceil(tensor.bytes / 512) * 512
        return tensor

    def empty(self, shape: tuple[int, ...], dtype: DType, operator: str = "empty_tensor") -> Tensor:
        self.storages += 1
        tensor = Tensor(shape, dtype, self.storages)
        with self.operator(operator):
            if self.options.memory:
                self.actions.append(lambda rank: rank.allocate(tensor))
                self.last_use[tensor.storage] = 0
        self.use([tensor])
        return tensor

    def use(self, arguments: Sequence[Argument]) -> None:
        for tensor in tensors_of(arguments):
            if tensor.storage in self.last_use:
                self.last_use[tensor.storage] = len(self.actions) - 1

    @contextmanager
    def operator(self, chain: str, *arguments: Argument, scope: int = FUNCTION) -> Iterator[None]:
        """Enter the operators `outer>inner>...`."""
        name, _, inner = chain.partition(">")
        shapes = stack = b""
        if arguments and self.options.shapes:
            dims = ";".join(commas(a.shape) if isinstance(a, Tensor) else "" for a in arguments)
            shapes = tlv(3, ";".join(map(type_name, arguments))) + tlv(4, dims)
        if self.frames and self.options.stacks:
            stack = tlv(8, ";".join(reversed(self.frames)))
        op = Operator(name, scope, self.sequence, arguments, shapes, stack)
        self.sequence = -1
        self.actions.append(lambda rank: rank.enter(op))
        with ExitStack() as nested:
            if inner:
                nested.enter_context(self.operator(inner, *arguments))
            yield
        self.actions.append(Rank.leave)
        self.use(arguments)

    @contextmanager
    def traced(self, name: str, tag: int = PY_CALL) -> Iterator[None]:
        enabled = self.options.stacks and bool(self.frames)
        if enabled:
            self.actions.append(lambda rank: rank.python_event(tag, name))
        yield
        if enabled:
            self.actions.append(lambda rank: rank.python_event(tag + 1))

    @contextmanager
    def function(self, file: str, line: int, name: str) -> Iterator[None]:
        with self.traced(f"{file}({line}): {name}"):
            self.frames.append(f"{SITE_PACKAGES if file.startswith('torch') else PROJECT}{file}({line + 2}): {name}")
            yield
            self.frames.pop()

    @contextmanager
    def module(self, name: str, file: str, line: int) -> Iterator[None]:
        with (
            self.traced(f"{name}######{0xFFFF_8000_0000 + 48 * len(self.actions)}"),
            self.function("torch/nn/modules/module.py", 1755, "_call_impl"),
            self.function(file, line, "forward"),
        ):
            yield

    def view(self, chain: str, tensor: Tensor, *shape: int) -> Tensor:
        with self.operator(chain, tensor, shape):
            return Tensor(shape, tensor.dtype, tensor.storage)

    def call(self, chain: str, arguments: Sequence[Argument], *results: Spec, flops: int = 0) -> list[Tensor]:
        """An operator that launches kernels; without `results` it works in place on its first tensor."""
        names, inputs = KERNELS[chain.rpartition(">")[2]].split(), tensors_of(arguments)
        api = names[0].partition("_")[0] if names[0].startswith("aclnn") else f"aclnn{names[0]}"
        builtin = f"<built-in function {chain.partition('>')[0].partition('::')[2]}>"
        with self.traced(builtin, C_CALL), self.operator(chain, *arguments):
            outputs = [self.empty(*spec) for spec in results] or inputs[:1]
            scratch = [self.empty((20 * MIB,), BOOL, "malloc_workspace")] if "Matmul" in api else []
            kernels = [make_kernel(name, inputs, outputs, flops) for name in names]
            with self.operator(api):
                self.actions.append(lambda rank: rank.launch(api, kernels))
            self.use(scratch)
        self.use(outputs)
        return outputs

    def like(self, chain: str, first: Tensor, *others: Argument, dtype: DType | None = None) -> Tensor:
        return self.call(chain, [first, *others], (first.shape, dtype or first.dtype))[0]

    def runtime_task(self, name: str, on_comm: bool, size: int = 0) -> None:
        with self.operator(name):
            self.actions.append(lambda rank: rank.runtime_task(name, on_comm, size))

    def collective(self, name: str, tensor: Tensor, blocking: bool) -> None:
        """A blocking collective also makes the compute stream wait for all earlier ones."""
        if self.options.ranks == 1:
            return
        c10d, entry, _ = COLLECTIVES[name]
        with self.operator(c10d, [tensor], None, None, -1):
            self.runtime_task("record_event", on_comm=False)
            self.runtime_task("wait_event", on_comm=True)
            with self.operator(entry, tensor), self.operator(entry):
                self.actions.append(Collective(name, tensor))
            self.runtime_task("record_event", on_comm=True)
        if blocking:
            self.runtime_task("wait_event", on_comm=False)

    def program(self) -> list[Action]:
        """The actions, with each storage freed after its last use."""

        def free(storage: int) -> Action:
            return lambda rank: rank.free(storage)

        frees: dict[int, list[Action]] = defaultdict(list)
        for storage, index in self.last_use.items():
            frees[index].append(free(storage))
        return [item for index, action in enumerate(self.actions) for item in (action, *frees.get(index, ()))]


def make_kernel(name: str, inputs: list[Tensor], outputs: list[Tensor], flops: int) -> Kernel:
    op_type = name.rpartition("_")[2]
    core = CORE_TYPES.get(op_type, VECTOR)
    if op_type == "Cast" and "aclnnMaxDim" in name:
        inputs = outputs = outputs[1:]
    moved = sum(t.bytes for t in (outputs * 2 if op_type in ("GatherV2", "Index") else inputs + outputs))
    duration = 1_400 + max(moved // HBM_BYTES_PER_NS, flops // (80_000 if core == MIX_AIC else 205_000))
    blocks = CUBE_CORES if flops else min(VECTOR_CORES, 1 + moved // 8192)
    entries = [
        struct.pack("<11I", role, 2, t.dtype.cann, *t.shape, *[0] * (8 - len(t.shape)))
        for role, tensors in enumerate((inputs, outputs))
        for t in tensors
    ]
    parts = [entries[first : first + 5] for first in range(0, len(entries), 5)]
    records = [struct.pack("<QI", digest(name), len(part)) + b"".join(part) for part in parts]
    return Kernel(name, op_type, core, blocks, duration, records)
