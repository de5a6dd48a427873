/* opcodes.h: the operations of HLO. */
#pragma once
#include "base/base.h"

/* As a count of operands or computations. */
#define AT_LEAST(count) (-1 - (count))

/* In the order of their names: the name, how many operands it takes, how many computations it calls, and whether
 * each element of its result depends only on the same element of its operands. */
#define HLO_OPCODES(X)                                                             \
    X(ABS, "abs", 1, 0, true)                                                      \
    X(ACOS, "acos", 1, 0, true)                                                    \
    X(ACOSH, "acosh", 1, 0, true)                                                  \
    X(ADD, "add", 2, 0, true)                                                      \
    X(ADD_DEPENDENCY, "add-dependency", 2, 0, false)                               \
    X(AFTER_ALL, "after-all", AT_LEAST(0), 0, false)                               \
    X(ALL_GATHER, "all-gather", AT_LEAST(0), 0, false)                             \
    X(ALL_GATHER_DONE, "all-gather-done", 1, 0, false)                             \
    X(ALL_GATHER_START, "all-gather-start", AT_LEAST(0), 0, false)                 \
    X(ALL_REDUCE, "all-reduce", AT_LEAST(0), 1, false)                             \
    X(ALL_REDUCE_DONE, "all-reduce-done", 1, 0, false)                             \
    X(ALL_REDUCE_START, "all-reduce-start", AT_LEAST(0), 1, false)                 \
    X(ALL_TO_ALL, "all-to-all", AT_LEAST(0), 0, false)                             \
    X(AND, "and", 2, 0, true)                                                      \
    X(ASIN, "asin", 1, 0, true)                                                    \
    X(ASINH, "asinh", 1, 0, true)                                                  \
    X(ASYNC_DONE, "async-done", 1, 0, false)                                       \
    X(ASYNC_START, "async-start", AT_LEAST(0), 1, false)                           \
    X(ASYNC_UPDATE, "async-update", AT_LEAST(1), 0, false)                         \
    X(ATAN2, "atan2", 2, 0, true)                                                  \
    X(ATANH, "atanh", 1, 0, true)                                                  \
    X(BATCH_NORM_GRAD, "batch-norm-grad", 5, 0, false)                             \
    X(BATCH_NORM_INFERENCE, "batch-norm-inference", 5, 0, false)                   \
    X(BATCH_NORM_TRAINING, "batch-norm-training", 3, 0, false)                     \
    X(BITCAST, "bitcast", 1, 0, false)                                             \
    X(BITCAST_CONVERT, "bitcast-convert", 1, 0, true)                              \
    X(BROADCAST, "broadcast", 1, 0, false)                                         \
    X(CALL, "call", AT_LEAST(0), 1, false)                                         \
    X(CBRT, "cbrt", 1, 0, true)                                                    \
    X(CEIL, "ceil", 1, 0, true)                                                    \
    X(CHOLESKY, "cholesky", 1, 0, false)                                           \
    X(CLAMP, "clamp", 3, 0, true)                                                  \
    X(COLLECTIVE_BROADCAST, "collective-broadcast", AT_LEAST(0), 0, false)         \
    X(COLLECTIVE_PERMUTE, "collective-permute", AT_LEAST(0), 0, false)             \
    X(COLLECTIVE_PERMUTE_DONE, "collective-permute-done", 1, 0, false)             \
    X(COLLECTIVE_PERMUTE_START, "collective-permute-start", AT_LEAST(0), 0, false) \
    X(COLLECTIVE_REDUCE, "collective-reduce", AT_LEAST(0), 1, false)               \
    X(COMPARE, "compare", 2, 0, true)                                              \
    X(COMPLEX, "complex", 2, 0, true)                                              \
    X(CONCATENATE, "concatenate", AT_LEAST(1), 0, false)                           \
    X(CONDITIONAL, "conditional", AT_LEAST(2), AT_LEAST(1), false)                 \
    X(CONSTANT, "constant", 0, 0, true)                                            \
    X(CONVERT, "convert", 1, 0, true)                                              \
    X(CONVOLUTION, "convolution", AT_LEAST(2), 0, false)                           \
    X(COPY, "copy", 1, 0, true)                                                    \
    X(COPY_DONE, "copy-done", 1, 0, false)                                         \
    X(COPY_START, "copy-start", 1, 0, false)                                       \
    X(COSH, "cosh", 1, 0, true)                                                    \
    X(COSINE, "cosine", 1, 0, true)                                                \
    X(COUNT_LEADING_ZEROS, "count-leading-zeros", 1, 0, true)                      \
    X(CUSTOM_CALL, "custom-call", AT_LEAST(0), AT_LEAST(0), false)                 \
    X(DIVIDE, "divide", 2, 0, true)                                                \
    X(DOMAIN, "domain", 1, 0, false)                                               \
    X(DOT, "dot", 2, 0, false)                                                     \
    X(DYNAMIC_RESHAPE, "dynamic-reshape", AT_LEAST(1), 0, false)                   \
    X(DYNAMIC_SLICE, "dynamic-slice", AT_LEAST(1), 0, false)                       \
    X(DYNAMIC_UPDATE_SLICE, "dynamic-update-slice", AT_LEAST(2), 0, false)         \
    X(ERF, "erf", 1, 0, true)                                                      \
    X(EXPONENTIAL, "exponential", 1, 0, true)                                      \
    X(EXPONENTIAL_MINUS_ONE, "exponential-minus-one", 1, 0, true)                  \
    X(FFT, "fft", 1, 0, false)                                                     \
    X(FLOOR, "floor", 1, 0, true)                                                  \
    X(FUSION, "fusion", AT_LEAST(0), 1, false)                                     \
    X(GATHER, "gather", 2, 0, false)                                               \
    X(GET_DIMENSION_SIZE, "get-dimension-size", 1, 0, false)                       \
    X(GET_TUPLE_ELEMENT, "get-tuple-element", 1, 0, false)                         \
    X(IMAG, "imag", 1, 0, true)                                                    \
    X(INFEED, "infeed", 1, 0, false)                                               \
    X(IOTA, "iota", 0, 0, false)                                                   \
    X(IS_FINITE, "is-finite", 1, 0, true)                                          \
    X(LOG, "log", 1, 0, true)                                                      \
    X(LOG_PLUS_ONE, "log-plus-one", 1, 0, true)                                    \
    X(LOGISTIC, "logistic", 1, 0, true)                                            \
    X(MAP, "map", AT_LEAST(0), 1, true)                                            \
    X(MAXIMUM, "maximum", 2, 0, true)                                              \
    X(MINIMUM, "minimum", 2, 0, true)                                              \
    X(MULHI, "mulhi", 2, 0, true)                                                  \
    X(MULTIPLY, "multiply", 2, 0, true)                                            \
    X(NEGATE, "negate", 1, 0, true)                                                \
    X(NOT, "not", 1, 0, true)                                                      \
    X(OPT_BARRIER, "opt-barrier", 1, 0, false)                                     \
    X(OR, "or", 2, 0, true)                                                        \
    X(OUTFEED, "outfeed", 2, 0, false)                                             \
    X(PAD, "pad", 2, 0, false)                                                     \
    X(PARAMETER, "parameter", 0, 0, false)                                         \
    X(PARTITION_ID, "partition-id", 0, 0, false)                                   \
    X(POPCNT, "popcnt", 1, 0, true)                                                \
    X(POWER, "power", 2, 0, true)                                                  \
    X(RAGGED_ALL_TO_ALL, "ragged-all-to-all", 6, 0, false)                         \
    X(RAGGED_DOT, "ragged-dot", 3, 0, false)                                       \
    X(REAL, "real", 1, 0, true)                                                    \
    X(RECV, "recv", 1, 0, false)                                                   \
    X(RECV_DONE, "recv-done", 1, 0, false)                                         \
    X(REDUCE, "reduce", AT_LEAST(2), 1, false)                                     \
    X(REDUCE_PRECISION, "reduce-precision", 1, 0, true)                            \
    X(REDUCE_SCATTER, "reduce-scatter", AT_LEAST(0), 1, false)                     \
    X(REDUCE_WINDOW, "reduce-window", AT_LEAST(2), 1, false)                       \
    X(REMAINDER, "remainder", 2, 0, true)                                          \
    X(REPLICA_ID, "replica-id", 0, 0, false)                                       \
    X(RESHAPE, "reshape", 1, 0, false)                                             \
    X(REVERSE, "reverse", 1, 0, false)                                             \
    X(RNG, "rng", AT_LEAST(0), 0, true)                                            \
    X(RNG_BIT_GENERATOR, "rng-bit-generator", 1, 0, false)                         \
    X(RNG_GET_AND_UPDATE_STATE, "rng-get-and-update-state", 0, 0, false)           \
    X(ROUND_NEAREST_AFZ, "round-nearest-afz", 1, 0, true)                          \
    X(ROUND_NEAREST_EVEN, "round-nearest-even", 1, 0, true)                        \
    X(RSQRT, "rsqrt", 1, 0, true)                                                  \
    X(SCALED_DOT, "scaled-dot", 4, 0, false)                                       \
    X(SCAN, "scan", AT_LEAST(1), 1, false)                                         \
    X(SCATTER, "scatter", AT_LEAST(3), 1, false)                                   \
    X(SELECT, "select", 3, 0, true)                                                \
    X(SELECT_AND_SCATTER, "select-and-scatter", 3, 2, false)                       \
    X(SEND, "send", 2, 0, false)                                                   \
    X(SEND_DONE, "send-done", 1, 0, false)                                         \
    X(SET_DIMENSION_SIZE, "set-dimension-size", 2, 0, false)                       \
    X(SHIFT_LEFT, "shift-left", 2, 0, true)                                        \
    X(SHIFT_RIGHT_ARITHMETIC, "shift-right-arithmetic", 2, 0, true)                \
    X(SHIFT_RIGHT_LOGICAL, "shift-right-logical", 2, 0, true)                      \
    X(SIGN, "sign", 1, 0, true)                                                    \
    X(SINE, "sine", 1, 0, true)                                                    \
    X(SINH, "sinh", 1, 0, true)                                                    \
    X(SLICE, "slice", 1, 0, false)                                                 \
    X(SORT, "sort", AT_LEAST(1), 1, false)                                         \
    X(SQRT, "sqrt", 1, 0, true)                                                    \
    X(STOCHASTIC_CONVERT, "stochastic-convert", 2, 0, true)                        \
    X(SUBTRACT, "subtract", 2, 0, true)                                            \
    X(TAN, "tan", 1, 0, true)                                                      \
    X(TANH, "tanh", 1, 0, true)                                                    \
    X(TOPK, "topk", 1, 0, false)                                                   \
    X(TRANSPOSE, "transpose", 1, 0, false)                                         \
    X(TRIANGULAR_SOLVE, "triangular-solve", 2, 0, false)                           \
    X(TUPLE, "tuple", AT_LEAST(0), 0, false)                                       \
    X(WHILE, "while", 1, 2, false)                                                 \
    X(XOR, "xor", 2, 0, true)

#define HLO_OPCODE_CONSTANT(id, name, operands, callees, is_elementwise) OP_##id,
typedef enum { HLO_OPCODES(HLO_OPCODE_CONSTANT) OP_COUNT } HloOpcode;

typedef struct {
    Str name;
    int8_t operands, callees;
    bool is_elementwise;
} HloOpcodeInfo;

extern const HloOpcodeInfo hlo_opcodes[OP_COUNT];

/* OP_COUNT for a name that is not known. */
HloOpcode hlo_opcode_named(Str name);

static inline bool hlo_count_suits(size_t count, int wanted)
{
    return wanted < 0 ? count >= (size_t)AT_LEAST(wanted) : count == (size_t)wanted;
}
