/* print.h: HLO text, as XLA writes it. */
#pragma once
#include "import/hlo/module.h"

typedef struct {
    bool verbose; /* Percent signs, signatures, numbered operands and control dependencies. */
    bool metadata, large_constants, operand_shapes;
    bool configs; /* Of backends, infeeds and outfeeds. */
    bool callees;
} HloStyle;

/* XLA's short form, or its long one. */
static inline HloStyle hlo_text_style(bool is_long, bool with_metadata)
{
    return (HloStyle){
        .verbose = is_long, .metadata = with_metadata, .large_constants = is_long, .configs = true, .callees = true};
}

/* Set the first four fields, and leave the rest zero. */
typedef struct {
    const HloModule *module;
    Buffer *out;
    HloStyle style;
    size_t limit; /* Shapes and payloads are shared, so text can dwarf its proto. Printing stops soon after this. */

    Arena scratch;
    const uint32_t *frame_numbers; /* What to call each stack frame; NULL to keep the proto's ids. */
    bool notes_attributes;         /* If set, where in `out` each attribute starts is noted in `starts`. */
    VEC(size_t) starts;
} HloPrinter;

void hlo_printer_free(HloPrinter *printer);

/* The most that the text or a graph of a module may take. */
size_t hlo_text_limit(Str proto);

/* Fails only for text over that limit. */
bool hlo_module_text(const HloModule *module, HloStyle style, Buffer *out, Error *err);

void hlo_print_instruction(HloPrinter *printer, const HloInstruction *instruction);

/* What follows the operands, up to the metadata. Each attribute starts with a comma and a space. */
void hlo_print_attributes(HloPrinter *printer, const HloInstruction *instruction);

/* An instruction's backend settings. They last until the printer's scratch is reset. */
Str hlo_shown_config(HloPrinter *printer, const HloInstruction *instruction);

/* ---- Shared by the print_*.c files ---- */

/* Starts an attribute, up to its equals sign. */
void hlo_print_key(HloPrinter *printer, const char *key);

/* The attributes that belong to the instruction's opcode. */
void hlo_print_own_attributes(HloPrinter *printer, const HloInstruction *instruction);

void hlo_print_name(HloPrinter *printer, Str name);
void hlo_print_metadata(HloPrinter *printer, Str proto);
void hlo_print_frontend_attributes(HloPrinter *printer, Str attributes);
void hlo_print_original_array(Buffer *out, Str array);

/* A sharding that is not a tuple is repeated for each array of a `shape` that is one. `shape` may be NULL. */
void hlo_print_sharding(HloPrinter *printer, Str sharding, const HloShape *shape);
