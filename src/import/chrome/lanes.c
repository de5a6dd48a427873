/* Processes and threads, and the devices and tracks that they become. */
#include "import/chrome/filler.h"

#include <inttypes.h>

StrId filler_keep(Filler *filler, Str text)
{
    return intern_untrusted(&filler->profile->strings, text);
}

StrId filler_word(Filler *filler, const char *text)
{
    return filler_keep(filler, str_of(text));
}

StrId filler_string(Filler *filler, StrId logged)
{
    if (!filler->strings[logged])
        filler->strings[logged] = filler_keep(filler, filler_text(filler, logged)) + 1;
    return filler->strings[logged] - 1;
}

StrId filler_derive(Filler *filler, MemoKind kind, StrId logged, Str (*derive)(Arena *arena, Str text))
{
    uint32_t *known = map_at(&filler->memo, &filler->scratch, key_of_pair(kind, logged));
    if (!*known)
        *known = filler_keep(filler, derive(&filler->scratch, filler_text(filler, logged))) + 1;
    return *known - 1;
}

uint32_t filler_device(Filler *filler, const char *name, const char *vendor, int64_t number)
{
    Profile *profile = filler->profile;
    uint32_t *row = map_at(&filler->tracks, &filler->scratch, UINT64_C(1) << 63 | (uint64_t)number);
    for (size_t i = filler->first_device; !*row && i < filler->known_device_end; i++)
        *row = profile->devices.at[i].number == number || filler->has_one_device ? (uint32_t)i + 1 : 0;

    if (!*row)
        *row = 1 + PROFILE_ADD(profile, devices,
                               (Device){filler->capture, filler_word(filler, name), filler_word(filler, vendor), number,
                                        .cores = NO_VALUE});
    filler->has_accelerator |= strcmp(name, "CPU") != 0;
    return *row - 1;
}

static uint32_t track_by_key(Filler *filler, Track track, uint64_t identity)
{
    uint64_t key = (identity * KEY_SPREAD + key_of_pair(track.device, track.kind)) & INT64_MAX;
    uint32_t *row = map_at(&filler->tracks, &filler->scratch, key);
    if (!*row)
        *row = PROFILE_ADD(filler->profile, tracks, track) + 1;
    return *row - 1;
}

uint32_t filler_track(Filler *filler, uint32_t device, Kind kind, int64_t number, Str name)
{
    Track track = {filler->capture, device, filler_keep(filler, name), kind, number};
    return track_by_key(filler, track, number == NO_VALUE ? (uint64_t)INT64_MIN + track.name : (uint64_t)number);
}

/* Ascend's tools show each layer of one thread as a process of its own. Elsewhere a process has its own threads. */
uint32_t filler_thread(Filler *filler, const Lane *lane)
{
    const Process *process = process_of(filler, lane);
    if (process->dialect == &ascend_dialect && lane->number != NO_VALUE)
        return filler_track(filler, NO_ROW, KIND_THREAD, lane->number,
                            str_of(arena_printf(&filler->scratch, "Thread %" PRId64, lane->number)));

    Track track = {filler->capture, NO_ROW, filler_keep(filler, lane->name), KIND_THREAD, lane->number};
    return track_by_key(filler, track, (UINT64_C(1) << 62) + (uint64_t)(lane - filler->lanes.at));
}

/* Old releases of PyTorch write a stream's number as "stream 7". */
static int64_t number_in(Str text)
{
    int64_t number = NO_VALUE;
    str_cut_prefix(&text, "stream ");
    str_to_i64(text, &number);
    return number;
}

static uint32_t lane_of(Filler *filler, Map *processes, Map *lanes, const TraceSite *site)
{
    Str process_id = filler_text(filler, site->process), thread_id = filler_text(filler, site->thread);
    uint32_t process = map_number(processes, &filler->scratch, key_of_pair(site->file, site->process));
    if (process == filler->processes.count)
        *VEC_ADD(&filler->scratch, &filler->processes) =
            (Process){process_id, str_of(""), number_in(process_id), .file = site->file};

    uint32_t lane = map_number(lanes, &filler->scratch, key_of_pair(process, site->thread));
    if (lane == filler->lanes.count) {
        int64_t number = number_in(thread_id);
        Str name = number == NO_VALUE ? thread_id : str_of(arena_printf(&filler->scratch, "Thread %" PRId64, number));
        *VEC_ADD(&filler->scratch, &filler->lanes) = (Lane){process, name, number, .track = NO_ROW};
    }
    return lane;
}

static void apply_metadata(Filler *filler, const TraceEvent *event)
{
    Lane *lane = &filler->lanes.at[filler->meanings[event->site].lane];
    Process *process = &filler->processes.at[lane->process];
    Str what = filler_text(filler, filler_site(filler, event)->name);
    Str name = str_trim(argument_text(filler, event, ARG_NAME));

    if (str_is(what, "thread_name") && name.len)
        lane->name = name;
    else if (str_is(what, "process_name") && name.len)
        process->name = name;
    else if (str_is(what, "process_labels"))
        process->label = argument_text(filler, event, ARG_LABELS);
}

static void choose_dialects(Filler *filler)
{
    bool is_ascend = false;
    FOR_EACH (process, &filler->processes)
        is_ascend |= ascend_owns(process);

    filler->dialect = is_ascend ? &ascend_dialect : &kineto_dialect;
    FOR_EACH (process, &filler->processes) {
        bool is_xla = str_find(process->name, "/device:") || str_find(process->name, "/host:");
        process->dialect = is_xla ? &xla_dialect : is_ascend ? &ascend_dialect : &kineto_dialect;
        filler->dialect = is_xla ? &xla_dialect : filler->dialect;
    }
}

static void explain_site(Filler *filler, const TraceEvent *first)
{
    const TraceSite *site = filler_site(filler, first);
    Meaning *meaning = &filler->meanings[first->site];
    Lane *lane = &filler->lanes.at[meaning->lane];
    if (!site->phase || !strchr("XBbiIC", site->phase))
        return;

    meaning->role = ROLE_PLAIN;
    meaning->name = filler_string(filler, site->name);
    meaning->category = filler_string(filler, site->category);
    process_of(filler, lane)->dialect->explain(filler, lane, first, meaning);
    if (meaning->track == NO_ROW)
        return;

    if (site->phase == 'b') { /* They need not nest, as the slices of a thread do. */
        meaning->role = ROLE_PLAIN;
        meaning->track = filler_track(filler, meaning->device, KIND_SUMMARY, NO_VALUE,
                                      filler_text(filler, site->category ? site->category : site->name));
    } else if (lane->track == NO_ROW || filler->profile->tracks.at[lane->track].kind == KIND_SUMMARY) {
        lane->track = meaning->track;
    }
}

void explain_sites(Filler *filler)
{
    const TraceLog *log = filler->log;
    Map processes = {0}, lanes = {0};
    filler->meanings = ARENA_ARRAY(&filler->scratch, Meaning, log->sites.count);
    for (size_t i = 0; i < log->sites.count; i++)
        filler->meanings[i] = (Meaning){
            .lane = lane_of(filler, &processes, &lanes, &log->sites.at[i]), .track = NO_ROW, .device = NO_ROW};

    /* Sites are numbered as they are met. */
    const TraceEvent **firsts = ARENA_ARRAY(&filler->scratch, const TraceEvent *, log->sites.count);
    size_t met = 0;
    FOR_EACH (event, &log->events) {
        if (event->site == met)
            firsts[met++] = event;
        if (log->sites.at[event->site].phase == 'M')
            apply_metadata(filler, event);
    }

    choose_dialects(filler);
    for (size_t i = 0; i < met; i++)
        explain_site(filler, firsts[i]);
}
