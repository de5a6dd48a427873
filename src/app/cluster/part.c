#include "app/cluster/part.h"

#include <inttypes.h>

#include "app/cluster/packer.h"
#include "app/cluster/results.h"
#include "base/text.h"
#include "codec/input.h"
#include "load/index.h"

#define MAGIC "anyprof part "
#define LARGEST_PART (4096 * MIB)

static void pack_notices(Packer *packer, NoticeList *notices)
{
    PACK_COUNT(packer, notices);
    FOR_EACH (item, notices) {
        PACK(packer, &item->kind);
        pack_text(packer, &item->path);
        pack_text(packer, &item->message);
        packer->has_failed |= item->kind > NOTICE_DAMAGE;
    }
}

static void pack_capture(Packer *packer, PartCapture *capture)
{
    PACK(packer, &capture->found.kind);
    pack_text(packer, &capture->found.path);
    pack_text(packer, &capture->found.relative_path);
    PACK(packer, &capture->position);
    PACK(packer, &capture->identity);
    pack_notices(packer, &capture->notices);
    PACK(packer, &capture->status);
    pack_text(packer, &capture->reason);
    pack_bytes(packer, &capture->result);
    packer->has_failed |= capture->status > STATUS_INVALID || capture->status == STATUS_INTERNAL;
}

static void pack_part(Packer *packer, Part *part)
{
    pack_text(packer, &part->command);
    pack_text(packer, &part->options);
    pack_text(packer, &part->path);
    PACK(packer, &part->shard_count);
    PACK(packer, &part->found_count);
    PACK(packer, &part->found_hash);
    pack_notices(packer, &part->notices);
    PACK_COUNT(packer, &part->captures);
    FOR_EACH (capture, &part->captures) {
        pack_capture(packer, capture);
        packer->has_failed |= capture->position >= part->found_count;
    }
    packer->has_failed |= part->found_count > UINT32_MAX >> 8;
}

bool part_write(Part *part, const char *path, Error *err)
{
    Buffer out = {0};
    Packer packer = {.out = &out};
    uint64_t layout = results_layout();
    buffer_printf(&out, MAGIC "%d\n", PART_VERSION);
    PACK(&packer, &layout);
    pack_part(&packer, part);
    Digest checksum = digest_of(buffer_view(&out));
    PACK(&packer, &checksum);

    bool ok = output_save(path, buffer_view(&out), err);
    buffer_free(&out);
    return ok;
}

bool part_refuse_damaged(const char *path, Error *err)
{
    return error_set(err, STATUS_INVALID, "%s: this part is cut short or damaged; make it again, or leave it out",
                     path);
}

static bool read_version(const char *path, uint64_t *version, Error *err)
{
    char bytes[32];
    Str head;
    if (!input_read_head(path, bytes, sizeof bytes, &head, err))
        return false;

    return (str_cut_prefix(&head, MAGIC) && str_to_u64(str_trim(str_split(&head, '\n')), version)) ||
           error_set(err, STATUS_INVALID, "%s: not a part that `--shard` wrote", path);
}

#define WHAT_TO_DO "; merge it with the anyprof that wrote it, or make it again"

bool part_read(Part *part, Arena *arena, const char *path, Error *err)
{
    uint64_t version = 0, layout;
    Str bytes;
    if (!read_version(path, &version, err))
        return false;
    if (version != PART_VERSION)
        return error_set(err, STATUS_INVALID,
                         "%s: a part in format %" PRIu64 ", and this anyprof reads format %d" WHAT_TO_DO, path, version,
                         PART_VERSION);
    if (!input_read_all(arena, path, LARGEST_PART, &bytes, err))
        return false;

    Str body = {bytes.at, bytes.len - MIN(bytes.len, sizeof(Digest))};
    Digest checksum = digest_of(body);
    if (!str_equal(str_skip(bytes, body.len), (Str){(const char *)&checksum, sizeof checksum}))
        return part_refuse_damaged(path, err);

    str_split(&body, '\n');
    Packer packer = {.rest = body, .arena = arena};
    PACK(&packer, &layout);
    if (layout != results_layout())
        return error_set(err, STATUS_INVALID, "%s: a part from another version of anyprof" WHAT_TO_DO, path);

    *part = (Part){0};
    pack_part(&packer, part);
    return !packer.has_failed || part_refuse_damaged(path, err);
}
