/* print_values.h: the writers that print_attributes.c names in its rows. */
#pragma once
#include "import/hlo/print.h"
#include "import/hlo/schema.h"

typedef struct Attribute Attribute;

/* Where an attribute's value lies: field `number` of `message`. */
typedef struct {
    HloPrinter *printer;
    Buffer *out;
    const HloInstruction *instruction;
    const Attribute *row;
    Str message;
    uint32_t number;
} Value;

/* False if the attribute is to be left out, which also takes back whatever was written. */
typedef bool ValueWriter(const Value *value);

struct Attribute {
    const char *key;
    ValueWriter *write;
    HloField field;
    uint32_t part;     /* If set, the value is this field of the message in `field`. */
    SchemaEnum values; /* For an enum: its names, */
    int32_t usual;     /* the value that is left out, or -1, */
    uint32_t skip;     /* and how many letters its names lose. */
    bool continues;    /* A graph shows it on the same line as the one before. */
};

ValueWriter value_list, value_list_if_any, value_first_if_any, value_flags, value_all_dims;
ValueWriter value_integer, value_first, value_group_count, value_float, value_boolean, value_flag, value_tri_state;
ValueWriter value_enum, value_lower_enum, value_word, value_quoted, value_config, value_shape, value_shapes;
ValueWriter value_channel, value_prefetch_index, value_comparison_type, value_precisions, value_literal;
ValueWriter value_window, value_dim_labels, value_padding, value_slice, value_aliasing, value_sparsity;
ValueWriter value_groups, value_pairs, value_slice_lists, value_domain, value_block_scaling;
