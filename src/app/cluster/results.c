#include "app/cluster/results.h"

#include "analysis/op_names.h"
#include "app/cluster/packer.h"
#include "app/remote/mirror_paths.h"
#include "base/text.h"
#include "load/index.h"

uint64_t results_layout(void)
{
    const uint64_t sizes[] = {sizeof(DeviceSummary), sizeof(Period), sizeof(StallTotal), sizeof(Series),
                              sizeof(Meeting),       sizeof(Tally),  sizeof(Service),    sizeof(Objective),
                              sizeof(Selection),     KIND_COUNT,     CATEGORY_COUNT,     CAPTURE_KIND_COUNT};
    return digest_of((Str){(const char *)sizes, sizeof sizes}).words[0];
}

/* ---- A summary ---- */

static void pack_strings(Packer *packer, Interner *strings)
{
    VEC(Str) texts = {strings->texts.at, strings->texts.count, 0};
    PACK_COUNT(packer, &texts);
    for (size_t i = 0; i < texts.count; i++) {
        Buffer changed = {0};
        Str text = packer->out ? mirror_show_urls(&changed, texts.at[i]) : str_of("");
        pack_bytes(packer, &text);
        packer->has_failed |= !packer->out && intern_untrusted(strings, text) != i;
        buffer_free(&changed);
    }
}

static void pack_summary(Packer *packer, Summary *one)
{
    pack_strings(packer, &one->strings);
    PACK(packer, &one->objective);
    PACK(packer, &one->selection);
    PACK(packer, &one->origin_ns);
    PACK(packer, &one->capture_count);
    PACK(packer, &one->devices_seen);
    PACK(packer, &one->has_service);
    PACK(packer, &one->service);
    PACK_ROWS(packer, &one->devices);
    PACK_ROWS(packer, &one->periods);
    PACK_ROWS(packer, &one->stalls);
    PACK_ROWS(packer, &one->series);
    PACK_ROWS(packer, &one->meetings);
    PACK_ROWS(packer, &one->ops.groups);
}

void summary_pack(Buffer *out, Summary *one)
{
    pack_summary(&(Packer){.out = out}, one);
}

static bool are_texts(const Summary *one, const StrId *ids, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (ids[i] >= one->strings.texts.count)
            return false;
    return true;
}

#define ARE_TEXTS(one, ...) are_texts(one, (StrId[]){__VA_ARGS__}, COUNT_OF(((StrId[]){__VA_ARGS__})))

static bool is_flag(const bool *flag)
{
    return *(const uint8_t *)flag <= 1;
}

static bool is_time(int64_t time_ps)
{
    return time_ps >= -PROFILE_REACH_NS * 1000 && time_ps <= PROFILE_REACH_NS * 1000;
}

static bool is_span(Interval span)
{
    return is_time(span.start) && is_time(span.end);
}

static bool has_sound_values(const Summary *one)
{
    bool ok = is_flag(&one->has_service) && is_flag(&one->service.has_cache) && is_flag(&one->objective.is_set) &&
              is_span(one->service.longest_wait);
    FOR_EACH (row, &one->devices)
        ok &= is_flag(&row->partial) && is_flag(&row->has_host) && (!row->op_count || is_span(row->span)) &&
              (row->peak_memory_time_ps == NO_VALUE || is_time(row->peak_memory_time_ps));
    FOR_EACH (row, &one->periods)
        ok &= is_time(row->start_ps) && is_time(row->end_ps);
    FOR_EACH (row, &one->stalls)
        ok &= is_span(row->longest);
    FOR_EACH (row, &one->series)
        ok &= is_span(row->longest);
    FOR_EACH (row, &one->meetings)
        ok &= is_flag(&row->is_symmetric) && is_time(row->latest_end_ps) &&
              (row->next_latest_end_ps == NO_VALUE || is_time(row->next_latest_end_ps));
    return ok;
}

static bool is_sound(const Summary *one)
{
    size_t devices = one->devices.count;
    bool ok = one->selection.steps.count <= MOST_NUMBER_RANGES && one->selection.ranks.count <= MOST_NUMBER_RANGES;
    FOR_EACH (row, &one->devices)
        ok &= ARE_TEXTS(one, row->name, row->vendor, row->host, row->path, row->format, row->settings) &&
              (size_t)row->first_period + row->period_count <= one->periods.count &&
              (size_t)row->first_stall + row->stall_count <= one->stalls.count;
    FOR_EACH (row, &one->stalls)
        ok &= row->cause >= KIND_HOST_CODE && row->cause < KIND_COUNT && ARE_TEXTS(one, row->subject, row->detail);
    FOR_EACH (row, &one->series)
        ok &= ARE_TEXTS(one, row->name, row->scope, row->stable_name, row->source, row->unit) &&
              row->device < devices && row->side < SIDE_COUNT &&
              row->category < (row->side == SIDE_DEVICE ? (uint32_t)CATEGORY_COUNT : KIND_COUNT);
    FOR_EACH (row, &one->meetings)
        ok &= row->last_in < devices && row->last_out < devices;
    FOR_EACH (row, &one->ops.groups)
        ok &= row->key >> 32 < KIND_COUNT && ARE_TEXTS(one, (StrId)row->key);
    return ok;
}

bool summary_unpack(Summary *one, Str bytes)
{
    Packer packer = {.rest = bytes, .arena = &one->arena};
    pack_summary(&packer, one);
    return !packer.has_failed && is_sound(one) && has_sound_values(one);
}

/* ---- The files of an export ---- */

static void pack_files(Packer *packer, const char **capture_path, const char **destination, Outputs *outputs)
{
    pack_text(packer, capture_path);
    pack_text(packer, destination);
    PACK_COUNT(packer, &outputs->files);
    FOR_EACH (file, &outputs->files) {
        *file = *file ? *file : ARENA_NEW(packer->arena, Output);
        pack_text(packer, &(*file)->path);
        PACK(packer, &(*file)->size);
    }
}

void export_pack(void *out, const char *capture_path, const char *destination, const Outputs *outputs)
{
    pack_files(&(Packer){.out = out}, &capture_path, &destination, &(Outputs){.files = outputs->files});
}

bool export_unpack(Str bytes, ExportListener *listen, void *context)
{
    const char *capture_path = NULL, *destination = NULL;
    Outputs outputs = {0};
    Packer packer = {.rest = bytes, .arena = &outputs.arena};
    pack_files(&packer, &capture_path, &destination, &outputs);
    FOR_EACH (file, &outputs.files)
        packer.has_failed |= !str_starts_with(str_of((*file)->path), path_join(packer.arena, destination, "")) ||
                             strlen((*file)->path) <= strlen(destination);

    if (!packer.has_failed)
        listen(context, capture_path, destination, &outputs);
    arena_free(&outputs.arena);
    return !packer.has_failed;
}
