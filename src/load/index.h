/* index.h: what was costly to derive, kept in the user's cache folder. It is disposable: a section that is stale,
 * damaged or cannot be written is simply made again. */
#pragma once
#include "base/interner.h"
#include "base/mapping.h"
#include "base/notices.h"
#include "load/input_state.h"

/* The sections of one set of inputs. */
typedef struct {
    Arena arena;
    PathList inputs;
    const char *folder; /* NULL when there is no index to use. */
    InputState state;
    bool reads;
} Index;

/* With `bypass` nothing is read from it, and what is saved replaces what was there. */
void index_open(Index *index, const PathList *inputs, bool bypass);
void index_close(Index *index);

/* Whether the inputs are as they were when it was opened. */
bool index_is_current(const Index *index);

/* A section on its way in or out. One function lists its parts for both ways, with the calls below. */
typedef struct {
    Mapping mapping; /* What was loaded borrows from it. */
    Str rest;
    bool is_loading;
    Arena arena;
    VEC(Str) parts;
} Section;

typedef void SectionParts(Section *section, void *subject);

/* On success the section's notices are added to `notices`, and `section` needs `section_close` once the subject is
 * no longer used. The subject is then read-only. */
bool index_load(const Index *index, Str name, SectionParts *list, void *subject, Section *section, Notices *notices);
void section_close(Section *section);

/* Saves the subject with the notices from `first_notice` on, unless the inputs have changed meanwhile. */
void index_save(const Index *index, Str name, SectionParts *list, void *subject, const Notices *notices,
                size_t first_notice);

void section_value(Section *section, void *value, size_t size);
void *section_array(Section *section, void *items, size_t *count, size_t size);
void section_strings(Section *section, Interner *strings);

#define SECTION_VEC(section, vec) ((vec)->at = section_array(section, (vec)->at, &(vec)->count, sizeof *(vec)->at))

/* The parts of a subject that is one `Str`. */
void section_text(Section *section, void *text);

/* ---- index_folder.c: the folder as a whole ---- */

/* Where the index lies, whether or not it exists; NULL for a user without a home. */
const char *index_folder(Arena *arena);

/* In bytes, from a variable of the environment that counts MiB. */
uint64_t size_setting(const char *variable, uint64_t usual_megabytes);

/* In bytes. ANYPROF_CACHE_MB sets it, and 0 turns the index off. */
uint64_t index_size_limit(void);

typedef struct {
    const char *path;
    uint64_t size;
    int64_t used_ns;
} IndexFile;

typedef VEC(IndexFile) IndexFiles;

/* The least recently used first. */
IndexFiles index_files(Arena *arena, const char *folder);

/* Removes the least recently used files until the rest fit in `limit` bytes. */
void index_trim(const char *folder, uint64_t limit);

/* The first input of the section in a file; empty if the file is damaged. */
Str index_file_subject(Arena *arena, const IndexFile *file);
