/* reading.h: the passes of `serving_read`. */
#pragma once
#include "import/serving/serving.h"

/* ---- vocabulary.c ---- */

#define ACCEPTED_KEY "spec_decode_accepted_by_req"

/* Starts an interner in which each Domain is its own id. */
void vocabulary_init(Interner *strings, Arena *arena);
EventKind kind_of_name(Str name);

/* GAUGE_COUNT for any other key. */
Gauge gauge_of_key(Str key);
Queue queue_of_name(Str name);

/* The state that a key such as "2+" counts, or NULL. */
const char *state_of_key(Str key);

/* ---- message.c ---- */

/* Numbers texts, giving a repeat the number it had. Repeats come close together, so old texts are forgotten. */
typedef struct {
    Arena arena;
    Interner texts;
    uint32_t before; /* The number before its first text's. */
} Recent;

typedef struct {
    Source *source;
    Arena scratch;
    Recent attribute_texts, share_texts;
    Map pids;
    Buffer text, repaired, members, share;
    size_t broken_count;
    int64_t first_broken_ns;
} MessageReader;

typedef struct {
    int64_t start_ns, end_ns, pid, thread;
    Str name, domain; /* Where the layout has columns for them. */
    Str message;
} EventRow;

void message_reader_init(MessageReader *reader, Source *source);
void message_reader_finish(MessageReader *reader, Notices *notices);

/* Adds an event to the source, or a link between two ids. */
void message_add(MessageReader *reader, const EventRow *row);

/* Parses a message as leniently as its writers need. On failure `root` holds what could be read. */
bool message_parse(MessageReader *reader, Str message, const Json **root);

/* ---- One file each ---- */

/* Fails only when the machine is at fault. Damage goes to the notices. */
bool source_read(Source *source, Notices *notices, Error *err);
void marks_read(MessageReader *messages, SqliteReader *reader, Notices *notices);
void operators_read(Source *source, SqliteReader *reader);

/* ---- All files together, in this order ---- */

bool processes_join(Serving *capture, const char *path, Error *err);
void identities_join(Serving *capture);
void clocks_align(Serving *capture, const char *path, Notices *notices);
void identities_separate_reuses(Serving *capture);
void steps_find(Serving *capture);
void requests_measure(Serving *capture);
void drafts_judge(Serving *capture);
void cache_follow(Serving *capture);
