/* shard.h: one machine's share of the captures under a path, which may be a URL. */
#pragma once
#include "app/cluster/part.h"
#include "app/remote/source.h"
#include "base/buffer.h"

/* What a command does with one capture. `choose` drops the captures that it passes over, and may be NULL. */
typedef struct {
    bool (*choose)(void *context, const char *path, FoundCaptures *found, Error *err);
    bool (*work)(void *context, const FoundCapture *capture, Buffer *result, Notices *notices, Error *err);
    void *context;
} ShardWork;

/* Start it as all zeros. It must not move. */
typedef struct {
    Arena arena;
    Source source;
    FoundCaptures found;
    Part part;
} Shard;

void shard_close(Shard *shard);

/* Finds the captures and reads none. With a `name`, it finds only the capture that lies there under the path. */
bool shard_open(Shard *shard, const char *path, const char *name, const ShardWork *work, Notices *notices, Error *err);

/* Fills the part with every capture whose position leaves this remainder. They are fetched one at a time. */
bool shard_run(Shard *shard, size_t remainder, size_t divisor, const ShardWork *work, Notices *notices, Error *err);

/* The same for copies of a capture, whether or not they were exported, and different for others of its name. */
uint64_t shard_identity(const Shard *shard, const FoundCapture *capture);
