#define XXH_INLINE_ALL
#include "load/input_state.h"

#include <inttypes.h>
#include <stdlib.h>

#include <xxhash.h>

#include "base/clock.h"
#include "base/map.h"
#include "base/pool.h"
#include "base/system.h"

extern const char anyprof_build_id[];

/* Fewer are not worth waking threads for. */
enum { MANY_INPUTS = 16 };
enum { MOST_DEPTH = 16 };
#define SETTLING_NS INT64_C(10000000)

Digest digest_of(Str bytes)
{
    XXH128_hash_t hash = XXH3_128bits(bytes.at, bytes.len);
    return (Digest){{hash.low64, hash.high64}};
}

const char *digest_text(Arena *arena, Digest digest)
{
    return arena_printf(arena, "%016" PRIx64 "%016" PRIx64, digest.words[0], digest.words[1]);
}

typedef struct {
    Arena arena;
    Buffer facts;
    Map folders; /* Links can lead to one twice. */
    int64_t newest_ns;
    uint64_t bytes;
} Survey;

static void survey_path(Survey *survey, const char *path, int depth)
{
    struct stat info = {0};
    stat(path, &info);
    FileTimes times = system_file_times(&info);
    uint64_t facts[] = {(uint64_t)info.st_dev, (uint64_t)info.st_ino, (uint64_t)info.st_size,
                        (uint64_t)times.modified_ns, (uint64_t)times.changed_ns};
    buffer_add(&survey->facts, path, strlen(path) + 1);

    PathList names;
    Error ignored;
    if (!S_ISDIR(info.st_mode)) {
        buffer_add(&survey->facts, facts, sizeof facts);
        survey->bytes += (uint64_t)info.st_size;
        survey->newest_ns = MAX(survey->newest_ns, times.changed_ns);
    } else if (depth < MOST_DEPTH && !(*map_at(&survey->folders, &survey->arena, system_file_identity(&info)))++ &&
               path_list(&survey->arena, path, &names, &ignored)) {
        FOR_EACH (name, &names)
            survey_path(survey, path_join(&survey->arena, path, *name), depth + 1);
    }
}

typedef struct {
    const PathList *inputs;
    Digest *digests;
    int64_t *newest_ns;
} Surveys;

static void survey_input(void *context, size_t index)
{
    const Surveys *surveys = context;
    Survey survey = {0};
    buffer_text(&survey.facts, anyprof_build_id);
    survey_path(&survey, surveys->inputs->at[index], 0);
    surveys->digests[index] = digest_of(buffer_view(&survey.facts));
    surveys->newest_ns[index] = survey.newest_ns;
    buffer_free(&survey.facts);
    arena_free(&survey.arena);
}

InputState input_state(const PathList *inputs)
{
    int64_t now_ns = clock_unix_ns();
    Arena arena = {0};
    Surveys surveys = {inputs, ARENA_ARRAY(&arena, Digest, inputs->count), ARENA_ARRAY(&arena, int64_t, inputs->count)};
    if (inputs->count >= MANY_INPUTS)
        parallel_for(inputs->count, survey_input, &surveys);

    int64_t newest_ns = 0;
    for (size_t i = 0; i < inputs->count; i++) {
        if (inputs->count < MANY_INPUTS)
            survey_input(&surveys, i);
        newest_ns = MAX(newest_ns, surveys.newest_ns[i]);
    }

    InputState state = {digest_of((Str){(const char *)surveys.digests, inputs->count * sizeof(Digest)}),
                        llabs(now_ns - newest_ns) > SETTLING_NS};
    arena_free(&arena);
    return state;
}

uint64_t input_bytes(const char *path)
{
    Survey survey = {0};
    survey_path(&survey, path, 0);
    buffer_free(&survey.facts);
    arena_free(&survey.arena);
    return survey.bytes;
}
