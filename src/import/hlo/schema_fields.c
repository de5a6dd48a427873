/* The fields of XLA's HloProto and of every message in it, by number. */
#include "import/hlo/schema.h"

/* clang-format off */
#define ONE(name, type) {name, SCHEMA_##type, false, 0, NULL}
#define MANY(name, type) {name, SCHEMA_##type, true, 0, NULL}
#define ENUM(name, values) {name, SCHEMA_ENUM, false, ENUM_##values, NULL}
#define ENUMS(name, values) {name, SCHEMA_ENUM, true, ENUM_##values, NULL}
#define MESSAGE(name, type) {name, SCHEMA_MESSAGE, false, 0, &type##_schema}
#define MESSAGES(name, type) {name, SCHEMA_MESSAGE, true, 0, &type##_schema}
#define MAP(name, entry) {name, SCHEMA_MAP, false, 0, &entry##_schema}

#define SCHEMA(type, ...)                                     \
    static const SchemaField type##_fields[] = {__VA_ARGS__}; \
    static const Schema type##_schema = {type##_fields, COUNT_OF(type##_fields)}

/* These contain themselves. */
static const Schema shape_schema, literal_schema, op_sharding_schema, module_schema;

SCHEMA(tile, [1] = MANY("dimensions", INT64));

SCHEMA(split_config, [1] = ONE("dimension", INT64), [2] = MANY("split_indices", INT64));

SCHEMA(layout,
    [1] = MANY("minor_to_major", INT64), [6] = MESSAGES("tiles", tile), [7] = ONE("element_size_in_bits", INT64),
    [8] = ONE("memory_space", INT64), [9] = ENUMS("dim_level_types", DIM_LEVEL_TYPE),
    [10] = MESSAGE("physical_shape", shape), [11] = ENUM("index_primitive_type", PRIMITIVE_TYPE),
    [12] = ENUM("pointer_primitive_type", PRIMITIVE_TYPE), [13] = MANY("dim_unique", BOOL),
    [14] = MANY("dim_ordered", BOOL), [15] = ONE("dynamic_shape_metadata_prefix_bytes", INT64),
    [16] = ONE("tail_padding_alignment_in_elements", INT64), [17] = MESSAGES("split_configs", split_config));

SCHEMA(shape,
    [2] = ENUM("element_type", PRIMITIVE_TYPE), [3] = MANY("dimensions", INT64), [4] = MESSAGES("tuple_shapes", shape),
    [5] = MESSAGE("layout", layout), [6] = MANY("is_dynamic_dimension", BOOL));

SCHEMA(op_profile_info,
    [1] = ENUMS("profile_type", PROFILE_TYPE), [2] = ONE("relative_speedup", DOUBLE),
    [3] = ENUM("profile_source", PROFILE_SOURCE), [4] = ENUM("compilation_event", COMPILATION_EVENT),
    [5] = ENUM("profile_generation_strategy", PROFILE_GENERATION_STRATEGY));

SCHEMA(payload, [1] = ONE("value", BYTES), [2] = ONE("id", INT64));

SCHEMA(op_metadata,
    [1] = ONE("op_type", STRING), [2] = ONE("op_name", STRING), [3] = ONE("source_file", STRING),
    [4] = ONE("source_line", INT32), [5] = ENUMS("profile_type", PROFILE_TYPE),
    [8] = ONE("size_of_generated_code_in_bytes", INT64), [9] = ONE("size_of_memory_working_set_in_bytes", INT64),
    [10] = MESSAGE("profile_info", op_profile_info), [12] = ONE("deduplicated_name", STRING),
    [15] = ONE("stack_frame_id", INT32), [16] = ONE("scheduling_name", STRING), [17] = ONE("source_end_line", INT32),
    [18] = ONE("source_column", INT32), [19] = ONE("source_end_column", INT32),
    [20] = MESSAGE("metadata_payload", payload));

SCHEMA(literal,
    [1] = MESSAGE("shape", shape), [2] = MANY("preds", BOOL), [3] = ONE("u8s", BYTES), [4] = MANY("s32s", INT32),
    [5] = MANY("s64s", INT64), [6] = MANY("u32s", UINT32), [7] = MANY("u64s", UINT64), [8] = MANY("f32s", FLOAT),
    [9] = MANY("f64s", DOUBLE), [10] = MESSAGES("tuple_literals", literal), [11] = ONE("f16s", BYTES),
    [12] = MANY("c64s", FLOAT), [13] = ONE("bf16s", BYTES), [14] = MANY("sparse_indices", INT64),
    [15] = ONE("s8s", BYTES), [16] = ONE("u16s", BYTES), [17] = ONE("s16s", BYTES), [18] = MANY("c128s", DOUBLE),
    [19] = ONE("f8e5m2s", BYTES), [20] = ONE("f8e4m3fns", BYTES), [21] = ONE("s4s", BYTES), [22] = ONE("u4s", BYTES),
    [23] = ONE("f8e4m3b11fnuzs", BYTES), [24] = ONE("f8e5m2fnuzs", BYTES), [25] = ONE("f8e4m3fnuzs", BYTES),
    [26] = ONE("s2s", BYTES), [27] = ONE("u2s", BYTES), [28] = ONE("f8e4m3s", BYTES), [29] = ONE("f8e3m4s", BYTES),
    [30] = ONE("s1s", BYTES), [31] = ONE("u1s", BYTES), [32] = ONE("f4e2m1fns", BYTES),
    [33] = ONE("f8e8m0fnus", BYTES), [34] = MANY("dynamic_sizes", INT32), [35] = ONE("f6e3m2fns", BYTES),
    [36] = ONE("f6e2m3fns", BYTES));

SCHEMA(window_dimension,
    [1] = ONE("size", INT64), [2] = ONE("stride", INT64), [3] = ONE("padding_low", INT64),
    [4] = ONE("padding_high", INT64), [5] = ONE("window_dilation", INT64), [6] = ONE("base_dilation", INT64),
    [7] = ONE("window_reversal", BOOL));

SCHEMA(window, [1] = MESSAGES("dimensions", window_dimension));

SCHEMA(convolution_dimension_numbers,
    [3] = ONE("kernel_input_feature_dimension", INT64), [4] = ONE("kernel_output_feature_dimension", INT64),
    [6] = MANY("kernel_spatial_dimensions", INT64), [7] = ONE("input_batch_dimension", INT64),
    [8] = ONE("input_feature_dimension", INT64), [9] = ONE("output_batch_dimension", INT64),
    [10] = ONE("output_feature_dimension", INT64), [11] = MANY("input_spatial_dimensions", INT64),
    [12] = MANY("output_spatial_dimensions", INT64));

SCHEMA(slice_dimensions, [1] = ONE("start", INT64), [2] = ONE("limit", INT64), [3] = ONE("stride", INT64));

SCHEMA(padding_config_dimension,
    [1] = ONE("edge_padding_low", INT64), [2] = ONE("edge_padding_high", INT64), [3] = ONE("interior_padding", INT64));

SCHEMA(padding_config, [1] = MESSAGES("dimensions", padding_config_dimension));

SCHEMA(dot_dimension_numbers,
    [1] = MANY("lhs_contracting_dimensions", INT64), [2] = MANY("rhs_contracting_dimensions", INT64),
    [3] = MANY("lhs_batch_dimensions", INT64), [4] = MANY("rhs_batch_dimensions", INT64));

SCHEMA(ragged_dot_dimension_numbers,
    [1] = MESSAGE("dot_dimension_numbers", dot_dimension_numbers), [2] = MANY("lhs_ragged_dimensions", INT64),
    [3] = MANY("rhs_group_dimensions", INT64));

SCHEMA(gather_dimension_numbers,
    [1] = MANY("offset_dims", INT64), [2] = MANY("collapsed_slice_dims", INT64), [3] = MANY("start_index_map", INT64),
    [4] = ONE("index_vector_dim", INT64), [5] = MANY("operand_batching_dims", INT64),
    [6] = MANY("start_indices_batching_dims", INT64));

SCHEMA(mesh_axis, [1] = ONE("name", STRING), [2] = ONE("size", INT64));

SCHEMA(iota_transform, [1] = MANY("reshape_dims", INT64), [2] = MANY("transpose_perm", INT64));

SCHEMA(mesh,
    [1] = MESSAGES("axes", mesh_axis), [2] = MANY("device_ids", INT64),
    [3] = MESSAGE("iota_transform", iota_transform));

SCHEMA(sub_axis, [1] = ONE("pre_size", INT64), [2] = ONE("size", INT64));

SCHEMA(axis_ref, [1] = ONE("mesh_axis_index", INT64), [2] = MESSAGE("sub_axis_info", sub_axis));

SCHEMA(dimension_sharding, [1] = MESSAGES("axes", axis_ref), [2] = ONE("is_closed", BOOL));

SCHEMA(named_sharding,
    [2] = MESSAGE("mesh", mesh), [3] = MESSAGES("dim_shardings", dimension_sharding),
    [4] = MESSAGES("replicated_axes", axis_ref), [5] = MESSAGES("unreduced_axes", axis_ref),
    [6] = MESSAGES("metadata", op_metadata), [7] = MESSAGES("manual_axes", axis_ref),
    [8] = ENUM("reduction_op", REDUCTION_OP));

SCHEMA(op_sharding,
    [1] = ENUM("type", SHARDING_TYPE), [2] = MESSAGE("tile_shape", shape),
    [3] = MANY("tile_assignment_dimensions", INT64), [4] = MANY("tile_assignment_devices", INT64),
    [5] = MESSAGES("tuple_shardings", op_sharding), [6] = ONE("replicate_on_last_tile_dim", BOOL),
    [7] = MESSAGES("metadata", op_metadata), [8] = ENUMS("last_tile_dims", SHARDING_TYPE),
    [9] = MANY("iota_reshape_dims", INT64), [10] = MANY("iota_transpose_perm", INT32),
    [11] = ONE("is_shard_group", BOOL), [12] = ONE("shard_group_id", INT64),
    [13] = ENUM("shard_group_type", SHARD_GROUP_TYPE), [14] = MESSAGE("named_sharding", named_sharding));

SCHEMA(replica_group, [1] = MANY("replica_ids", INT64));

SCHEMA(scatter_dimension_numbers,
    [1] = MANY("update_window_dims", INT64), [2] = MANY("inserted_window_dims", INT64),
    [3] = MANY("scatter_dims_to_operand_dims", INT64), [4] = ONE("index_vector_dim", INT64),
    [5] = MANY("input_batching_dims", INT64), [6] = MANY("scatter_indices_batching_dims", INT64));

SCHEMA(precision_config, [1] = ENUMS("operand_precision", PRECISION), [2] = ENUM("algorithm", DOT_ALGORITHM));

SCHEMA(source_target, [1] = ONE("source", INT64), [2] = ONE("target", INT64));

SCHEMA(triangular_solve_options,
    [1] = ONE("left_side", BOOL), [2] = ONE("lower", BOOL), [3] = ONE("unit_diagonal", BOOL),
    [4] = ENUM("transpose_a", TRANSPOSE));

SCHEMA(cholesky_options, [1] = ONE("lower", BOOL));

SCHEMA(parameter_replication, [1] = MANY("replicated_at_leaf_buffers", BOOL));

SCHEMA(output_operand_aliasing,
    [1] = MANY("output_shape_index", INT64), [2] = ONE("operand_index", INT64),
    [3] = MANY("operand_shape_index", INT64));

SCHEMA(attribute_entry, [1] = ONE("key", STRING), [2] = ONE("value", STRING));

SCHEMA(frontend_attributes, [1] = MAP("map", attribute_entry));

SCHEMA(statistic, [1] = ONE("stat_name", STRING), [2] = ONE("stat_val", DOUBLE));

SCHEMA(statistics_viz, [1] = ONE("stat_index_to_visualize", INT64), [2] = MESSAGES("statistics", statistic));

SCHEMA(collective_device_list, [1] = MESSAGES("replica_groups", replica_group));

SCHEMA(iota_replica_group_list,
    [1] = ONE("num_replica_groups", INT64), [2] = ONE("num_devices_per_group", INT64),
    [3] = MANY("iota_reshape_dims", INT64), [4] = MANY("iota_transpose_perm", INT32));

SCHEMA(mesh_axes_replica_group_list, [1] = MESSAGE("mesh", mesh), [2] = MESSAGES("axes", axis_ref));

SCHEMA(original_array, [1] = ONE("instruction_name", STRING), [2] = MANY("shape_index", INT64));

SCHEMA(original_value_element, [1] = MANY("shape_index", INT64), [2] = MESSAGE("original_array", original_array));

SCHEMA(original_value, [1] = MESSAGES("elements", original_value_element), [2] = ONE("is_synthetic_call", BOOL));

SCHEMA(tolerance, [1] = ONE("atol", DOUBLE), [2] = ONE("rtol", DOUBLE), [3] = ONE("ulps", INT64));

SCHEMA(result_accuracy, [1] = ENUM("mode", ACCURACY_MODE), [2] = MESSAGE("tolerance", tolerance));

SCHEMA(tensor_sparsity_config,
    [1] = ONE("num_non_zero", INT64), [2] = ONE("block_size", INT64), [3] = ONE("dimension", INT64),
    [4] = ONE("stride", INT64), [5] = ONE("idx", INT32));

SCHEMA(sparsity_config, [1] = MESSAGE("lhs", tensor_sparsity_config), [2] = MESSAGE("rhs", tensor_sparsity_config));

SCHEMA(tensor_block_scaling_config,
    [1] = ONE("scale_idx", INT32), [2] = ONE("zero_idx", INT32), [3] = MANY("strides", INT64),
    [4] = MANY("steps", INT64));

SCHEMA(block_scaling_config,
    [1] = MESSAGE("lhs", tensor_block_scaling_config), [2] = MESSAGE("rhs", tensor_block_scaling_config));

SCHEMA(instruction,
    [1] = ONE("name", STRING), [2] = ONE("opcode", STRING), [3] = MESSAGE("shape", shape),
    [7] = MESSAGE("metadata", op_metadata), [8] = MESSAGE("literal", literal), [9] = ONE("parameter_number", INT64),
    [11] = ONE("fusion_kind", STRING), [13] = ONE("tuple_index", INT64), [14] = MANY("dimensions", INT64),
    [15] = MESSAGE("window", window), [16] = MESSAGE("convolution_dimension_numbers", convolution_dimension_numbers),
    [17] = MESSAGES("slice_dimensions", slice_dimensions), [18] = ONE("exponent_bits", INT32),
    [19] = ONE("mantissa_bits", INT32), [20] = MANY("dynamic_slice_sizes", INT64),
    [21] = MESSAGE("padding_config", padding_config), [22] = ONE("outfeed_config", BYTES),
    [23] = ENUM("distribution", RANDOM_DISTRIBUTION), [24] = ONE("epsilon", FLOAT), [25] = ONE("feature_index", INT64),
    [26] = ONE("channel_id", INT64), [27] = ONE("infeed_config", BYTES), [28] = ONE("custom_call_target", STRING),
    [29] = MESSAGE("outfeed_shape", shape), [30] = MESSAGE("dot_dimension_numbers", dot_dimension_numbers),
    [31] = ENUM("fft_type", FFT_TYPE), [32] = MANY("fft_length", INT64),
    [33] = MESSAGE("gather_dimension_numbers", gather_dimension_numbers), [34] = MANY("gather_slice_sizes", INT64),
    [35] = ONE("id", INT64), [36] = MANY("operand_ids", INT64), [37] = MANY("control_predecessor_ids", INT64),
    [38] = MANY("called_computation_ids", INT64), [40] = MESSAGE("sharding", op_sharding),
    [43] = ONE("backend_config", BYTES), [45] = ONE("all_reduce_id", INT64), [47] = ONE("is_host_transfer", BOOL),
    [48] = MESSAGE("scatter_dimension_numbers", scatter_dimension_numbers),
    [49] = MESSAGES("replica_groups", replica_group), [50] = ONE("feature_group_count", INT64),
    [51] = MESSAGE("precision_config", precision_config), [52] = MESSAGES("source_target_pairs", source_target),
    [54] = MESSAGE("domain_entry_sharding", op_sharding), [55] = MESSAGE("domain_exit_sharding", op_sharding),
    [56] = ONE("constrain_layout", BOOL), [57] = MESSAGES("operand_shapes_with_layout", shape),
    [58] = ONE("batch_group_count", INT64), [59] = MESSAGE("triangular_solve_options", triangular_solve_options),
    [60] = ONE("is_stable", BOOL), [61] = MESSAGE("parameter_replication", parameter_replication),
    [62] = MESSAGE("cholesky_options", cholesky_options), [63] = ONE("comparison_direction", STRING),
    [65] = ONE("custom_call_has_side_effect", BOOL), [66] = ONE("delta", INT64),
    [67] = ONE("indices_are_sorted", BOOL), [68] = MESSAGE("frontend_attributes", frontend_attributes),
    [69] = ONE("unique_indices", BOOL), [70] = ENUM("rng_algorithm", RANDOM_ALGORITHM),
    [71] = ONE("use_global_device_ids", BOOL), [72] = ONE("comparison_type", STRING),
    [73] = ONE("is_cross_program_prefetch", BOOL), [74] = MESSAGES("output_operand_aliasing", output_operand_aliasing),
    [75] = ENUM("padding_type", PADDING_TYPE), [76] = ENUM("custom_call_schedule", CUSTOM_CALL_SCHEDULE),
    [77] = ENUM("custom_call_api_version", CUSTOM_CALL_API_VERSION), [79] = ONE("async_execution_thread", STRING),
    [80] = ONE("cross_program_prefetch_index", INT32), [81] = ONE("k", INT64),
    [82] = MESSAGE("statistics_viz", statistics_viz), [85] = ONE("largest", BOOL),
    [87] = MESSAGE("collective_device_list", collective_device_list), [88] = MESSAGE("original_value", original_value),
    [89] = ONE("is_composite", BOOL), [90] = MESSAGE("ragged_dot_dimension_numbers", ragged_dot_dimension_numbers),
    [91] = MESSAGE("result_accuracy", result_accuracy),
    [92] = MESSAGE("iota_collective_device_list", iota_replica_group_list),
    [93] = MESSAGE("mesh_axes_replica_group_list", mesh_axes_replica_group_list), [94] = ONE("is_reverse", BOOL),
    [95] = ONE("num_carries", INT64), [96] = ENUM("is_associative", TRI_STATE),
    [97] = ENUM("conv_kind", CONVOLUTION_KIND), [98] = MESSAGE("sparsity_config", sparsity_config),
    [99] = MESSAGE("backend_config_payload", payload), [100] = ONE("has_dynamic_root", BOOL),
    [101] = MESSAGE("block_scaling_config", block_scaling_config));

SCHEMA(program_shape,
    [1] = MESSAGES("parameters", shape), [2] = MESSAGE("result", shape), [3] = MANY("parameter_names", STRING));

SCHEMA(computation,
    [1] = ONE("name", STRING), [2] = MESSAGES("instructions", instruction),
    [4] = MESSAGE("program_shape", program_shape), [5] = ONE("id", INT64), [6] = ONE("root_id", INT64),
    [7] = ONE("is_fusion_computation", BOOL), [8] = ONE("execution_thread", STRING));

SCHEMA(instruction_sequence, [1] = MANY("instruction_ids", INT64));

SCHEMA(sequences_entry, [1] = ONE("key", INT64), [2] = MESSAGE("value", instruction_sequence));

SCHEMA(schedule, [1] = MAP("sequences", sequences_entry));

SCHEMA(alias_entry,
    [1] = MANY("output_shape_index", INT64), [2] = ONE("parameter_number", INT64),
    [3] = MANY("parameter_shape_index", INT64), [4] = ENUM("kind", ALIAS_KIND));

SCHEMA(input_output_alias, [1] = MESSAGES("entries", alias_entry));

SCHEMA(buffer_donor_entry, [1] = ONE("parameter_number", INT64), [2] = MANY("parameter_shape_index", INT64));

SCHEMA(buffer_donor, [1] = MESSAGES("entries", buffer_donor_entry));

SCHEMA(cross_program_prefetch, [1] = ONE("parameter", INT64), [2] = MANY("index", INT64), [3] = ONE("offset", INT64));

SCHEMA(module_profile_info,
    [1] = ENUM("profile_type", MODULE_PROFILE_TYPE), [2] = ONE("relative_speedup", DOUBLE),
    [3] = ENUM("profile_source", PROFILE_SOURCE), [4] = ENUM("compilation_event", COMPILATION_EVENT),
    [5] = ONE("fingerprint", STRING), [6] = ENUM("profile_generation_strategy", PROFILE_GENERATION_STRATEGY),
    [7] = ONE("original_changelist", INT64), [8] = ONE("changelist", INT64));

SCHEMA(computation_device, [1] = MANY("replica_device_ids", INT64));

SCHEMA(device_assignment,
    [1] = ONE("replica_count", INT32), [2] = ONE("computation_count", INT32),
    [3] = MESSAGES("computation_devices", computation_device));

SCHEMA(file_location,
    [1] = ONE("file_name_id", INT32), [2] = ONE("function_name_id", INT32), [3] = ONE("line", INT32),
    [4] = ONE("column", INT32), [5] = ONE("end_line", INT32), [6] = ONE("end_column", INT32));

SCHEMA(stack_frame, [1] = ONE("file_location_id", INT32), [2] = ONE("parent_frame_id", INT32));

SCHEMA(stack_frame_index,
    [1] = MANY("file_names", STRING), [2] = MANY("function_names", STRING),
    [3] = MESSAGES("file_locations", file_location), [4] = MESSAGES("stack_frames", stack_frame));

SCHEMA(recovery_entry,
    [1] = MESSAGE("old_original_array", original_array), [2] = MESSAGE("new_original_array", original_array),
    [3] = MESSAGE("recovery_module", module));

SCHEMA(original_value_recovery_table, [1] = MESSAGES("entries", recovery_entry));

SCHEMA(x64_config,
    [1] = ONE("xprecision_64bit_fragment", STRING), [2] = ONE("original_log_instruction_name", STRING),
    [3] = ONE("xprecision_64bit_original_type", STRING));

SCHEMA(debug_attributes,
    [1] = ENUM("log_mode", DEBUG_LOG_MODE), [2] = ONE("callback_id", INT64), [3] = ONE("op_id", INT64),
    [4] = ONE("partitioned", BOOL), [5] = ONE("operands_sharding", STRING), [6] = MESSAGE("x64_config", x64_config));

SCHEMA(debug_attribute_table_entry,
    [1] = MESSAGE("original_array", original_array), [2] = MESSAGES("debug_attributes", debug_attributes));

SCHEMA(module,
    [1] = ONE("name", STRING), [2] = ONE("entry_computation_name", STRING), [3] = MESSAGES("computations", computation),
    [4] = MESSAGE("host_program_shape", program_shape), [5] = ONE("id", INT64),
    [6] = ONE("entry_computation_id", INT64), [7] = MESSAGE("schedule", schedule),
    [8] = MESSAGE("input_output_alias", input_output_alias),
    [10] = MESSAGES("cross_program_prefetches", cross_program_prefetch), [11] = ONE("is_dynamic", BOOL),
    [12] = MESSAGE("spmd_output_sharding", op_sharding), [13] = MESSAGES("profile_info", module_profile_info),
    [14] = MESSAGES("spmd_parameters_shardings", op_sharding), [15] = MESSAGE("device_assignment", device_assignment),
    [16] = ONE("use_auto_spmd_partitioning", BOOL), [17] = MESSAGE("stack_frame_index", stack_frame_index),
    [18] = MESSAGE("buffer_donor", buffer_donor), [19] = MESSAGE("frontend_attributes", frontend_attributes),
    [20] = MESSAGE("original_value_recovery_table", original_value_recovery_table), [21] = ONE("device_type", STRING),
    [22] = MANY("payloads", BYTES), [23] = ONE("pjrt_id", INT64),
    [24] = MESSAGES("debug_attributes", debug_attribute_table_entry));

SCHEMA(location,
    [2] = ONE("instruction_name", STRING), [3] = MANY("shape_index", INT64), [4] = ONE("instruction_id", INT64));

SCHEMA(logical_buffer,
    [1] = ONE("id", INT64), [2] = ONE("size", INT64), [3] = MESSAGE("defined_at", location), [4] = ONE("color", INT64));

SCHEMA(buffer_alias, [1] = ONE("source_buffer_id", INT64), [2] = MESSAGE("location", location));

SCHEMA(assigned,
    [1] = ONE("logical_buffer_id", INT64), [2] = ONE("offset", INT64), [3] = ONE("size", INT64),
    [4] = ENUM("element_type", PRIMITIVE_TYPE));

SCHEMA(buffer_allocation,
    [1] = ONE("index", INT64), [2] = ONE("size", INT64), [3] = ONE("is_thread_local", BOOL),
    [5] = ONE("is_entry_computation_parameter", BOOL), [6] = ONE("parameter_number", INT64),
    [7] = ONE("maybe_live_out", BOOL), [8] = ONE("color", INT64), [9] = MESSAGES("assigned", assigned),
    [10] = MANY("parameter_shape_index", INT64), [11] = ONE("is_tuple", BOOL), [12] = ONE("is_constant", BOOL),
    [13] = ONE("is_parameter_aliased_with_output", BOOL));

SCHEMA(heap_event,
    [1] = ENUM("kind", HEAP_EVENT_KIND), [2] = ONE("buffer_id", INT64), [3] = ONE("computation_name", STRING),
    [4] = ONE("instruction_name", STRING), [5] = ONE("share_with_canonical_id", INT64));

SCHEMA(heap_simulator_trace,
    [1] = MESSAGES("events", heap_event), [2] = ONE("whole_module_simulation", BOOL),
    [3] = ONE("buffer_allocation_index", INT64));

SCHEMA(peak_buffers, [1] = ONE("index", INT64), [2] = MANY("logical_buffer_ids", INT64));

SCHEMA(buffer_assignment,
    [1] = MESSAGES("logical_buffers", logical_buffer), [2] = MESSAGES("buffer_aliases", buffer_alias),
    [3] = MESSAGES("buffer_allocations", buffer_allocation),
    [4] = MESSAGES("heap_simulator_traces", heap_simulator_trace), [5] = MESSAGES("peak_buffers", peak_buffers));

SCHEMA(hlo, [1] = MESSAGE("hlo_module", module), [3] = MESSAGE("buffer_assignment", buffer_assignment));

const Schema *const hlo_proto_schema = &hlo_schema;

/* The names of 0, 1, 2 and so on. */
/* NOLINTBEGIN(bugprone-suspicious-missing-comma): long lists go on in the next line. */
const char *const schema_enum_names[] = {
    [ENUM_PRIMITIVE_TYPE] =
        "PRIMITIVE_TYPE_INVALID PRED S8 S16 S32 S64 U8 U16 U32 U64 F16 F32 F64 TUPLE OPAQUE_TYPE C64 BF16 TOKEN "
        "C128 F8E5M2 F8E4M3FN S4 U4 F8E4M3B11FNUZ F8E5M2FNUZ F8E4M3FNUZ S2 U2 F8E4M3 F8E3M4 S1 U1 F4E2M1FN "
        "F8E8M0FNU BUFFER F6E3M2FN F6E2M3FN",
    [ENUM_DIM_LEVEL_TYPE] = "DIM_DENSE DIM_COMPRESSED DIM_SINGLETON DIM_LOOSE_COMPRESSED",
    [ENUM_PROFILE_TYPE] = "INVALID WINDOW FLAG INTEGER",
    [ENUM_PROFILE_SOURCE] = "PROFILE_SOURCE_UNKNOWN_SOURCE PROFILE_SOURCE_EMBEDDED PROFILE_SOURCE_REMOTE",
    [ENUM_COMPILATION_EVENT] =
        "COMPILATION_EVENT_UNKNOWN_EVENT COMPILATION_EVENT_FIRST_COMPILATION COMPILATION_EVENT_RECOMPILATION",
    [ENUM_PROFILE_GENERATION_STRATEGY] =
        "PROFILE_GENERATION_STRATEGY_UNKNOWN PROFILE_GENERATION_STRATEGY_GA PROFILE_GENERATION_STRATEGY_FANTA "
        "PROFILE_GENERATION_STRATEGY_CFO PROFILE_GENERATION_STRATEGY_EXHAUSTIVE PROFILE_GENERATION_STRATEGY_LCM_GNN "
        "PROFILE_GENERATION_STRATEGY_LCM_MOE",
    [ENUM_RANDOM_DISTRIBUTION] = "RNG_INVALID RNG_UNIFORM RNG_NORMAL",
    [ENUM_FFT_TYPE] = "FFT IFFT RFFT IRFFT",
    [ENUM_SHARDING_TYPE] = "REPLICATED MAXIMAL TUPLE OTHER MANUAL UNKNOWN UNREDUCED",
    [ENUM_SHARD_GROUP_TYPE] = "AS LIKE",
    [ENUM_REDUCTION_OP] = "SUM MAX MIN",
    [ENUM_PRECISION] = "DEFAULT HIGH HIGHEST",
    [ENUM_DOT_ALGORITHM] =
        "ALG_UNSET ALG_DOT_ANY_F8_ANY_F8_F32 ALG_DOT_ANY_F8_ANY_F8_F32_FAST_ACCUM ALG_DOT_F16_F16_F16 "
        "ALG_DOT_F16_F16_F32 ALG_DOT_BF16_BF16_BF16 ALG_DOT_BF16_BF16_F32 ALG_DOT_BF16_BF16_F32_X3 "
        "ALG_DOT_BF16_BF16_F32_X6 ALG_DOT_TF32_TF32_F32 ALG_DOT_TF32_TF32_F32_X3 ALG_DOT_F32_F32_F32 "
        "ALG_DOT_F64_F64_F64 ALG_DOT_BF16_BF16_F32_X9",
    [ENUM_TRANSPOSE] = "TRANSPOSE_INVALID NO_TRANSPOSE TRANSPOSE ADJOINT",
    [ENUM_CUSTOM_CALL_SCHEDULE] = "SCHEDULE_NONE SCHEDULE_LATEST SCHEDULE_EARLIEST",
    [ENUM_RANDOM_ALGORITHM] = "RNG_DEFAULT RNG_THREE_FRY RNG_PHILOX",
    [ENUM_PADDING_TYPE] = "PADDING_INVALID PADDING_VALID PADDING_SAME",
    [ENUM_CUSTOM_CALL_API_VERSION] =
        ("API_VERSION_UNSPECIFIED API_VERSION_ORIGINAL API_VERSION_STATUS_RETURNING "
        "API_VERSION_STATUS_RETURNING_UNIFIED API_VERSION_TYPED_FFI"),
    [ENUM_ACCURACY_MODE] = "DEFAULT HIGHEST",
    [ENUM_TRI_STATE] = "TRI_STATE_UNSPECIFIED TRI_STATE_TRUE TRI_STATE_FALSE",
    [ENUM_CONVOLUTION_KIND] =
        "CONVOLUTION_KIND_UNSET CONVOLUTION_KIND_FPROP CONVOLUTION_KIND_DGRAD CONVOLUTION_KIND_WGRAD",
    [ENUM_ALIAS_KIND] = "UNDEFINED_ALIAS MAY_ALIAS MUST_ALIAS",
    [ENUM_MODULE_PROFILE_TYPE] = "INVALID FLAG FUSION LAYOUT DOT FLAGNET SHARDING SCHEDULE",
    [ENUM_DEBUG_LOG_MODE] = "NONE DEFAULT FUSION_DEBUGGER NO_FUSION GUARANTEED",
    [ENUM_HEAP_EVENT_KIND] = "ALLOC FREE SHARE_WITH",
};
/* NOLINTEND(bugprone-suspicious-missing-comma) */
/* clang-format on */
