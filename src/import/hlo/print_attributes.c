/* The attributes of each opcode, in the order that XLA prints them. */
#include "import/hlo/print_values.h"

/* clang-format off */
#define ROWS(...) (const Attribute[]){__VA_ARGS__, {0}}
#define ROW(name, writer, number) {.key = name, .write = value_##writer, .field = HLO_##number}
#define PART(name, writer, number, inner) {.key = name, .write = value_##writer, .field = HLO_##number, .part = inner}
#define MORE(name, writer, number, inner) \
    {.key = name, .write = value_##writer, .field = HLO_##number, .part = inner, .continues = true}
#define NAMED(name, writer, number, inner, names, left_out, lost) \
    {name, value_##writer, HLO_##number, inner, ENUM_##names, left_out, lost, false}

#define DIMENSIONS ROW("dimensions", list, DIMENSIONS)
#define CHANNEL ROW("channel_id", channel, CHANNEL_ID)
#define GROUPS CHANNEL, ROW("replica_groups", groups, REPLICA_GROUPS)
#define COLLECTIVE GROUPS, ROW("constrain_layout", flag, CONSTRAIN_LAYOUT)
#define GLOBAL_IDS ROW("use_global_device_ids", flag, USE_GLOBAL_IDS)
#define WINDOW ROW("window", window, WINDOW)
#define ALIASING ROW("output_to_operand_aliasing", aliasing, ALIASING)
#define SORTED ROW("indices_are_sorted", flag, INDICES_ARE_SORTED)
#define PRECISION \
    PART("operand_precision", precisions, PRECISION, 1), NAMED("algorithm", lower_enum, PRECISION, 2, DOT_ALGORITHM, 0, 4)
#define CONVOLUTION                                                                                      \
    WINDOW, ROW("dim_labels", dim_labels, CONVOLUTION_DIMS), ROW("feature_group_count", group_count, FEATURE_GROUPS), \
    ROW("batch_group_count", group_count, BATCH_GROUPS)
#define DOT_DIMS                                                                                \
    MORE("lhs_batch_dims", list_if_any, DOT_DIMS, 3), MORE("lhs_contracting_dims", list, DOT_DIMS, 1), \
    MORE("rhs_batch_dims", list_if_any, DOT_DIMS, 4), MORE("rhs_contracting_dims", list, DOT_DIMS, 2)

#define BATCH_NORM ROWS(ROW("epsilon", float, EPSILON), ROW("feature_index", integer, FEATURE_INDEX))
#define TRANSFER ROWS(CHANNEL, ROW("is_host_transfer", flag, IS_HOST_TRANSFER))
#define PERMUTE                                                         \
    ROWS(CHANNEL, ROW("source_target_pairs", pairs, SOURCE_TARGET_PAIRS), \
         ROW("slice_sizes", slice_lists, DYNAMIC_SLICE_SIZES))

static const Attribute *const attributes[OP_COUNT] = {
    [OP_ALL_GATHER] = ROWS(COLLECTIVE, DIMENSIONS, GLOBAL_IDS),
    [OP_ALL_GATHER_START] = ROWS(COLLECTIVE, DIMENSIONS, GLOBAL_IDS),
    [OP_ALL_REDUCE] = ROWS(COLLECTIVE, GLOBAL_IDS),
    [OP_ALL_REDUCE_START] = ROWS(COLLECTIVE, GLOBAL_IDS),
    [OP_ALL_TO_ALL] = ROWS(COLLECTIVE, ROW("dimensions", list_if_any, DIMENSIONS)),
    [OP_ASYNC_START] = ROWS(ALIASING),
    [OP_BATCH_NORM_GRAD] = BATCH_NORM,
    [OP_BATCH_NORM_INFERENCE] = BATCH_NORM,
    [OP_BATCH_NORM_TRAINING] = BATCH_NORM,
    [OP_BROADCAST] = ROWS(DIMENSIONS),
    [OP_CHOLESKY] = ROWS(PART("lower", flag, CHOLESKY, 1)),
    [OP_COLLECTIVE_BROADCAST] = ROWS(GROUPS, ROW("has_dynamic_root", boolean, HAS_DYNAMIC_ROOT)),
    [OP_COLLECTIVE_PERMUTE] = PERMUTE,
    [OP_COLLECTIVE_PERMUTE_START] = PERMUTE,
    [OP_COLLECTIVE_REDUCE] = ROWS(COLLECTIVE, GLOBAL_IDS, ROW("has_dynamic_root", boolean, HAS_DYNAMIC_ROOT)),
    [OP_COMPARE] = ROWS(ROW("direction", word, DIRECTION), ROW("type", comparison_type, COMPARISON_TYPE)),
    [OP_CONCATENATE] = ROWS(DIMENSIONS),
    [OP_CONVOLUTION] = ROWS(CONVOLUTION,
                            NAMED("convolution_kind", lower_enum, CONVOLUTION_KIND, 0, CONVOLUTION_KIND, 0, 17),
                            PRECISION, ROW("sparsity_config", sparsity, SPARSITY),
                            ROW("block_scaling_config", block_scaling, BLOCK_SCALING)),
    [OP_COPY_START] = ROWS(ROW("cross_program_prefetch_index", prefetch_index, PREFETCH_INDEX)),
    [OP_CUSTOM_CALL] = ROWS(CONVOLUTION, PRECISION, NAMED("padding_type", enum, PADDING_TYPE, 0, PADDING_TYPE, 0, 0),
                            ROW("custom_call_target", quoted, TARGET),
                            ROW("operand_layout_constraints", shapes, OPERAND_LAYOUTS),
                            ROW("custom_call_has_side_effect", flag, HAS_SIDE_EFFECT), ROW("literal", literal, LITERAL),
                            ALIASING, NAMED("schedule", enum, SCHEDULE, 0, CUSTOM_CALL_SCHEDULE, 0, 0),
                            NAMED("api_version", enum, API_VERSION, 0, CUSTOM_CALL_API_VERSION, 1, 0)),
    [OP_DOMAIN] = ROWS(ROW("domain", domain, DOMAIN_ENTRY)),
    [OP_DOT] = ROWS(DOT_DIMS, PRECISION),
    [OP_DYNAMIC_SLICE] = ROWS(ROW("dynamic_slice_sizes", list, DYNAMIC_SLICE_SIZES)),
    [OP_FFT] = ROWS(NAMED("fft_type", enum, FFT_TYPE, 0, FFT_TYPE, -1, 0), ROW("fft_length", list, FFT_LENGTH)),
    [OP_FUSION] = ROWS(ROW("kind", word, FUSION_KIND), ALIASING),
    [OP_GATHER] = ROWS(MORE("offset_dims", list, GATHER_DIMS, 1), MORE("collapsed_slice_dims", list, GATHER_DIMS, 2),
                       MORE("start_index_map", list, GATHER_DIMS, 3),
                       MORE("operand_batching_dims", list_if_any, GATHER_DIMS, 5),
                       MORE("start_indices_batching_dims", list_if_any, GATHER_DIMS, 6),
                       MORE("index_vector_dim", integer, GATHER_DIMS, 4),
                       ROW("slice_sizes", list, GATHER_SLICE_SIZES), SORTED),
    [OP_GET_DIMENSION_SIZE] = ROWS(DIMENSIONS),
    [OP_GET_TUPLE_ELEMENT] = ROWS(ROW("index", integer, TUPLE_INDEX)),
    [OP_INFEED] = ROWS(ROW("infeed_config", config, INFEED_CONFIG)),
    [OP_IOTA] = ROWS(ROW("iota_dimension", first, DIMENSIONS)),
    [OP_MAP] = ROWS(ROW("dimensions", all_dims, DIMENSIONS)),
    [OP_OUTFEED] = ROWS(ROW("outfeed_shape", shape, OUTFEED_SHAPE), ROW("outfeed_config", config, OUTFEED_CONFIG)),
    [OP_PAD] = ROWS(ROW("padding", padding, PADDING)),
    [OP_PARAMETER] = ROWS(PART("parameter_replication", flags, PARAMETER_REPLICATION, 1)),
    [OP_RAGGED_ALL_TO_ALL] = ROWS(GROUPS),
    [OP_RAGGED_DOT] = ROWS(DOT_DIMS, MORE("lhs_ragged_dims", list_if_any, RAGGED_DOT_DIMS, 2),
                           MORE("rhs_group_dims", list_if_any, RAGGED_DOT_DIMS, 3), PRECISION),
    [OP_RECV] = TRANSFER,
    [OP_RECV_DONE] = TRANSFER,
    [OP_REDUCE] = ROWS(DIMENSIONS),
    [OP_REDUCE_PRECISION] = ROWS(ROW("exponent_bits", integer, EXPONENT_BITS),
                                 ROW("mantissa_bits", integer, MANTISSA_BITS)),
    [OP_REDUCE_SCATTER] = ROWS(COLLECTIVE, GLOBAL_IDS, DIMENSIONS),
    [OP_REDUCE_WINDOW] = ROWS(WINDOW),
    [OP_RESHAPE] = ROWS(ROW("inferred_dimension", first_if_any, DIMENSIONS)),
    [OP_REVERSE] = ROWS(DIMENSIONS),
    [OP_RNG] = ROWS(NAMED("distribution", lower_enum, DISTRIBUTION, 0, RANDOM_DISTRIBUTION, -1, 0)),
    [OP_RNG_BIT_GENERATOR] = ROWS(NAMED("algorithm", lower_enum, RNG_ALGORITHM, 0, RANDOM_ALGORITHM, -1, 0)),
    [OP_RNG_GET_AND_UPDATE_STATE] = ROWS(ROW("delta", integer, DELTA)),
    [OP_SCALED_DOT] = ROWS(DOT_DIMS, PRECISION),
    [OP_SCAN] = ROWS(DIMENSIONS, ROW("num_carries", integer, CARRIES), ROW("is_reverse", flag, IS_REVERSE),
                     ROW("is_associative", tri_state, IS_ASSOCIATIVE)),
    [OP_SCATTER] = ROWS(MORE("update_window_dims", list, SCATTER_DIMS, 1),
                        MORE("inserted_window_dims", list, SCATTER_DIMS, 2),
                        MORE("scatter_dims_to_operand_dims", list, SCATTER_DIMS, 3),
                        MORE("input_batching_dims", list_if_any, SCATTER_DIMS, 5),
                        MORE("scatter_indices_batching_dims", list_if_any, SCATTER_DIMS, 6),
                        MORE("index_vector_dim", integer, SCATTER_DIMS, 4), SORTED,
                        ROW("unique_indices", flag, UNIQUE_INDICES)),
    [OP_SELECT_AND_SCATTER] = ROWS(WINDOW),
    [OP_SEND] = TRANSFER,
    [OP_SEND_DONE] = TRANSFER,
    [OP_SET_DIMENSION_SIZE] = ROWS(DIMENSIONS),
    [OP_SLICE] = ROWS(ROW("slice", slice, SLICE)),
    [OP_SORT] = ROWS(DIMENSIONS, ROW("is_stable", flag, IS_STABLE)),
    [OP_TOPK] = ROWS(ROW("k", integer, K), ROW("largest", boolean, LARGEST), ROW("is_stable", boolean, IS_STABLE)),
    [OP_TRANSPOSE] = ROWS(DIMENSIONS),
    [OP_TRIANGULAR_SOLVE] = ROWS(PART("left_side", flag, TRIANGULAR_SOLVE, 1), PART("lower", flag, TRIANGULAR_SOLVE, 2),
                                 PART("unit_diagonal", flag, TRIANGULAR_SOLVE, 3),
                                 NAMED("transpose_a", enum, TRIANGULAR_SOLVE, 4, TRANSPOSE, 0, 0)),
};
/* clang-format on */

static Value value_of(HloPrinter *printer, const HloInstruction *instruction, const Attribute *row)
{
    Value value = {printer, printer->out, instruction, row, instruction->proto, row->field};
    if (row->part) {
        value.message = row->field == HLO_DOT_DIMS ? hlo_dot_dims(instruction) : hlo_bytes(instruction, row->field);
        value.number = row->part;
    } else if (!hlo_has(instruction, row->field)) {
        value.message = str_of("");
    }
    return value;
}

void hlo_print_own_attributes(HloPrinter *printer, const HloInstruction *instruction)
{
    size_t first = printer->out->len;
    for (const Attribute *row = attributes[instruction->opcode]; row && row->key; row++) {
        size_t start = printer->out->len, noted = printer->starts.count;
        Value value = value_of(printer, instruction, row);

        hlo_print_key(printer, row->key);
        bool is_shown = row->write(&value);
        if (!is_shown)
            printer->out->len = start;
        if (!is_shown || (row->continues && start > first))
            printer->starts.count = noted;
    }
}
