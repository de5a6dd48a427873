/* output.h: result files that appear together and whole, or not at all. */
#pragma once
#include <pthread.h>
#include <stdatomic.h>

#include "base/buffer.h"
#include "base/path.h"

typedef struct {
    const char *path;   /* Where it will appear. */
    const char *hidden; /* Its name meanwhile, unless it has none. */
    bool named;
    int fd;
    uint64_t size;
    atomic_int failure; /* The first errno. Sticky: writers go on, and `outputs_publish` reports it. */
} Output;

typedef struct {
    Arena arena;
    pthread_mutex_t lock; /* Guards the arena and the list. */
    VEC(Output *) files;
    VEC(const char *) obsolete; /* Paths to remove once the files are whole, just before they get their names. */
} Outputs;

/* Fails now if files could not be made in `folder` later, which spares the wait. */
bool outputs_check_folder(const char *folder, Error *err);

void outputs_init(Outputs *outputs);

/* Starts the file `name` in `folder`, which need not exist yet. Any thread may call it. */
Output *outputs_add(Outputs *outputs, const char *folder, const char *name);

/* Any thread may call it. */
void outputs_mark_obsolete(Outputs *outputs, const char *path, const char *suffix);

/* Gives every file its name, if all were written whole, and sorts the list by path. */
bool outputs_publish(Outputs *outputs, Error *err);

/* Discards what was not published. */
void outputs_free(Outputs *outputs);

/* All of that for one file whose bytes are at hand. */
bool output_save(const char *path, Str bytes, Error *err);

/* Threads may write different ranges at once. The caller keeps `size` up to date. */
void output_write_at(Output *output, uint64_t offset, Str bytes);
void output_append(Output *output, Str bytes);

/* Appends and empties the buffer, once that is worth a write. */
void output_drain(Output *output, Buffer *text);

typedef void ChunkWriter(const void *source, size_t chunk, Buffer *out);

/* Appends chunks 0 .. count-1 in order, making them on all threads. Memory stays at one chunk a thread. */
void output_append_chunks(Output *output, size_t count, ChunkWriter *write, const void *source);

/* Says that nothing more will be written, which may free a descriptor. */
void output_finish(Output *output);
