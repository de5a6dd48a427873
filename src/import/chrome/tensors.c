/* Shapes and element types, and the work that follows from them. */

#include "import/chrome/filler.h"

Str tensor_list(Arena *arena, Str written)
{
    char *text = ARENA_ARRAY(arena, char, written.len + 1), *at = text;
    int depth = 0;
    bool is_quoted = false;
    for (size_t i = 0; i < written.len; i++) {
        char c = written.at[i];
        is_quoted ^= c == '"';
        depth += (c == '[') - (c == ']');

        if (c == ',' && depth == 1 && !is_quoted)
            *at++ = ';';
        else if (c == '[' ? depth > 2 : c == ']' ? depth > 1 : c != '"' && (is_quoted || !depth ? c >= ' ' : c > ' '))
            *at++ = c;
    }
    return (Str){text, (size_t)(at - text)};
}

static int64_t element_size(Str type)
{
    static const struct {
        int64_t size;
        const char *names;
    } sizes[] = {
        {1, "bool,byte,char,signed char,unsigned char,int8,uint8"},
        {2, "half,bfloat16,short,short int,fp16,bfp16,bf16,int16,uint16"},
        {4, "float,int,unsigned int,fp32,int32,uint32"},
        {8, "double,long,long int,complexfloat,fp64,int64,uint64"},
        {16, "complexdouble,int128"},
    };

    str_cut_prefix(&type, "c10::");
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        for (Str rest = str_of(sizes[i].names); rest.len;) {
            if (str_equal_any_case(str_split(&rest, ','), type))
                return sizes[i].size;
        }
    }
    return str_starts_with(type, "Float8") || str_starts_with(type, "FP8") || str_is(type, "HIF8");
}

static int64_t whole_or_unknown(double amount)
{
    return amount > 0 && amount < 9e18 ? (int64_t)amount : NO_VALUE;
}

int64_t tensor_bytes(int64_t elements, Str type)
{
    return whole_or_unknown((double)elements * (double)element_size(type));
}

static double element_count(Str shape)
{
    double count = shape.len ? 1 : 0;
    while (shape.len) {
        uint64_t size = 0;
        str_to_u64(str_split(&shape, ','), &size);
        count *= (double)size;
    }
    return count;
}

int64_t first_tensor_bytes(Str shapes, Str types)
{
    return whole_or_unknown(element_count(str_split(&shapes, ';')) * (double)element_size(str_split(&types, ';')));
}

bool count_product(const Profile *profile, Op *op)
{
    Str name = profile_text(profile, op->type);
    Str shapes = profile_text(profile, op->input_shapes), types = profile_text(profile, op->input_types);
    if (str_is(name, "aten::addmm") || str_is(name, "aten::baddbmm") || str_is(name, "aten::_addmm_activation")) {
        str_split(&shapes, ';');
        str_split(&types, ';');
    } else if (!str_is(name, "aten::mm") && !str_is(name, "aten::bmm") && !str_is(name, "aten::_scaled_mm") &&
               !str_is(name, "aten::_int_mm")) {
        return false;
    }

    Str left = str_split(&shapes, ';'), right = str_split(&shapes, ';');
    double results = element_count(str_before_last(left, ',')) * element_count(str_after_last(right, ','));
    double elements = element_count(left) + element_count(right) + results;
    op->flops = whole_or_unknown(2 * results * element_count(str_after_last(left, ',')));
    op->bytes = whole_or_unknown(elements * (double)element_size(str_split(&types, ';')));
    return true;
}
