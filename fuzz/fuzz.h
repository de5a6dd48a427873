/* fuzz.h: a target hands one input to a parser, and what comes out to the code that uses it.
 *
 * The program runs in a folder that tests/generators/fuzz_seeds.py has filled. It writes only there, under names that
 * no input supplies. */
#pragma once
#include "base/arena.h"

/* The arena is freed after each input. */
typedef void Target(Arena *arena, Str input);

typedef struct {
    const char *name;
    Target *run;
    bool takes_protobuf;
} TargetRow;

/* The one that `--target=NAME` chose. */
extern const TargetRow *chosen_target;

Target fuzz_xplane, fuzz_chrome, fuzz_capture, fuzz_index, fuzz_summary, fuzz_part; /* profiles.c */
Target fuzz_http, fuzz_mcp;                                                         /* messages.c */
Target fuzz_hlo, fuzz_riegeli, fuzz_json, fuzz_csv, fuzz_serving_message;           /* codecs.c */

/* Makes the file hold `bytes`, and returns its path. */
const char *put_file(const char *path, Str bytes);

/* Ends the program as a finding, whatever NDEBUG says. */
void require(bool holds, const char *what);

int LLVMFuzzerInitialize(int *count, char ***args);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
