/* Gives the sources' hosts, processes and names numbers that all of them share. */
#include "base/text.h"
#include "import/serving/reading.h"

/* Above any pid that Linux gives. */
enum { PID_STRIDE = 10000000 };

typedef struct {
    Serving *capture;
    Arena arena;
    Map hosts, processes;
    Map kinds; /* By name, plus one. */
} Joiner;

/* An operator file's name need not hold the host's. Then it belongs to the first process with its pid. */
static Str host_of(const Joiner *joiner, const Source *source)
{
    const Serving *capture = joiner->capture;
    Str found = source->host;
    for (size_t i = capture->processes.count; source->layout == LAYOUT_OPERATORS && i-- > 0;) {
        const Process *process = &capture->processes.at[i];
        if (str_equal(process_host(capture, process), source->host))
            return source->host;
        found = process->pid == source->pids.at[0] ? process_host(capture, process) : found;
    }
    return found;
}

static uint16_t process_for(Joiner *joiner, const Source *source, int64_t pid)
{
    Serving *capture = joiner->capture;
    StrId name = intern(&capture->strings, host_of(joiner, source));
    uint32_t host = map_number(&joiner->hosts, &joiner->arena, name);
    if (host == capture->hosts.count)
        *VEC_ADD(&capture->arena, &capture->hosts) = (Host){name, 0};

    uint32_t process = map_number(&joiner->processes, &joiner->arena, key_of_pair(host, (uint32_t)pid));
    if (process == capture->processes.count)
        *VEC_ADD(&capture->arena, &capture->processes) = (Process){pid, pid, host, .source = source};
    return (uint16_t)process;
}

static StrId shared_name(Serving *capture, const Source *source, StrId *known, StrId id)
{
    if (!known[id])
        known[id] = intern(&capture->strings, interned(&source->strings, id));
    return known[id];
}

static EventKind kind_of(Joiner *joiner, const Event *event)
{
    uint32_t *kind = map_at(&joiner->kinds, &joiner->arena, event->name);
    if (!*kind)
        *kind = 1 + kind_of_name(serving_text(joiner->capture, event->name));
    return event->domain == DOMAIN_STATE ? EVENT_STATE : (EventKind)(*kind - 1);
}

static void join_source(Joiner *joiner, Source *source)
{
    Serving *capture = joiner->capture;
    StrId *names = ARENA_ARRAY(&joiner->arena, StrId, source->strings.texts.count);
    uint16_t *processes = ARENA_ARRAY(&joiner->arena, uint16_t, source->pids.count + 1);
    for (size_t i = 0; i < source->pids.count; i++)
        processes[i] = process_for(joiner, source, source->pids.at[i]);
    source->process = processes[0];

    FOR_EACH (event, &source->events) {
        event->name = shared_name(capture, source, names, event->name);
        event->domain = shared_name(capture, source, names, event->domain);
        event->source = (uint16_t)(source - capture->sources.at);
        event->process = processes[event->process];
        event->kind = (uint8_t)kind_of(joiner, event);
        capture->processes.at[event->process].kinds |= UINT64_C(1) << event->kind;
        capture->kinds |= UINT64_C(1) << event->kind;
    }
    FOR_EACH (op, &source->operators)
        op->name = shared_name(capture, source, names, op->name);
}

/* Containers give many hosts the same pids. All of such a host's move together. */
static void separate_pids(Joiner *joiner)
{
    Serving *capture = joiner->capture;
    bool *collides = ARENA_ARRAY(&joiner->arena, bool, capture->hosts.count);
    Map owners = {0};
    FOR_EACH (process, &capture->processes)
        collides[process->host] |= (*map_at(&owners, &joiner->arena, (uint64_t)process->pid))++ > 0;
    FOR_EACH (process, &capture->processes)
        process->unique_pid += collides[process->host] ? (int64_t)(process->host + 1) * PID_STRIDE : 0;
}

bool processes_join(Serving *capture, const char *path, Error *err)
{
    size_t count = 0;
    FOR_EACH (source, &capture->sources)
        count += MAX(source->pids.count, 1);
    if (count > UINT16_MAX)
        return error_set(err, STATUS_INVALID, "%s: has more than 65535 processes", path);

    Joiner joiner = {.capture = capture};
    for (int operators = 0; operators < 2; operators++)
        FOR_EACH (source, &capture->sources)
            if ((source->layout == LAYOUT_OPERATORS) == operators)
                join_source(&joiner, source);

    separate_pids(&joiner);
    arena_free(&joiner.arena);
    return true;
}
