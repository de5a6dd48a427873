#include "app/cluster/shard.h"

#include "base/text.h"
#include "capture/results_layout.h"
#include "codec/input.h"
#include "load/index.h"

enum { SAMPLED_FILES = 8 };

void shard_close(Shard *shard)
{
    source_close(&shard->source);
    arena_free(&shard->arena);
}

/* ---- Telling captures apart ---- */

typedef struct {
    Arena arena;
    Buffer bytes;
    size_t files;
    bool takes_results;
} Sample;

static bool is_result(const char *name)
{
    return results_recognise_name(name) || strcmp(name, MSPROF_OUTPUT_FOLDER) == 0 ||
           strcmp(name, FRAMEWORK_OUTPUT_FOLDER) == 0 || strcmp(name, "sqlite") == 0 || strcmp(name, "analyze") == 0;
}

/* Every profiler's files start with times, so the starts of the first few will do. */
static void take_sample(Sample *sample, const char *path, int depth)
{
    PathList names;
    Input input;
    Error ignored;
    if (path_list(&sample->arena, path, &names, &ignored)) {
        FOR_EACH (name, &names)
            if (sample->files < SAMPLED_FILES && depth < CAPTURE_MOST_DEPTH &&
                (sample->takes_results || !is_result(*name)))
                take_sample(sample, path_join(&sample->arena, path, *name), depth + 1);
    } else if (input_open(&input, path, &ignored)) {
        buffer_printf(&sample->bytes, "%s %llu", path_name(path), (unsigned long long)input.stored_size);
        sample->bytes.len += input_read(&input, buffer_room(&sample->bytes, 16 * KIB), 16 * KIB);
        sample->files += input.stored_size > 0;
        input_close(&input);
    }
}

uint64_t shard_identity(const Shard *shard, const FoundCapture *capture)
{
    if (shard->source.mirror.listing) /* A URL is the same everywhere. */
        return 0;

    Sample sample = {.takes_results = capture->kind == CAPTURE_RESULTS};
    take_sample(&sample, capture->databases.count ? capture->databases.at[0] : capture->path, 0);
    uint64_t identity = digest_of(buffer_view(&sample.bytes)).words[0];
    buffer_free(&sample.bytes);
    arena_free(&sample.arena);
    return identity;
}

/* ---- Finding ---- */

static NoticeList keep_notices(Arena *arena, const Notices *notices, size_t first)
{
    NoticeList list = {0};
    for (size_t i = first; i < notices->list.count; i++)
        *VEC_ADD(arena, &list) = notices->list.at[i];
    return list;
}

static uint64_t hash_of_names(const FoundCaptures *found)
{
    Buffer names = {0};
    FOR_EACH (capture, found)
        buffer_add(&names, capture->relative_path, strlen(capture->relative_path) + 1);
    uint64_t hash = digest_of(buffer_view(&names)).words[0];
    buffer_free(&names);
    return hash;
}

bool shard_open(Shard *shard, const char *path, const char *name, const ShardWork *work, Notices *notices, Error *err)
{
    const char *place = is_remote(path) ? url_of_child(&shard->arena, path, name ? name : "")
                                        : path_join(&shard->arena, path, name ? name : "");
    if (is_remote(path) && !(place = source_browse(&shard->source, place, notices, err)))
        return false;
    if (!captures_find(&shard->arena, place, &shard->found, err) ||
        (work->choose && !work->choose(work->context, place, &shard->found, err)))
        return false;

    if (name) {
        shard->found.count = 1;
        shard->found.at->relative_path = name;
    }
    shard->part = (Part){.path = path,
                         .found_count = shard->found.count,
                         .found_hash = hash_of_names(&shard->found),
                         .notices = keep_notices(&shard->arena, notices, 0)};
    return true;
}

/* ---- Working ---- */

/* As on one machine, a capture that cannot be used does not stop the others, unless the machine is at fault. */
static bool work_on(Shard *shard, const FoundCapture *capture, const ShardWork *work, PartCapture *done,
                    Notices *notices, Error *err)
{
    Buffer result = {0};
    size_t first_notice = notices->list.count;
    bool ok = work->work(work->context, capture, &result, notices, err);

    done->found = (FoundCapture){capture->kind, arena_copy(&shard->arena, str_of(capture->path)),
                                 .relative_path = capture->relative_path};
    done->notices = keep_notices(&shard->arena, notices, first_notice);
    done->status = ok ? STATUS_DONE : err->status;
    done->reason = arena_copy(&shard->arena, str_of(ok ? "" : err->message));
    done->result = buffer_keep(&result, &shard->arena);

    if (!ok && err->status != STATUS_INTERNAL)
        notice_error(notices, capture->path, "left out: ", err);
    return ok || err->status != STATUS_INTERNAL;
}

bool shard_run(Shard *shard, size_t remainder, size_t divisor, const ShardWork *work, Notices *notices, Error *err)
{
    bool ok = true;
    for (size_t position = remainder; ok && position < shard->found.count; position += divisor) {
        FoundCapture capture = shard->found.at[position];
        PartCapture *done = VEC_ADD(&shard->arena, &shard->part.captures);
        *done = (PartCapture){.position = position, .identity = shard_identity(shard, &capture)};

        Mirror mirror = {&shard->source.listing, .outline = shard->source.mirror.outline};
        if (mirror.outline)
            mirror_want_capture(&mirror, &capture);
        ok = (!mirror.outline || mirror_fetch(&mirror, err)) && work_on(shard, &capture, work, done, notices, err);
        mirror_close(&mirror);
    }
    return ok;
}
