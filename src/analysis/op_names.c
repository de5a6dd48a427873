#include "analysis/op_names.h"

#include "analysis/words.h"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The first that matches counts. */
static const struct {
    OpCategory category;
    const char *const *words;
} signs[] = {
    {CATEGORY_ATTENTION, WORDS("attention", "flash", "fmha", "sdpa", "attn")},
    {CATEGORY_LAYOUT, WORDS("convert")},
    {CATEGORY_CONVOLUTION, WORDS("conv", "fprop", "dgrad", "wgrad")},
    {CATEGORY_MATMUL,
     WORDS("matmul", "gemm", "gemv", "nvjet", "cijk_", "dot", "einsum", "linear", "addmm", "bmm", "::mm", "_mm")},
    {CATEGORY_OPTIMIZER, WORDS("adam", "sgd", "lamb_", "momentum", "_foreach_", "multi_tensor")},
    {CATEGORY_NORMALIZATION, WORDS("norm", "softmax")},
    {CATEGORY_SORT, WORDS("sort", "topk", "top_k", "unique")},
    {CATEGORY_INDEXING, WORDS("gather", "scatter", "index", "embedding", "take")},
    {CATEGORY_REDUCTION, WORDS("reduce", "sum", "mean", "argm", "loss", "pool")},
    {CATEGORY_ELEMENTWISE, WORDS("broadcast")},
    {CATEGORY_LAYOUT,
     WORDS("cast", "transpose", "transdata", "permute", "copy", "contiguous", "data formatting", "relayout", "reshape",
           "tensormove", "asstrided", "concat", "::cat", "slice", "nchw", "nhwc")},
    {CATEGORY_ELEMENTWISE, WORDS("elementwise", "loop", "add", "sub", "mul", "div", "neg", "exp", "log", "pow", "sqrt",
                                 "tanh", "elu", "silu", "glu", "sigmoid", "select", "where", "max", "min", "fill",
                                 "zero", "dropout", "rotary", "sin", "cos", "less", "greater", "equal", "triton_poi")},
};

const char *op_category_name(OpCategory category)
{
    static const char *const names[CATEGORY_COUNT] = {
        "other",    "matmul",    "convolution", "attention", "normalization", "reduction",    "sort",
        "indexing", "optimizer", "elementwise", "layout",    "transfer",      "communication"};
    return names[category];
}

static OpCategory category_of_text(Str text)
{
    Haystack haystack;
    haystack_fill(&haystack, text);
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (haystack_has_any(&haystack, signs[i].words))
            return signs[i].category;
    return CATEGORY_OTHER;
}

/* "void at::native::reduce_kernel<512>(Op)" becomes "at::native::reduce_kernel". */
static Str kernel_stem(Str name)
{
    Str rest = name;
    if (!str_cut_prefix(&rest, "void ") && !str_find(name, "<"))
        return without_number(name);

    Str stem = str_split(&rest, '<');
    return stem.len ? stem : name;
}

/* A compiler names a fused kernel after any one of its parts, so a product may go by the name of a transpose. */
OpCategory op_category(const Profile *profile, const Op *op)
{
    if (op->kind != KIND_COMPUTE)
        return op->kind == KIND_COMMUNICATION ? CATEGORY_COMMUNICATION : CATEGORY_TRANSFER;

    OpCategory of_type = category_of_text(profile_text(profile, op->type));
    OpCategory of_kernel = category_of_text(kernel_stem(profile_text(profile, op->name)));
    bool computes = op->flops > 0 && op->bytes > 0 && op->flops / 8 > op->bytes;
    if (of_type == CATEGORY_LAYOUT || of_type == CATEGORY_ELEMENTWISE || !of_type) {
        if (op_category_is_dense(of_kernel))
            return of_kernel;
        if (computes && of_type)
            return CATEGORY_MATMUL;
    }
    return of_type ? of_type : of_kernel ? of_kernel : category_of_text(profile_text(profile, op->name));
}

Str op_stable_name(const Profile *profile, const Op *op)
{
    return op->type ? profile_text(profile, op->type) : kernel_stem(profile_text(profile, op->name));
}

/* Empty for a part that names a compiled function, or a loop's body. */
static Str unwrapped(Str part)
{
    static const char *const transforms[] = {"jvp(", "transpose(", "vmap(", "remat(", "checkpoint(", NULL};
    static const char *const dropped[] = {"jit(", "pjit(", "pmap(", "xla_computation(", NULL};
    while (str_starts_with_any(part, transforms) && str_cut_suffix(&part, ")"))
        str_split(&part, '(');

    bool is_plumbing = str_starts_with_any(part, dropped) || str_is(part, "gradient_tape") ||
                       str_is(part, "shard_map") || str_is(part, "closed_call") || str_is(part, "while") ||
                       str_is(part, "body");
    return is_plumbing ? str_of("") : part;
}

/* A slash within brackets does not end a part. */
static Str take_part(Str *rest)
{
    size_t length = 0;
    for (int depth = 0; length < rest->len && (depth > 0 || rest->at[length] != '/'); length++)
        depth += (rest->at[length] == '(') - (rest->at[length] == ')');

    Str part = {rest->at, length};
    *rest = str_skip(*rest, MIN(length + 1, rest->len));
    return part;
}

Str scope_plain(Arena *arena, Str scope)
{
    char *plain = ARENA_ARRAY(arena, char, scope.len + 1);
    size_t length = 0;
    while (scope.len) {
        Str part = unwrapped(take_part(&scope));
        if (part.len && length)
            plain[length++] = '/';
        memcpy(plain + length, part.at, part.len);
        length += part.len;
    }
    return (Str){plain, length};
}
