#include "import/hlo/facts.h"

#include "base/text.h"
#include "import/hlo/cost.h"
#include "import/hlo/module.h"
#include "import/hlo/print.h"

/* XProf's number for a device's main memory. */
enum { MEMORY_SPACE_HBM = 1 };

enum { LONGEST_EXPRESSION = 1000000 };

Str hlo_proto_name(Str hlo_proto)
{
    return message_bytes(message_bytes(hlo_proto, PROTO_MODULE), MODULE_NAME);
}

const HloInstruction *hlo_instruction_named(const HloModule *module, Str name)
{
    StrId id;
    return interner_find(&module->names, name, &id) && id ? module->instructions.at[id - 1] : NULL;
}

/* ---- Single fields ---- */

Str hlo_payload(const PartList *payloads, Str payload)
{
    WireField id = wire_find(payload, TAG_VARINT(2));
    return id.tag && id.scalar < payloads->count ? payloads->at[id.scalar] : message_bytes(payload, 1);
}

Str hlo_backend_config(const PartList *payloads, Str instruction_proto)
{
    WireField payload = wire_find(instruction_proto, TAG_BYTES(HLO_CONFIG_PAYLOAD));
    return payload.tag ? hlo_payload(payloads, payload.payload) : message_bytes(instruction_proto, HLO_BACKEND_CONFIG);
}

bool hlo_window_differs(const HloInstruction *instruction, uint32_t field, int64_t usual)
{
    for (Parts dim = message_parts(hlo_bytes(instruction, HLO_WINDOW), 1); parts_next(&dim);)
        if (message_int(dim.bytes, field) != usual)
            return true;
    return false;
}

Str hlo_dot_dims(const HloInstruction *instruction)
{
    return instruction->opcode == OP_RAGGED_DOT ? message_bytes(hlo_bytes(instruction, HLO_RAGGED_DOT_DIMS), 1)
                                                : hlo_bytes(instruction, HLO_DOT_DIMS);
}

Str hlo_listed_groups(const HloInstruction *instruction, uint32_t *field)
{
    bool is_older = hlo_has(instruction, HLO_REPLICA_GROUPS);
    *field = is_older ? HLO_REPLICA_GROUPS : 1;
    return is_older ? instruction->proto : hlo_bytes(instruction, HLO_LISTED_GROUPS);
}

static bool is_one_of(Str text, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (str_is(text, words[i]))
            return true;
    return false;
}

Str hlo_direction(const HloInstruction *instruction)
{
    static const char *const known[] = {"EQ", "NE", "GE", "GT", "LE", "LT"};
    Str direction = hlo_bytes(instruction, HLO_DIRECTION);
    return is_one_of(direction, known, COUNT_OF(known)) ? direction : str_of("");
}

int64_t hlo_channel(const HloInstruction *instruction)
{
    int64_t channel = hlo_int(instruction, HLO_CHANNEL_ID), older = hlo_int(instruction, HLO_ALL_REDUCE_ID);
    return channel > 0 ? channel : MAX(older, 0);
}

bool hlo_is_cublas_matmul(const HloInstruction *instruction)
{
    static const char *const targets[] = {"__cublas$lt$matmul", "__cublas$lt$matmul$f8", "__cublas$lt$matmul$mx",
                                          "__cublas$lt$groupedMatmul"};
    return instruction->opcode == OP_CUSTOM_CALL &&
           is_one_of(hlo_bytes(instruction, HLO_TARGET), targets, COUNT_OF(targets));
}

bool hlo_is_cudnn_convolution(const HloInstruction *instruction)
{
    static const char *const targets[] = {"__cudnn$convForward", "__cudnn$convForwardGraph",
                                          "__cudnn$convBackwardInput", "__cudnn$convBackwardFilter",
                                          "__cudnn$convBiasActivationForward"};
    return instruction->opcode == OP_CUSTOM_CALL &&
           is_one_of(hlo_bytes(instruction, HLO_TARGET), targets, COUNT_OF(targets));
}

/* ---- Categories ---- */

/* Empty for a kind that is not known. */
static const char *fusion_category(Str kind)
{
    static const char *const kinds[][2] = {
        {"kLoop", "loop fusion"},
        {"kInput", "input fusion"},
        {"kOutput", "output fusion"},
        {"kCustom", "custom fusion"},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (str_is(kind, kinds[i][0]))
            return kinds[i][1];
    return "";
}

static const char *convolution_category(const HloInstruction *instruction)
{
    static const char *const names[2][2] = {
        {"convolution", "convolution window-dilated"},
        {"convolution base-dilated", "convolution base-dilated window-dilated"},
    };
    return names[hlo_window_differs(instruction, WINDOW_BASE_DILATION, 1)]
                [hlo_window_differs(instruction, WINDOW_DILATION, 1)];
}

Str hlo_category(const HloInstruction *instruction)
{
    switch (instruction->opcode) {
    case OP_FUSION:
        return str_of(fusion_category(hlo_bytes(instruction, HLO_FUSION_KIND)));
    case OP_CONVOLUTION:
        return str_of(convolution_category(instruction));
    case OP_COPY:
    case OP_RESHAPE:
    case OP_DYNAMIC_RESHAPE:
    case OP_TRANSPOSE:
        return str_of("data formatting");
    default:
        return instruction->is_elementwise ? str_of("non-fusion elementwise") : hlo_opcodes[instruction->opcode].name;
    }
}

/* ---- Training ---- */

static bool is_made_of(Str text, const char *letters)
{
    for (size_t i = 0; i < text.len; i++) {
        char c = text.at[i], kind = c >= 'a' && c <= 'z'   ? 'a'
                                    : c >= 'A' && c <= 'Z' ? 'A'
                                    : c >= '0' && c <= '9' ? '0'
                                                           : c;
        if (!kind || !strchr(letters, kind))
            return false;
    }
    return true;
}

/* Here "a", "A" and "0" stand for all their kind. */
static bool is_word(Str text, const char *first, const char *others)
{
    return text.len && is_made_of((Str){text.at, 1}, first) && is_made_of(text, others);
}

static bool has_scope_starting(Str scopes, const char *prefix)
{
    while (scopes.len)
        if (str_starts_with(str_split(&scopes, '/'), prefix))
            return true;
    return false;
}

static bool has_tensorflow_gradient(Str op_name)
{
    for (Str scopes = str_before_last(op_name, '/'); scopes.len;) {
        Str scope = str_split(&scopes, '/');
        if (str_is(scope, "gradient_tape") || str_starts_with(scope, "gradients"))
            return true;
    }
    return false;
}

/* JAX's type of operator is a primitive, perhaps with settings in brackets, and the name's last part holds it. */
static bool is_jax_type(Str op_name, Str op_type)
{
    Str settings = op_type, primitive = str_split(&settings, '[');
    if (!is_word(primitive, "a_", "a0_") || (primitive.len < op_type.len && !str_ends_with(op_type, "]")))
        return false;

    Str last = str_skip(op_name, str_before_last(op_name, '/').len);
    return memmem(last.at, last.len, op_type.at, op_type.len) != NULL;
}

static bool is_of_backward_pass(Str metadata)
{
    Str op_name = message_bytes(metadata, METADATA_OP_NAME), op_type = message_bytes(metadata, METADATA_OP_TYPE);
    if (is_word(op_type, "A_", "aA0_") && is_word(op_name, "aA0.", "aA0_./>-"))
        return has_tensorflow_gradient(op_name);
    return has_scope_starting(op_name, "transpose(") && (!op_type.len || is_jax_type(op_name, op_type));
}

bool hlo_module_is_training(const HloModule *module)
{
    FOR_EACH (instruction, &module->instructions)
        if (is_of_backward_pass((*instruction)->metadata))
            return true;
    return false;
}

/* ---- For statistics ---- */

static int64_t known_or_zero(int64_t cost)
{
    return cost == -1 ? 0 : cost;
}

static void add_costs(Arena *arena, HloFacts *facts, const HloCost *cost)
{
    facts->has_cost = true;
    facts->counted_flops = cost->flops;
    facts->counted_bytes = cost->bytes;
    facts->model_flops = known_or_zero(cost->flops);
    facts->device_flops = known_or_zero(cost->device_flops);
    facts->bytes = known_or_zero(cost->bytes);

    HloAccess *accesses = ARENA_ARRAY(arena, HloAccess, 2);
    facts->accesses = accesses;
    if (cost->bytes_read > 0)
        accesses[facts->access_count++] = (HloAccess){MEMORY_SPACE_HBM, cost->bytes_read, true};
    if (cost->bytes_written > 0)
        accesses[facts->access_count++] = (HloAccess){MEMORY_SPACE_HBM, cost->bytes_written, false};
}

HloFacts hlo_facts(Arena *arena, const HloModule *module, const HloInstruction *instruction)
{
    HloFacts facts = {
        .name = instruction->name,
        .category = hlo_category(instruction),
        .deduplicated_name = message_bytes(instruction->metadata, METADATA_DEDUPLICATED_NAME),
        .op_name = message_bytes(instruction->metadata, METADATA_OP_NAME),
        .op_type = message_bytes(instruction->metadata, METADATA_OP_TYPE),
        .is_plumbing = instruction->opcode == OP_PARAMETER || instruction->opcode == OP_TUPLE,
    };

    if (instruction->opcode == OP_FUSION) {
        const HloInstructions *fused = &instruction->callees.at[0]->instructions;
        facts.fused = (const HloInstruction *const *)fused->at;
        facts.fused_count = fused->count;
    }
    if (module->costs)
        add_costs(arena, &facts, &module->costs[instruction->number]);
    return facts;
}

HloSource hlo_source(Arena *arena, const HloModule *module, const HloInstruction *instruction)
{
    return hlo_stack_source(arena, &module->stacks, instruction->metadata);
}

void hlo_expression(const HloModule *module, const HloInstruction *instruction, Buffer *out)
{
    HloPrinter printer = {
        .module = module,
        .out = out,
        .style = {.verbose = true, .operand_shapes = true, .callees = true},
        .limit = out->len + LONGEST_EXPRESSION,
    };
    hlo_print_instruction(&printer, instruction);
    hlo_printer_free(&printer);

    /* The cut does not fall inside a character. */
    if (out->len > printer.limit)
        for (out->len = printer.limit; (out->at[out->len] & 0xC0) == 0x80;)
            out->len--;
}

void hlo_leave_out(Str proto, Str name, const char *path, const Error *cause, Notices *notices)
{
    notice(notices, hlo_proto_check(proto, &(Error){0}) ? NOTICE_WARNING : NOTICE_DAMAGE, path,
           "the program %.*s is left out: %s", STR_ARGS(name), cause->message);
}
