/* Convolutions, and calls of libraries and of kernels that state their own cost. */
#include "base/text.h"
#include "codec/json_read.h"
#include "import/hlo/cost.h"

/* ---- Convolutions ---- */

/* One spatial dimension. Each figure is below 2^31 in size, so their products cannot overflow. */
typedef struct {
    int64_t input, kernel, output;
    int64_t stride, low, high, dilation, base_dilation;
} Extent;

static int64_t bounded(CostModel *model, int64_t value, int64_t least)
{
    model->failed |= value < least || value > INT32_MAX;
    return model->failed ? 1 : value;
}

static int64_t next_dim(CostModel *model, const HloShape *shape, Integers *dims)
{
    return bounded(model, cost_dim(model, shape, integers_next(dims) ? dims->value : -1), 0);
}

/* How many outputs put this tap of the kernel on an element of the input, and not on padding or in a gap. */
static int64_t outputs_reached(CostModel *model, const Extent *extent, int64_t tap)
{
    int64_t offset = tap * extent->dilation - extent->low;
    int64_t room = (extent->input - 1) * extent->base_dilation - offset;
    if (room < 0)
        return 0;

    int64_t first = offset < 0 ? (extent->stride - 1 - offset) / extent->stride : 0;
    int64_t end = MIN(room / extent->stride + 1, extent->output);

    /* The pattern of gaps repeats after as many outputs as the input is dilated by. */
    int64_t period = extent->base_dilation, count = 0;
    for (int64_t output = first; output < MIN(end, first + period) && cost_afford(model, 1); output++)
        if ((output * extent->stride + offset) % period == 0)
            count += (end - output + period - 1) / period;
    return count;
}

static int64_t products_along(CostModel *model, const Extent *extent)
{
    /* This is how a batch dimension is disguised as a spatial one. */
    if (extent->input == extent->output && extent->kernel == extent->output && extent->input == extent->base_dilation &&
        extent->dilation == 1 && extent->stride == MAX(1, extent->input - 1) && !extent->low && !extent->high)
        return extent->input;

    int64_t count = 0;
    for (int64_t tap = 0; tap < extent->kernel && cost_afford(model, 1); tap++)
        count += outputs_reached(model, extent, tap);
    return count;
}

void cost_convolution(CostModel *model, const HloInstruction *instruction, Tally *tally)
{
    const HloShape *input = hlo_operand_shape(instruction, 0), *kernel = hlo_operand_shape(instruction, 1);
    const HloShape *output = hlo_shape_first(instruction->shape);
    Str dims = hlo_bytes(instruction, HLO_CONVOLUTION_DIMS);

    int64_t features =
        cost_dim(model, input, message_int(dims, INPUT_FEATURE)) / MAX(hlo_int(instruction, HLO_FEATURE_GROUPS), 1);
    int64_t batch =
        cost_dim(model, input, message_int(dims, INPUT_BATCH)) / MAX(hlo_int(instruction, HLO_BATCH_GROUPS), 1);
    int64_t products =
        wrapping_product(wrapping_product(features, batch), cost_dim(model, output, message_int(dims, OUTPUT_FEATURE)));

    Integers input_dims = message_integers(dims, INPUT_SPATIAL), kernel_dims = message_integers(dims, KERNEL_SPATIAL);
    Integers output_dims = message_integers(dims, OUTPUT_SPATIAL);
    for (Parts window = message_parts(hlo_bytes(instruction, HLO_WINDOW), 1); parts_next(&window);) {
        Extent extent = {
            .input = next_dim(model, input, &input_dims),
            .kernel = next_dim(model, kernel, &kernel_dims),
            .output = next_dim(model, output, &output_dims),
            .stride = bounded(model, message_int(window.bytes, WINDOW_STRIDE), 1),
            .low = bounded(model, message_int(window.bytes, WINDOW_PAD_LOW), INT32_MIN),
            .high = message_int(window.bytes, WINDOW_PAD_HIGH),
            .dilation = bounded(model, message_int(window.bytes, WINDOW_DILATION), 1),
            .base_dilation = bounded(model, message_int(window.bytes, WINDOW_BASE_DILATION), 1),
        };
        products = wrapping_product(products, products_along(model, &extent));
    }
    tally->flops = (float)wrapping_product(2, products);
}

/* ---- Custom calls ---- */

static void cost_matmul(CostModel *model, const HloInstruction *instruction, Str config, Tally *tally)
{
    Arena arena = {0};
    const Json *root = NULL;
    model->failed |= config.len && !json_parse(&arena, config, &root, &(Error){0});

    const Json *dims = json_get(json_get(root, "gemm_backend_config"), "dot_dimension_numbers");
    int64_t contracted = 1;
    for (const Json *dim = json_first(json_get(dims, "lhs_contracting_dimensions")); dim; dim = dim->next)
        contracted =
            wrapping_product(contracted, cost_dim(model, hlo_operand_shape(instruction, 0), json_integer(dim, -1)));

    tally->flops = (float)cost_dot_flops(contracted, hlo_shape_first(instruction->shape));
    arena_free(&arena);
}

/* A quote may be escaped in several ways, as the estimate is JSON in a string in MLIR's syntax. */
static void skip_quote(Str *text)
{
    static const char *const spellings[] = {"\"", "22", "x22", "X22", "u0022", "U0022", "u00000022", "U00000022"};
    bool is_escaped = str_cut_prefix(text, "\\");
    for (size_t i = 0; i < (is_escaped ? COUNT_OF(spellings) : 1); i++)
        if (str_cut_prefix(text, spellings[i]))
            return;
}

static void skip_spaces(Str *text)
{
    while (text->len && (text->at[0] == ' ' || (text->at[0] >= '\t' && text->at[0] <= '\r')))
        *text = str_skip(*text, 1);
}

/* Takes the first figure that is given for `key`, unless it is negative. */
static void read_estimate(Str config, const char *key, float *figure)
{
    while (str_cut_through(&config, key)) {
        Str rest = config;
        skip_quote(&rest);
        skip_spaces(&rest);
        if (!str_cut_prefix(&rest, ":") && !str_cut_prefix(&rest, "="))
            continue;

        skip_spaces(&rest);
        skip_quote(&rest);
        Str digits = str_take_digits(&rest);

        int64_t value;
        if (str_to_i64(digits, &value))
            *figure = (float)value;
        if (digits.len || str_starts_with(rest, "-"))
            return;
    }
}

static void cost_opaque_call(const HloInstruction *instruction, Str config, Tally *tally)
{
    float unknown = str_starts_with(hlo_bytes(instruction, HLO_TARGET), "__xla_internal_call_marker_") ? 0 : -1;
    tally->flops = tally->bytes = tally->output_bytes = unknown;
    FOR_EACH (use, &tally->operands)
        use->bytes = unknown;

    if (str_find(config, "cost_estimate_json")) {
        read_estimate(config, "flops", &tally->flops);
        read_estimate(config, "bytes_accessed", &tally->bytes);
    }
}

void cost_custom_call(CostModel *model, const HloInstruction *instruction, Tally *tally)
{
    Str config = hlo_backend_config(&model->module->payloads, instruction->proto);
    if (!cost_afford(model, config.len / 64))
        return;

    if (instruction->operands.count >= 2 && hlo_is_cublas_matmul(instruction)) {
        cost_matmul(model, instruction, config, tally);
    } else if (instruction->operands.count >= 2 && hlo_is_cudnn_convolution(instruction)) {
        cost_convolution(model, instruction, tally);
    } else {
        cost_opaque_call(instruction, config, tally);
        return;
    }

    /* A library's result is followed by its scratch space, which does not count. */
    float result = (float)hlo_shape_first(instruction->shape)->bytes;
    tally->bytes = tally->bytes - tally->output_bytes + result;
    tally->output_bytes = result;
}
