#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/hidden.h"
#include "base/pool.h"
#include "base/sort.h"
#include "base/system.h"

/* A file without a name must stay open until it is published, and descriptors are limited. */
enum { MOST_UNNAMED_FILES = 128 };

static void fail(Output *output, int code)
{
    int none = 0;
    atomic_compare_exchange_strong(&output->failure, &none, code);
}

void outputs_init(Outputs *outputs)
{
    *outputs = (Outputs){0};
    pthread_mutex_init(&outputs->lock, NULL);
}

/* Work in progress goes here, so that a run that fails creates no folder either. */
static const char *nearest_existing(Arena *arena, const char *folder)
{
    while (!path_exists(folder) && strcmp(folder, ".") != 0 && strcmp(folder, "/") != 0)
        folder = path_parent(arena, folder);
    return folder;
}

bool outputs_check_folder(const char *folder, Error *err)
{
    Arena scratch = {0};
    const char *workplace = nearest_existing(&scratch, folder);
    int code = !path_is_folder(workplace) ? ENOTDIR : access(workplace, W_OK | X_OK) != 0 ? errno : 0;

    if (code)
        error_set(err, STATUS_PATH, "%s: cannot write there: %s; choose another folder for the results", workplace,
                  strerror(code));
    arena_free(&scratch);
    return !code;
}

Output *outputs_add(Outputs *outputs, const char *folder, const char *name)
{
    pthread_mutex_lock(&outputs->lock);
    Output *output = ARENA_NEW(&outputs->arena, Output);
    const char *workplace = nearest_existing(&outputs->arena, folder);
    output->path = path_join(&outputs->arena, folder, name);
    output->hidden = hidden_name(&outputs->arena, workplace);
    *VEC_ADD(&outputs->arena, &outputs->files) = output;
    bool may_stay_open = outputs->files.count <= MOST_UNNAMED_FILES;
    pthread_mutex_unlock(&outputs->lock);

    output->fd = may_stay_open ? system_unnamed_file(workplace) : -1;
    if (output->fd < 0) {
        output->fd = open(output->hidden, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        output->named = output->fd >= 0;
    }

    if (output->fd < 0)
        fail(output, errno);
    return output;
}

void outputs_mark_obsolete(Outputs *outputs, const char *path, const char *suffix)
{
    pthread_mutex_lock(&outputs->lock);
    const char *obsolete = arena_printf(&outputs->arena, "%s%s", path, suffix);
    *VEC_ADD(&outputs->arena, &outputs->obsolete) = obsolete;
    pthread_mutex_unlock(&outputs->lock);
}

void output_write_at(Output *output, uint64_t offset, Str bytes)
{
    if (!output->failure)
        system_will_write(output->fd, offset, bytes.len);

    for (size_t done = 0; done < bytes.len && !output->failure;) {
        ssize_t written = pwrite(output->fd, bytes.at + done, bytes.len - done, (off_t)(offset + done));
        if (written > 0)
            done += (size_t)written;
        else if (written == 0 || errno != EINTR)
            fail(output, written ? errno : ENOSPC);
    }
}

void output_append(Output *output, Str bytes)
{
    output_write_at(output, output->size, bytes);
    output->size += bytes.len;
}

void output_drain(Output *output, Buffer *text)
{
    if (text->len >= 256 * KIB) {
        output_append(output, buffer_view(text));
        text->len = 0;
    }
}

typedef struct {
    Output *output;
    ChunkWriter *write;
    const void *source;
} ChunkStream;

static void append_chunk(void *context, size_t chunk, Buffer *scratch, Turn *turn)
{
    const ChunkStream *stream = context;
    if (!stream->output->failure)
        stream->write(stream->source, chunk, scratch);

    turn_begin(turn);
    uint64_t offset = stream->output->size;
    stream->output->size += scratch->len;
    turn_end(turn);

    output_write_at(stream->output, offset, buffer_view(scratch));
}

void output_append_chunks(Output *output, size_t count, ChunkWriter *write, const void *source)
{
    ordered_for(count, append_chunk, &(ChunkStream){output, write, source});
}

/* Network file systems report a full disk as late as this. */
static void close_file(Output *output)
{
    if (output->fd >= 0 && close(output->fd) != 0)
        fail(output, errno);
    output->fd = -1;
}

void output_finish(Output *output)
{
    if (output->named)
        close_file(output);
}

static bool check_written(const Output *output, Error *err)
{
    return !output->failure || error_system(err, output->failure, "write it", output->path);
}

/* Does everything that can run out of space, so that only renaming is left. The file then waits in its own folder,
 * where the next run looks for what a kill has left. */
static bool prepare_to_publish(Outputs *outputs, Output *output, Error *err)
{
    const char *folder = path_parent(&outputs->arena, output->path);
    if (!path_make_folders(folder, err))
        return false;

    const char *hidden = hidden_name(&outputs->arena, folder);
    if (output->named ? rename(output->hidden, hidden) == 0 : system_name_file(output->fd, hidden)) {
        output->hidden = hidden;
        output->named = true;
    } else {
        fail(output, errno);
    }

    close_file(output);
    return check_written(output, err);
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp((*(Output *const *)a)->path, (*(Output *const *)b)->path);
}

/* The last goes first. Readers then meet a first slice, or analyse.done, only when the rest is there. */
static bool give_names(Outputs *outputs, Error *err)
{
    FOR_EACH (path, &outputs->obsolete)
        unlink(*path);

    for (size_t i = outputs->files.count; i--;) {
        Output *output = outputs->files.at[i];
        if (rename(output->hidden, output->path) != 0)
            return error_system(err, errno, "write it", output->path);
        output->named = false;
    }
    return true;
}

bool outputs_publish(Outputs *outputs, Error *err)
{
    VEC_ORDER(&outputs->files, compare_paths);

    FOR_EACH (output, &outputs->files)
        if (!check_written(*output, err))
            return false;

    FOR_EACH (output, &outputs->files)
        if (!prepare_to_publish(outputs, *output, err))
            return false;

    bool ok = hidden_begin_renaming() ? give_names(outputs, err) : error_set(err, STATUS_INTERNAL, "interrupted");
    hidden_end_renaming();
    return ok;
}

void outputs_free(Outputs *outputs)
{
    FOR_EACH (output, &outputs->files) {
        close_file(*output);
        if ((*output)->named)
            unlink((*output)->hidden);
    }

    pthread_mutex_destroy(&outputs->lock);
    arena_free(&outputs->arena);
}

bool output_save(const char *path, Str bytes, Error *err)
{
    Outputs outputs;
    outputs_init(&outputs);
    output_append(outputs_add(&outputs, path_parent(&outputs.arena, path), path_name(path)), bytes);
    bool ok = outputs_publish(&outputs, err);
    outputs_free(&outputs);
    return ok;
}
