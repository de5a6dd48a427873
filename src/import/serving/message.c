/* From a row and its message to an event. */
#include <inttypes.h>

#include "base/number.h"
#include "base/text.h"
#include "codec/json_write.h"
#include "import/serving/reading.h"

void message_reader_init(MessageReader *reader, Source *source)
{
    *reader = (MessageReader){.source = source};

    /* The empty attributes come first, as do the shares of a bare id and of an object with only an id. */
    Attributes none = {.json = str_of(""), .batch_type = str_of(""), .dp_rank = str_of("")};
    for (Gauge gauge = 0; gauge < GAUGE_COUNT; gauge++)
        none.gauges[gauge] = NAN;
    *VEC_ADD(&source->arena, &source->attributes) = none;
    for (int i = 0; i < 2; i++)
        *VEC_ADD(&source->arena, &source->shares) = (Share){str_of(""), -1, -1, -1, -1, -1};
}

void message_reader_finish(MessageReader *reader, Notices *notices)
{
    if (reader->broken_count)
        notice(notices, NOTICE_DAMAGE, reader->source->path,
               "%zu of its messages cannot be read whole, the first at time %" PRId64 "; their events are kept",
               reader->broken_count, reader->first_broken_ns);

    Buffer *buffers[] = {&reader->text, &reader->repaired, &reader->members, &reader->share};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_free(buffers[i]);
    arena_free(&reader->scratch);
    arena_free(&reader->attribute_texts.arena);
    arena_free(&reader->share_texts.arena);
}

/* Gives `next` to a new text, which is not empty. */
static uint32_t number_of(Recent *recent, const Buffer *text, size_t next)
{
    enum { MOST_REMEMBERED = 8192 };
    if (recent->texts.texts.count % MOST_REMEMBERED == 0) {
        arena_free(&recent->arena);
        interner_init(&recent->texts, &recent->arena);
        recent->before = (uint32_t)next - 1;
    }
    return recent->before + intern(&recent->texts, buffer_view(text));
}

static Str keep(Source *source, Str text)
{
    return arena_str(&source->arena, text);
}

static StrId intern_id(Source *source, const Json *id)
{
    uint64_t number;
    Str text = json_text(id);
    return str_to_u64(text, &number) ? intern_number(&source->strings, number) : intern(&source->strings, text);
}

static int32_t count_of(const Json *value)
{
    int64_t count = json_integer(value, -1);
    return count >= 0 && count <= INT32_MAX ? (int32_t)count : -1;
}

static Share read_share(Source *source, const Json *member, Str json)
{
    Share share = {keep(source, json), -1, -1, -1, -1, -1};
    for (const Json *field = member->first; field; field = field->next) {
        if (str_is(field->key, "iter") || str_is(field->key, "iter_size"))
            share.iteration = count_of(field);
        else if (str_is(field->key, "type"))
            share.type = count_of(field);
        else if (str_starts_with(field->key, "num_scheduled_tokens"))
            share.tokens = count_of(field);
        else if (str_is(field->key, "num_spec_output_tokens"))
            share.drafted = count_of(field);
    }
    return share;
}

static void add_member(MessageReader *reader, const Json *member)
{
    Source *source = reader->source;
    const Json *id = member->kind == JSON_OBJECT ? NULL : member;
    reader->share.len = 0;
    for (const Json *field = id ? NULL : member->first; field; field = field->next) {
        if (str_is(field->key, "rid"))
            id = field;
        else
            json_value(json_any_key(&reader->share, field->key), field);
    }
    if (!json_text(id).len)
        return;

    uint32_t share = id == member        ? SHARE_BARE
                     : reader->share.len ? number_of(&reader->share_texts, &reader->share, source->shares.count)
                                         : SHARE_BARE + 1;
    if (share == source->shares.count)
        *VEC_ADD(&source->arena, &source->shares) = read_share(source, member, buffer_view(&reader->share));
    *VEC_ADD(&source->arena, &source->members) = (Member){intern_id(source, id), share};
}

static void add_members(MessageReader *reader, const Json *ids, Event *event)
{
    event->first_member = (uint32_t)reader->source->members.count;
    event->has_list = json_is(ids, JSON_ARRAY);
    if (event->has_list)
        for (const Json *member = ids->first; member; member = member->next)
            add_member(reader, member);
    else if (ids)
        add_member(reader, ids);
    event->member_count = (uint32_t)reader->source->members.count - event->first_member;
}

static Attributes read_attributes(Source *source, const Json *root, Str json)
{
    Attributes attributes = source->attributes.at[0];
    attributes.json = keep(source, json);
    for (const Json *field = json_first(root); field; field = field->next) {
        Gauge gauge = gauge_of_key(field->key);
        bool is_label = str_is(field->key, "scope#QueueName");
        attributes.has_queue_label |= is_label;

        if (gauge < GAUGE_COUNT)
            attributes.gauges[gauge] = json_real(field, NAN);
        else if (is_label || str_is(field->key, "status") || str_is(field->key, "scope#queue"))
            attributes.queue = queue_of_name(json_text(field));
        else if (str_is(field->key, "batch_type"))
            attributes.batch_type = keep(source, json_text(field));
        else if (str_is(field->key, "dp_rank"))
            attributes.dp_rank = keep(source, json_text(field));
    }
    source->has_batch_codes |= !isnan(attributes.gauges[GAUGE_BATCH_TYPE]);
    return attributes;
}

/* The members of a message that are not attributes. */
typedef struct {
    Str name, domain;
    const Json *ids, *from, *to;
    const char *entered_state;
} Heading;

/* msServiceProfiler shows these counts as the text that Python's JSON writer gives. */
static void add_counts_as_text(MessageReader *reader, const Json *counts)
{
    Buffer *text = &reader->share;
    text->len = 0;
    buffer_char(text, '{');
    for (const Json *count = counts->first; count; count = count->next)
        buffer_printf(json_any_key(text, count->key), " %" PRId64 "%s", json_integer(count, 0),
                      count->next ? ", " : "");
    buffer_char(text, '}');
    json_string(json_key(&reader->members, ACCEPTED_KEY), buffer_view(text));
}

static void add_attribute(MessageReader *reader, const Json *field, Heading *heading)
{
    const char *state = state_of_key(field->key);
    if (state && json_real(field, 0) > 0)
        heading->entered_state = state;
    heading->from = str_is(field->key, "from") ? field : heading->from;
    heading->to = str_is(field->key, "to") ? field : heading->to;

    if (state)
        buffer_printf(&reader->members, "\"%s+\":", state);
    json_value(state ? &reader->members : json_any_key(&reader->members, field->key), field);
}

/* Leaves the attributes' text in the reader. A batch's size is counted from its members, so its own is dropped. */
static Heading read_heading(MessageReader *reader, const EventRow *row, const Json *root)
{
    Heading heading = {row->name, .domain = row->domain};
    reader->members.len = 0;
    for (const Json *field = json_first(root); field; field = field->next) {
        if (str_is(field->key, "rid"))
            heading.ids = field;
        else if (str_is(field->key, "name"))
            heading.name = row->name.len ? row->name : json_text(field);
        else if (str_is(field->key, "domain"))
            heading.domain = row->domain.len ? row->domain : json_text(field);
        else if (str_is(field->key, ACCEPTED_KEY) && field->kind == JSON_OBJECT)
            add_counts_as_text(reader, field);
        else if (!str_is(field->key, "type") && !str_is(field->key, "batch_size"))
            add_attribute(reader, field, &heading);
    }
    return heading;
}

/* A simulator records the times and the process that it pretends to have, in microseconds. */
static void take_simulated_place(EventRow *row, const Json *root)
{
    str_to_scaled(json_text(json_get(root, "logical_start_time=")), 3, &row->start_ns);
    str_to_scaled(json_text(json_get(root, "logical_end_time=")), 3, &row->end_ns);
    row->pid = json_integer(json_get(root, "logical_pid="), row->pid);
}

static void add_event(MessageReader *reader, EventRow row, const Json *root, const Heading *heading)
{
    Source *source = reader->source;
    if (source->is_simulated)
        take_simulated_place(&row, root);

    uint32_t process = map_number(&reader->pids, &source->arena, (uint32_t)row.pid);
    if (process == source->pids.count)
        *VEC_ADD(&source->arena, &source->pids) = (uint32_t)row.pid;

    bool is_state = heading->entered_state && str_is(heading->name, "ReqState");
    Event event = {
        .start_ns = believable_time(row.start_ns),
        .end_ns = believable_time(MAX(row.start_ns, row.end_ns)),
        .name = intern_untrusted(&source->strings, is_state ? str_of(heading->entered_state) : heading->name),
        .domain = is_state ? DOMAIN_STATE : intern_untrusted(&source->strings, heading->domain),
        .attributes =
            reader->members.len ? number_of(&reader->attribute_texts, &reader->members, source->attributes.count) : 0,
        .thread = (uint32_t)row.thread,
        .step = NO_ROW,
        .process = (uint16_t)process,
    };
    if (event.attributes == source->attributes.count) {
        Attributes attributes = read_attributes(source, root, buffer_view(&reader->members));
        *VEC_ADD(&source->arena, &source->attributes) = attributes;
    }

    add_members(reader, heading->ids, &event);
    *VEC_ADD(&source->arena, &source->events) = event;
}

void message_add(MessageReader *reader, const EventRow *row)
{
    Source *source = reader->source;
    const Json *root;
    if (!message_parse(reader, row->message, &root) && !reader->broken_count++)
        reader->first_broken_ns = row->start_ns;

    Heading heading = read_heading(reader, row, root);
    if (json_text(heading.from).len && json_text(heading.to).len && !heading.ids) {
        StrId outer = intern_id(source, heading.from), inner = intern_id(source, heading.to);
        *map_at(&source->links, &source->arena, inner) = outer;
    } else {
        add_event(reader, *row, root, &heading);
    }
    arena_reset(&reader->scratch);
}
