/* The table of targets, and libFuzzer's way in. */
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/pool.h"
#include "base/text.h"
#include "fuzz.h"

static const TargetRow targets[] = {
    {"xplane", fuzz_xplane, true},    {"hlo", fuzz_hlo, true},
    {"riegeli", fuzz_riegeli, false}, {"chrome", fuzz_chrome, false},
    {"msprof", fuzz_capture, false},  {"framework", fuzz_capture, false},
    {"results", fuzz_capture, false}, {"serving", fuzz_capture, false},
    {"index", fuzz_index, false},     {"summary", fuzz_summary, false},
    {"part", fuzz_part, false},       {"http", fuzz_http, false},
    {"mcp", fuzz_mcp, false},         {"json", fuzz_json, false},
    {"csv", fuzz_csv, false},         {"serving_message", fuzz_serving_message, false},
};

const TargetRow *chosen_target;

void require(bool holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "fuzz: expected %s\n", what);
        abort();
    }
}

const char *put_file(const char *path, Str bytes)
{
    FILE *file = fopen(path, "wb");
    require(file && fwrite(bytes.at, 1, bytes.len, file) == bytes.len && fclose(file) == 0, "to write a file");
    return path;
}

/* libFuzzer passes over flags that start with two hyphens. */
int LLVMFuzzerInitialize(int *count, char ***args) /* NOLINT(readability-non-const-parameter) */
{
    Str name = str_of("");
    for (int i = 1; i < *count; i++)
        if (str_starts_with(str_of((*args)[i]), "--target="))
            name = str_after_last(str_of((*args)[i]), '=');

    for (size_t i = 0; i < COUNT_OF(targets); i++)
        if (str_is(name, targets[i].name))
            chosen_target = &targets[i];
    require(chosen_target, "--target=NAME, with a name from fuzz/targets.c");

    pool_set_threads(1);
    on_out_of_memory(abort);
    setenv("ANYPROF_CACHE_MB", chosen_target->run == fuzz_index ? "64" : "0", true);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Arena arena = {0};
    chosen_target->run(&arena, (Str){(const char *)data, size});
    arena_free(&arena);
    return 0;
}
