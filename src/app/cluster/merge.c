#include "app/cluster/merge.h"

#include <inttypes.h>

#include "base/buffer.h"
#include "base/sort.h"
#include "base/text.h"
#include "load/load.h"

enum { MOST_SHARDS_NAMED = 20 };

static void replay(const NoticeList *list, Notices *notices)
{
    FOR_EACH (item, list)
        notice(notices, item->kind, item->path, "%s", item->message);
}

static bool add_file(Merger *merger, const char *path, Notices *notices, Error *err)
{
    Part part;
    if (!part_read(&part, &merger->arena, path, err))
        return false;

    const Part *first = merger->parts.count ? merger->parts.at : &part;
    if (strcmp(part.command, first->command) != 0 || strcmp(part.options, first->options) != 0)
        return error_set(err, STATUS_INVALID, "%s: is a part of `%s%s`, and those before it are of `%s%s`", path,
                         part.command, part.options, first->command, first->options);

    replay(&part.notices, notices);
    *VEC_ADD(&merger->arena, &merger->parts) = part;
    FOR_EACH (capture, &part.captures)
        *VEC_ADD(&merger->arena, &merger->captures) = (MergedCapture){capture, path};
    return true;
}

static bool add_folder(Merger *merger, const char *folder, Notices *notices, Error *err)
{
    PathList names;
    if (!path_list(&merger->arena, folder, &names, err))
        return false;

    VEC_KEEP_IF(&names, name,
                str_ends_with(str_of(*name), PART_SUFFIX) || str_ends_with(str_of(*name), PART_SUFFIX ".gz"));
    FOR_EACH (name, &names)
        if (!add_file(merger, path_join(&merger->arena, folder, *name), notices, err))
            return false;
    return names.count || error_set(err, STATUS_PATH, "%s: holds no *" PART_SUFFIX, folder);
}

/* ---- Whether any is missing ---- */

static bool saw_the_same(const Part *a, const Part *b)
{
    return a->shard_count && b->shard_count && a->found_hash == b->found_hash && a->found_count == b->found_count;
}

/* Hosts with disks of their own each saw other captures, and each such group of parts has to be whole. */
static void check_group(Merger *merger, const Part *first, Notices *notices)
{
    bool *is_held = ARENA_ARRAY(&merger->arena, bool, first->found_count);
    FOR_EACH (part, &merger->parts) {
        if (part < first && saw_the_same(part, first))
            return;
        for (size_t i = 0; saw_the_same(part, first) && i < part->captures.count; i++)
            is_held[part->captures.at[i].position] = true;
    }

    Buffer shards = {0};
    size_t missing = 0;
    for (uint64_t position = 0; position < first->found_count; position++)
        if (!is_held[position] && missing++ < MOST_SHARDS_NAMED && position < first->shard_count)
            buffer_printf(&shards, "%s%" PRIu64 "/%" PRIu64, shards.len ? ", " : ": the parts lack ", position,
                          first->shard_count);
    if (missing)
        notice(notices, NOTICE_DAMAGE, first->path, "%zu of its %" PRIu64 " captures are in no part%.*s%s", missing,
               first->found_count, STR_ARGS(buffer_view(&shards)), missing > MOST_SHARDS_NAMED ? " ..." : "");
    buffer_free(&shards);
}

/* ---- Order ---- */

static int compare_captures(const void *left, const void *right)
{
    const PartCapture *a = ((const MergedCapture *)left)->capture, *b = ((const MergedCapture *)right)->capture;
    int order = captures_compare(&a->found, &b->found);
    order = order ? order : (a->identity > b->identity) - (a->identity < b->identity);
    return order ? order : (int)a->status - (int)b->status;
}

static void keep_each_once(Merger *merger, Notices *notices)
{
    VEC_ORDER(&merger->captures, compare_captures);

    size_t kept = 0;
    FOR_EACH (item, &merger->captures) {
        const PartCapture *capture = item->capture, *before = kept ? merger->captures.at[kept - 1].capture : NULL;
        bool has_same_name = before && captures_compare(&before->found, &capture->found) == 0;
        if (has_same_name && before->identity != capture->identity && !strcmp(before->found.path, capture->found.path))
            notice(notices, NOTICE_WARNING, capture->found.path,
                   "the parts hold different captures of this name, and each counts");
        if (!has_same_name || before->identity != capture->identity)
            merger->captures.at[kept++] = *item;
    }
    merger->captures.count = kept;
}

bool merger_open(Merger *merger, const PathList *paths, Notices *notices, Error *err)
{
    *merger = (Merger){0};
    FOR_EACH (path, paths)
        if (!(path_is_folder(*path) ? add_folder : add_file)(merger, *path, notices, err))
            return false;

    FOR_EACH (part, &merger->parts)
        if (part->shard_count)
            check_group(merger, part, notices);
    keep_each_once(merger, notices);
    return merger->captures.count || error_set(err, STATUS_INVALID, "these parts hold no capture");
}

/* ---- Results ---- */

typedef struct {
    const Merger *merger;
    FoundCaptures found;
    ResultTaker *take;
    void *context;
} Replaying;

static bool replay_capture(void *context, const FoundCapture *found, Notices *notices, Error *err)
{
    const Replaying *replaying = context;
    const MergedCapture *item = &replaying->merger->captures.at[found - replaying->found.at];
    replay(&item->capture->notices, notices);
    if (item->capture->status)
        return error_set(err, item->capture->status, "%s", item->capture->reason);
    return replaying->take(replaying->context, item->capture->result) || part_refuse_damaged(item->file, err);
}

bool merger_run(const Merger *merger, ResultTaker *take, void *context, Notices *notices, Error *err)
{
    Arena scratch = {0};
    Replaying replaying = {merger, .take = take, .context = context};
    FOR_EACH (item, &merger->captures)
        *VEC_ADD(&scratch, &replaying.found) = item->capture->found;

    bool ok = for_each_found(merger->parts.at->path, &replaying.found, replay_capture, &replaying, notices, err);
    arena_free(&scratch);
    return ok;
}
