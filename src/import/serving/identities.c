/* Decides which ids stand for the same request, and numbers the requests. */
#include <inttypes.h>

#include "base/text.h"
#include "import/serving/reading.h"

static uint32_t request_named(const Serving *capture, Str id)
{
    StrId known;
    return interner_find(&capture->strings, id, &known) ? map_find_number(&capture->request_of_id, known) : NO_ROW;
}

static uint32_t add_request(Serving *capture, Str id)
{
    StrId text = intern(&capture->strings, id);
    uint32_t number = map_number(&capture->request_of_id, &capture->arena, text);
    if (number == capture->requests.count)
        *VEC_ADD(&capture->arena, &capture->requests) = (ServedRequest){.id = text};
    return number;
}

/* Engines lengthen the client's id with parts after a hyphen. Only a request that arrived can be meant. */
uint32_t serving_find_request(const Serving *capture, Str id)
{
    uint32_t found = request_named(capture, id);
    while (found == NO_ROW && (id = str_before_last(id, '-')).len) {
        found = request_named(capture, id);
        found = found != NO_ROW && capture->requests.at[found].is_listed ? found : NO_ROW;
    }
    return found;
}

/* A worker uses the ids of its scheduler: its parent, or else the only process on its host that has links. */
static const Source *source_of_links(const Serving *capture, const Source *source)
{
    if (source->links.count || !source->events.count ||
        !kinds_have(event_process(capture, source->events.at)->kinds, EVENT_FORWARD))
        return source;

    const Source *found = source;
    size_t candidates = 0;
    FOR_EACH (other, &capture->sources) {
        if (!other->links.count || !str_equal(other->host, source->host))
            continue;
        if (other->pids.count && other->pids.at[0] == source->parent_pid)
            return other;
        found = other;
        candidates++;
    }
    return candidates == 1 ? found : source;
}

static Str outer_id(const Source *source, const Source *links, StrId id)
{
    Str text = interned(&source->strings, id);
    StrId inner, outer = interner_find(&links->strings, text, &inner) ? map_get(&links->links, inner) : STR_EMPTY;
    return outer ? interned(&links->strings, outer) : text;
}

static void add_arrivals(Serving *capture, const Source *source)
{
    FOR_EACH (event, &source->events) {
        for (size_t i = 0; (event->kind == EVENT_ARRIVE || event->kind == EVENT_TOKENIZE) && i < event->member_count;
             i++) {
            uint32_t request = add_request(capture, outer_id(source, source, event_member(capture, event, i)->request));
            capture->requests.at[request].is_listed = true;
        }
    }
}

static void number_members(Serving *capture, Source *source, Arena *scratch)
{
    const Source *links = source_of_links(capture, source);
    uint32_t *numbers = ARENA_ARRAY(scratch, uint32_t, source->strings.texts.count); /* Plus one. */

    FOR_EACH (member, &source->members) {
        uint32_t *number = &numbers[member->request];
        if (!*number) {
            Str id = outer_id(source, links, member->request);
            uint32_t found = serving_find_request(capture, id);
            *number = 1 + (found == NO_ROW ? add_request(capture, id) : found);
        }
        member->request = *number - 1;
    }
}

void identities_join(Serving *capture)
{
    Arena scratch = {0};
    FOR_EACH (source, &capture->sources)
        add_arrivals(capture, source);
    FOR_EACH (source, &capture->sources)
        number_members(capture, source, &scratch);
    arena_free(&scratch);
}

typedef struct {
    uint32_t current; /* The request that the id now stands for, plus one. */
    uint32_t reuses;
    uint32_t hosts[2]; /* Where it was dispatched and where it arrived, plus one. */
    bool has_ended;
} Use;

static uint32_t follow_use(Serving *capture, Use *use, uint32_t first_request, const Event *event)
{
    if (event->kind == EVENT_DISPATCH || event->kind == EVENT_ARRIVE) {
        uint32_t host = event_process(capture, event)->host + 1, *seen = &use->hosts[event->kind == EVENT_ARRIVE];
        if (use->has_ended && *seen == host) {
            const char *id = arena_printf(&capture->arena, "%s#%" PRIu32, serving_request_id(capture, first_request).at,
                                          use->reuses + 2);
            *use = (Use){add_request(capture, str_of(id)) + 1, .reuses = use->reuses + 1};
        }
        *seen = host;
    }
    use->has_ended |= event->kind == EVENT_RESPOND;
    return use->current ? use->current - 1 : first_request;
}

/* A server that is restarted counts its requests from 0 again. */
void identities_separate_reuses(Serving *capture)
{
    Arena scratch = {0};
    Use *uses = ARENA_ARRAY(&scratch, Use, capture->requests.count);
    FOR_EACH (event, &capture->events) {
        Member *members = capture->sources.at[(*event)->source].members.at;
        for (size_t i = (*event)->first_member; i < (*event)->first_member + (*event)->member_count; i++)
            members[i].request = follow_use(capture, &uses[members[i].request], members[i].request, *event);
    }
    arena_free(&scratch);
}
