#include "app/agent/custom_calls.h"

#include <ctype.h>

#include "app/agent/kernel_stats.h"
#include "base/text.h"

enum { MOST_COMPARED = 10 };

/* ---- The shapes in an instruction's text ---- */

/* An array as a stack of matrices. */
typedef struct {
    size_t rank;
    double stack, rows, columns;
} Matrices;

/* `sizes` is what stands between brackets. Rank 0 unless it is a list of numbers. */
static Matrices matrices_of(Str sizes)
{
    Matrices array = {0, 1, 1, 1};
    for (uint64_t size; sizes.len;) {
        if (!str_to_u64(str_trim(str_split(&sizes, ',')), &size))
            return (Matrices){0};
        array = (Matrices){array.rank + 1, array.stack * array.rows, array.columns, (double)size};
    }
    return array;
}

/* Takes the next array, such as "bf16[8,128]", off the front of `rest`. */
static bool take_array(Str *rest, Matrices *array)
{
    while (rest->len) {
        Str type = str_split(rest, '[');
        bool is_typed = type.len && rest->len && isalnum((unsigned char)type.at[type.len - 1]);
        if (is_typed && (*array = matrices_of(str_split(rest, ']'))).rank)
            return true;
    }
    return false;
}

/* What precedes the operands of "%name = (f32[8], s8[4]) opcode(operands), attributes". */
static Str head_of(Str text)
{
    const char *equals = str_find(text, " = ");
    size_t start = equals ? (size_t)(equals - text.at) + strlen(" = ") : 0;
    int depth = 0;
    for (size_t i = start; i < text.len; i++) {
        if (text.at[i] == '(' && !depth && i > start)
            return (Str){text.at, i};
        depth += (text.at[i] == '(' || text.at[i] == '{') - (text.at[i] == ')' || text.at[i] == '}');
    }
    return text;
}

static double elements(Matrices array)
{
    return array.stack * array.rows * array.columns;
}

typedef struct {
    Matrices result; /* The largest of those with the highest rank. */
    Matrices operands[MOST_COMPARED];
    size_t count;
} Signature;

/* A call without an array for a result is taken to write into its last operand. */
static Signature signature_of(Str text)
{
    Signature call = {0};
    Matrices array, last = {0};
    Str head = head_of(text), rest = str_skip(text, head.len);
    while (take_array(&head, &array))
        if (array.rank > call.result.rank ||
            (array.rank == call.result.rank && elements(array) > elements(call.result)))
            call.result = array;

    while (take_array(&rest, &array)) {
        if (array.rank >= 2 && call.count < MOST_COMPARED)
            call.operands[call.count] = array;
        call.count += array.rank >= 2;
        last = array.rank >= 2 ? array : last;
    }

    if (!call.result.rank && call.count >= 3) {
        call.result = last;
        call.count--;
    }
    call.count = call.result.rank >= 2 ? MIN(call.count, (size_t)MOST_COMPARED) : 0;
    return call;
}

/* ---- Guesses, for one run of a call; 0 where the shapes do not fit ---- */

/* The side of a matrix that is not `side`; 0 if neither is. */
static double other_side(Matrices array, double side)
{
    return array.rows == side ? array.columns : array.columns == side ? array.rows : 0;
}

static double shared_side(Matrices a, double side_of_a, Matrices b, double side_of_b)
{
    return other_side(a, side_of_a) == other_side(b, side_of_b) ? other_side(a, side_of_a) : 0;
}

static double product_flops(const Signature *call)
{
    const Matrices *end = call->operands + call->count, result = call->result;
    for (const Matrices *a = call->operands; a < end; a++) {
        for (const Matrices *b = a + 1; b < end; b++) {
            double depth = shared_side(*a, result.rows, *b, result.columns);
            depth = depth > 0 ? depth : shared_side(*a, result.columns, *b, result.rows);
            if (depth > 0)
                return 2 * elements(result) * depth;
        }
    }
    return 0;
}

static size_t count_operands(const Signature *call, double rows, double columns)
{
    size_t count = 0;
    for (size_t i = 0; i < call->count; i++)
        count += call->operands[i].rows == rows && call->operands[i].columns == columns;
    return count;
}

/* The queries have the result's shape, and the keys and values share one that is as wide. */
static double attention_flops(const Signature *call)
{
    Matrices result = call->result;
    size_t queries = count_operands(call, result.rows, result.columns);
    for (size_t i = 0; queries && i < call->count; i++) {
        Matrices keys = call->operands[i];
        if (keys.columns == result.columns &&
            count_operands(call, keys.rows, keys.columns) >= (keys.rows == result.rows ? 3 : 2))
            return 4 * elements(result) * keys.rows;
    }
    return 0;
}

/* ---- Calls ---- */

static bool is_call(Str name, Str category, Str text)
{
    static const char spellings[] = "custom-call|custom_call";
    bool is_vague = !category.len || is_any_of(str_trim(category), "other|unknown|misc|miscellaneous");
    return names_any(name, spellings) || names_any(category, spellings) ||
           (is_vague && (names_any(head_of(text), spellings) || str_contains_any_case(text, "custom_call_target")));
}

/* The value that follows `key`, up to `end`. */
static Str text_after(Str text, const char *key, char end)
{
    return str_cut_through(&text, key) ? str_split(&text, end) : str_of("");
}

/* These only tell the compiler something. */
static bool is_annotation(Str name, Str text)
{
    static const char targets[] =
        "analyzelayout|allocatebuffer|sharding|spmd|x64combine|x64split|pinned_host|annotate|device_barrier";
    return names_any(name, targets) || names_any(text_after(text, "custom_call_target=\"", '"'), targets);
}

/* Whether the kernel's author gave this figure a value above zero. */
static bool estimates(Str text, const char *quoted_key)
{
    Str value = text_after(text_after(text, "\"cost_estimate\"", '}'), quoted_key, ',');
    for (size_t i = 0; i < value.len && value.at[i] != 'e'; i++)
        if (value.at[i] >= '1' && value.at[i] <= '9')
            return true;
    return false;
}

static void add_unstated_work(CustomCalls *calls, Str name, Str text, uint64_t occurrences)
{
    static const char attentions[] = "attention|splash|flash|sdpa|mha|gqa|paged|qk|softmax";
    bool does_flops = estimates(text, "\"flops\"");
    if (is_annotation(name, text) || (!does_flops && estimates(text, "\"bytes_accessed\"")))
        return;

    Signature call = does_flops ? (Signature){0} : signature_of(text);
    double flops = product_flops(&call);
    if (flops == 0 && (names_any(name, attentions) || names_any(text, attentions)))
        flops = attention_flops(&call);

    calls->guessed_flops += flops * (double)occurrences;
    calls->has_opaque |= flops == 0;
}

CustomCalls custom_calls_of(const OpStats *stats, Arena *arena)
{
    CustomCalls calls = {0};
    RooflineRows rows = roofline_rows(stats, arena);
    FOR_EACH (row, &rows) {
        if (!row->op || !row->includes_feeds || !row->op->sums.self_ps)
            continue;

        Str name = stats_text(stats, row->op->name), text = stats_text(stats, row->op->text);
        if (!is_call(name, stats_text(stats, row->op->category), text))
            continue;

        calls.time_percent += row->self_share * 100;
        if (row->op->sums.work.flops == 0)
            add_unstated_work(&calls, name, text, row->occurrences);
    }
    return calls;
}
