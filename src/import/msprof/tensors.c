/* An operator's tensors as text. Each distinct list is spelled once.
 *
 *     tensor, 44 bytes:  role u32 (0 in, 1 out) | format u32 | data type u32 | 8 dimensions u32, up to the first 0
 */
#include "base/buffer.h"
#include "import/msprof/host.h"

enum { MOST_DIMENSIONS = 8, ROLE_INPUT = 0, ROLE_OUTPUT = 1 };

static void add_code(Buffer *out, const Code *codes, uint32_t value)
{
    const char *name = code_name(codes, value, NULL);
    if (name)
        buffer_text(out, name);
    else
        buffer_uint(out, value);
}

static void add_format(Buffer *out, uint32_t format)
{
    uint32_t variant = format == NONE ? 0 : format >> 8 & 0xFFFF;
    add_code(out, tensor_format_names, format == NONE ? format : format & 0xFF);
    if (variant) {
        buffer_char(out, ':');
        buffer_uint(out, variant);
    }
}

static void add_facet(Buffer *out, const uint8_t *tensor, TensorFacet facet)
{
    if (facet == TENSOR_FORMATS)
        add_format(out, load_u32(tensor + 4));
    if (facet == TENSOR_TYPES)
        add_code(out, tensor_type_names, load_u32(tensor + 8));

    for (size_t i = 0; facet == TENSOR_SHAPES && i < MOST_DIMENSIONS && load_u32(tensor + 12 + 4 * i); i++) {
        buffer_text(out, i ? "," : "");
        buffer_uint(out, load_u32(tensor + 12 + 4 * i));
    }
}

static StrId spell(Host *host, Str tensors, uint32_t role, TensorFacet facet, Buffer *text)
{
    const char *quote = facet == TENSOR_SHAPES ? "\"" : "";
    bool any = false;
    text->len = 0;

    for (size_t at = 0; at < tensors.len; at += TENSOR_SIZE) {
        const uint8_t *tensor = (const uint8_t *)tensors.at + at;
        if (load_u32(tensor) == role) {
            buffer_text(text, any ? ";" : quote);
            add_facet(text, tensor, facet);
            any = true;
        }
    }

    buffer_text(text, quote);
    return any ? intern(&host->capture->strings, buffer_view(text)) : WORD_NA;
}

static Tensors spell_all(Host *host, const StrId *pieces, size_t count)
{
    Buffer joined = {0}, text = {0};
    for (size_t i = 0; i < count; i++)
        buffer_str(&joined, interned(&host->tensor_pieces, pieces[i]));

    Tensors tensors;
    for (TensorFacet facet = 0; facet < TENSOR_FACETS; facet++) {
        tensors.inputs[facet] = spell(host, buffer_view(&joined), ROLE_INPUT, facet, &text);
        tensors.outputs[facet] = spell(host, buffer_view(&joined), ROLE_OUTPUT, facet, &text);
    }

    buffer_free(&joined);
    buffer_free(&text);
    return tensors;
}

/* Lists are numbered as they come, and so are the rows: the empty list is number 0 of both. */
uint32_t tensors_describe(Host *host, const StrId *pieces, size_t count)
{
    Msprof *capture = host->capture;
    uint32_t row = intern(&host->tensor_lists, (Str){(const char *)pieces, count * sizeof *pieces});

    if (row == capture->tensors.count) {
        Tensors tensors = spell_all(host, pieces, count);
        *VEC_ADD(&capture->arena, &capture->tensors) = tensors;
    }
    return row;
}
