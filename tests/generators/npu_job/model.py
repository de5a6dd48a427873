"""A data-parallel transformer, written as the framework calls of one training step."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

from npu_job.actions import BF16, BOOL, FP32, INT64, Argument, DType, Tensor
from npu_job.capture import BACKWARD_FUNCTION, C_CALL, US, USER_SCOPE, Options
from npu_job.rank import Action, Rank
from npu_job.tracer import Tracer


class Node(NamedTuple):
    """A backward function: from the gradient of `output` it gives those of `inputs`."""

    name: str
    sequence: int
    inputs: list[Tensor]
    output: Tensor
    backward: Callable[[Tensor], list[Tensor]]


class Model(Tracer):
    """A decoder with grouped-query attention and SwiGLU, trained with AdamW."""

    TOKENS, HIDDEN, HEADS, KV_HEADS, HEAD, FFN, VOCABULARY = 4096, 1024, 16, 8, 128, 3072, 32_000

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self.tape: list[Node] = []
        self.parameters: list[Tensor] = []
        self.buckets: dict[Tensor, Tensor] = {}  # a layer's first parameter: the gradients of the whole layer
        self.mask = self.resident((2048, 2048), BOOL)

    def parameter(self, *shape: int) -> Tensor:
        self.parameters.append(self.resident(shape))
        return self.parameters[-1]

    def differentiable(
        self, name: str, inputs: list[Tensor], forward: Callable[[], Tensor], backward: Callable[[Tensor], list[Tensor]]
    ) -> Tensor:
        self.sequence = len(self.tape)
        self.tape.append(Node(name, self.sequence, inputs, forward(), backward))
        return self.tape[-1].output

    def cast(self, x: Tensor, dtype: DType) -> Tensor:
        return self.like("aten::to>aten::_to_copy>npu::_npu_dtype_cast", x, 15, dtype=dtype)

    def add(self, x: Tensor, y: Tensor) -> Tensor:
        return self.differentiable("AddBackward0", [x, y], lambda: self.like("aten::add", x, y, 1), lambda g: [g, g])

    def reshape(self, x: Tensor, *shape: int) -> Tensor:
        def backward(grad: Tensor) -> list[Tensor]:
            return [self.view("aten::reshape>aten::view", grad, *x.shape)]

        return self.differentiable("ViewBackward0", [x], lambda: self.view("aten::view", x, *shape), backward)

    def linear(self, x: Tensor, width: int) -> Tensor:
        weight, flops = self.parameter(width, x.shape[-1]), 2 * self.TOKENS * width * x.shape[-1]

        def product(chain: str, left: Tensor, right: Tensor, shape: tuple[int, ...]) -> Tensor:
            return self.call(chain, [left, right], (shape, BF16), flops=flops)[0]

        def backward(grad: Tensor) -> list[Tensor]:
            turned = self.view("aten::t>aten::transpose>aten::as_strided", grad, width, self.TOKENS)
            return [product("aten::matmul", grad, weight, x.shape), product("aten::mm", turned, x, weight.shape)]

        with self.module("Linear", "torch/nn/modules/linear.py", 124):
            turned = self.view("aten::t>aten::transpose>aten::as_strided", weight, x.shape[-1], width)
            shape = (*x.shape[:-1], width)
            return self.differentiable(
                "MatmulBackward0", [x, weight], lambda: product("aten::matmul", x, turned, shape), backward
            )

    def rms_norm(self, x: Tensor) -> Tensor:
        weight, saved = self.parameter(x.shape[-1]), list[Tensor]()

        def forward() -> Tensor:
            y, scale = self.call("npu::npu_rms_norm", [x, weight, 1e-6], (x.shape, BF16), ((*x.shape[:-1], 1), FP32))
            saved.append(scale)
            return y

        def backward(grad: Tensor) -> list[Tensor]:
            results = (x.shape, BF16), (weight.shape, FP32)
            return self.call("npu::npu_rms_norm_backward", [grad, x, weight, *saved], *results)

        with self.module("RMSNorm", "model/norm.py", 21):
            return self.differentiable("NpuRmsNormBackward0", [x, weight], forward, backward)

    def heads(self, qkv: Tensor, count: int) -> Tensor:
        def forward() -> Tensor:
            part = self.view("aten::slice>aten::as_strided", qkv, self.TOKENS, 1, count, self.HEAD)
            return self.like("aten::contiguous>aten::clone", part, 0)

        def backward(grad: Tensor) -> list[Tensor]:
            return self.call("aten::slice_backward>aten::cat", [[grad], -1], (qkv.shape, BF16))

        return self.differentiable("SliceBackward0", [qkv], forward, backward)

    def rotate(self, x: Tensor, angles: Tensor) -> Tensor:
        with self.function("model/rope.py", 48, "apply_rotary_pos_emb"):
            tables = [self.cast(self.like(name, angles), BF16) for name in ("aten::cos", "aten::sin")]
            return self.differentiable(
                "NpuRotaryMulBackward0",
                [x],
                lambda: self.like("npu::npu_rotary_mul", x, *tables),
                lambda grad: [self.like("npu::npu_rotary_mul_backward", grad, *tables)],
            )

    def attention(self, x: Tensor, angles: Tensor) -> Tensor:
        width, saved = self.HEADS * self.HEAD, list[Tensor]()
        flops, statistics = 2 * self.TOKENS**2 * width, ((1, self.HEADS, self.TOKENS, 8), FP32)
        with self.module("SelfAttention", "model/attention.py", 87):
            qkv = self.linear(x, (self.HEADS + 2 * self.KV_HEADS) * self.HEAD)
            q, k, v = (self.heads(qkv, count) for count in (self.HEADS, self.KV_HEADS, self.KV_HEADS))
            q, k = (self.rotate(self.rms_norm(t), angles) for t in (q, k))
            inputs = [self.reshape(t, self.TOKENS, 1, t.shape[2] * self.HEAD) for t in (q, k, v)]

            def forward() -> Tensor:
                arguments: list[Argument] = [*inputs, self.HEADS, None, None, self.mask, 0.088, 1.0]
                results = statistics, statistics, (inputs[0].shape, BF16)
                saved.extend(self.call("npu::npu_fusion_attention", arguments, *results, flops=flops))
                return saved[-1]

            def backward(grad: Tensor) -> list[Tensor]:
                arguments: list[Argument] = [*inputs, grad, self.HEADS, self.mask, *saved, 0.088]
                results = [(t.shape, BF16) for t in inputs]
                return self.call("npu::npu_fusion_attention_grad", arguments, *results, flops=flops * 5 // 2)

            context = self.differentiable("NpuFusionAttentionBackward0", inputs, forward, backward)
            return self.linear(context, self.HIDDEN)

    def mlp(self, x: Tensor) -> Tensor:
        with self.module("MLP", "model/mlp.py", 35):
            wide = self.linear(x, 2 * self.FFN)
            gated = self.differentiable(
                "NpuSwigluBackward0",
                [wide],
                lambda: self.call("npu::npu_swiglu", [wide, -1], ((self.TOKENS, 1, self.FFN), BF16))[0],
                lambda grad: self.call("npu::npu_swiglu_backward", [grad, wide, -1], (wide.shape, BF16)),
            )
            return self.linear(gated, self.HIDDEN)

    def layer(self, x: Tensor, angles: Tensor) -> Tensor:
        first = len(self.parameters)
        with self.module("TransformerLayer", "model/layer.py", 52):
            x = self.add(x, self.attention(self.rms_norm(x), angles))
            x = self.add(x, self.mlp(self.rms_norm(x)))
        count = sum(math.prod(p.shape) for p in self.parameters[first:])
        self.buckets[self.parameters[first]] = self.resident((count,))
        return x

    def cross_entropy(self, logits: Tensor, labels: Tensor) -> Tensor:
        column, saved = (self.TOKENS, 1), list[Tensor]()

        def forward() -> Tensor:
            with self.operator("_VocabParallelCrossEntropy", logits, labels):
                wide = self.cast(logits, FP32)
                largest, _ = self.call("aten::max", [wide, -1], (column, FP32), (column, INT64))
                shifted = self.like("aten::sub", wide, largest, 1)
                outside = [self.like(name, labels, 0, dtype=BOOL) for name in ("aten::lt", "aten::ge")]
                picked = self.call("aten::index", [shifted, [labels]], (column, FP32))[0]
                self.call("aten::mul_", [picked, self.like("aten::bitwise_or", *outside)])
                powers = self.like("aten::exp", shifted)
                total = self.call("aten::sum", [powers, (-1,)], (column, FP32))[0]
                saved.append(self.like("aten::div", powers, total))
                losses = self.like("aten::sub", self.like("aten::log", total), picked, 1)
                return self.call("aten::sum", [losses, None], ((), FP32))[0]

        def backward(grad: Tensor) -> list[Tensor]:
            self.call("aten::index_put_>aten::_index_put_impl_", [saved[0], [labels], grad])
            return [self.cast(self.like("aten::mul", saved[0], grad), BF16)]

        with self.function("model/loss.py", 14, "cross_entropy"):
            return self.differentiable("_VocabParallelCrossEntropyBackward", [logits], forward, backward)

    def forward(self, tokens: Tensor, labels: Tensor) -> Tensor:
        with self.module("GPTModel", "model/gpt.py", 140):
            table = self.parameter(self.VOCABULARY, self.HIDDEN)
            with self.module("Embedding", "torch/nn/modules/sparse.py", 189):
                x = self.differentiable(
                    "EmbeddingBackward0",
                    [table],
                    lambda: self.call("aten::embedding", [table, tokens, -1], ((self.TOKENS, 1, self.HIDDEN), BF16))[0],
                    lambda grad: self.call("aten::embedding_dense_backward", [grad, tokens], (table.shape, BF16)),
                )
            positions = self.call("aten::arange", [0, self.TOKENS, 1], ((self.TOKENS, 1), FP32))[0]
            rates = self.resident((self.HEAD // 2,), FP32)
            half = self.call("aten::outer>aten::mul", [positions, rates], ((self.TOKENS, self.HEAD // 2), FP32))[0]
            angles = self.call("aten::cat", [[half, half], -1], ((self.TOKENS, 1, 1, self.HEAD), FP32))[0]
            for _ in range(self.options.layers):
                x = self.layer(x, angles)
            return self.cross_entropy(self.linear(self.rms_norm(x), self.VOCABULARY), labels)

    def backward(self, loss: Tensor, main_grads: dict[Tensor, Tensor]) -> None:
        """Runs on the autograd thread, which has no Python frames. A finished layer starts its all-reduce."""
        grads, frames, self.frames = {loss: loss}, self.frames, []
        self.actions.append(lambda rank: rank.switch_thread(backward=True))
        for node in reversed(self.tape):
            grad = grads.pop(node.output)
            with self.operator(f"autograd::engine::evaluate_function: {node.name}"):
                self.sequence = node.sequence
                with self.operator(node.name, grad, scope=BACKWARD_FUNCTION):
                    results = node.backward(grad)
                for tensor, result in zip(node.inputs, results, strict=True):
                    grads[tensor] = self.like("aten::add", grads[tensor], result, 1) if tensor in grads else result
            for weight in (t for t in node.inputs if t in main_grads):
                name, grad = "torch::autograd::AccumulateGrad", grads.pop(weight)
                with self.operator(f"autograd::engine::evaluate_function: {name}"):
                    with self.operator(name, grad, scope=BACKWARD_FUNCTION):
                        self.call("aten::add_", [main_grads[weight], grad, 1])
                    if weight in self.buckets:
                        self.collective("hcom_allReduce_", self.buckets[weight], blocking=False)
        self.actions.append(lambda rank: rank.switch_thread(backward=False))
        self.frames = frames

    def optimize(self, main_grads: dict[Tensor, Tensor]) -> None:
        """The embedding and the output layer are sharded; the layers are replicated."""
        sharded = self.resident((2 * self.VOCABULARY * self.HIDDEN,))
        self.collective("hcom_reduceScatter_", sharded, blocking=True)
        with self.function("torch/nn/utils/clip_grad.py", 183, "clip_grad_norm_"):
            norms = [self.call("aten::linalg_vector_norm", [g, 2.0], ((), FP32))[0] for g in main_grads.values()]
            stacked = self.call("aten::stack>aten::cat", [norms[:8], 0], ((8,), FP32))[0]
            self.use(norms)
            total = self.call("aten::sum", [self.like("aten::pow", stacked, 2.0), None], ((1,), FP32))[0]
            self.collective("hcom_allReduce_", total, blocking=True)
        with (
            self.function("torch/optim/optimizer.py", 465, "wrapper"),
            self.operator("Optimizer.step#AdamW.step", scope=USER_SCOPE),
        ):
            for weight, grad in main_grads.items():
                master, *moments = (self.resident(weight.shape, FP32) for _ in range(3))
                self.call("aten::_fused_adamw_", [[master], [grad], moments, 3e-4, 0.9, 0.95])
                self.call("aten::copy_", [weight, master, 0])
        self.collective("hcom_allGather_", sharded, blocking=True)
        with self.operator("Optimizer.zero_grad#AdamW.zero_grad", scope=USER_SCOPE):
            self.call("aten::zero_", [self.resident((sum(math.prod(p.shape) for p in main_grads),), FP32)])

    def load_batch(self) -> list[Tensor]:
        with (
            self.function("torch/utils/data/dataloader.py", 728, "__next__"),
            self.operator("enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__", scope=USER_SCOPE),
        ):
            self.actions += [lambda rank: rank.spend(450 * US), Rank.collect_garbage]
        batch = []
        for _ in ("tokens", "labels"):
            with self.operator("aten::to>aten::_to_copy", Tensor((self.TOKENS, 1), INT64, 0), 4, None):
                batch.append(self.empty((self.TOKENS, 1), INT64, "aten::empty_strided>empty_tensor"))
                with self.operator("aten::copy_", batch[-1], batch[-1], 1):
                    self.runtime_task("acl_memcpy_host_to_device", on_comm=False, size=batch[-1].bytes)
        return batch

    def train_step(self) -> list[Action]:
        with self.operator("ProfilerStep#{step}", scope=USER_SCOPE), self.function("train.py", 64, "train_step"):
            self.actions.append(Rank.begin_step)
            loss = self.forward(*self.load_batch())
            main_grads = {weight: self.resident(weight.shape, FP32) for weight in self.parameters}
            with (
                self.function("torch/_tensor.py", 592, "backward"),
                self.traced("<built-in method run_backward of torch._C._EngineBase object at 0xffff6c1e2b50>", C_CALL),
            ):
                self.backward(loss, main_grads)
            self.optimize(main_grads)
            with self.operator("aten::item>aten::_local_scalar_dense", loss):
                self.actions.append(Rank.synchronize)
        self.actions.append(Rank.end_step)
        return self.program()
