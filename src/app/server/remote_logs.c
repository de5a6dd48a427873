#include "app/server/remote_logs.h"

#include <stdlib.h>

#include "app/cli/console.h"
#include "app/server/server.h"
#include "base/text.h"

/* A zoom should not wait for the store. */
#define LISTING_LIFE_S 5.0
#define LISTINGS_MEMORY (64 * MIB)

struct RemoteLogs {
    Source first; /* It holds the outline's claim. */
    const char *root;
    Shelf *listings;
};

RemoteLogs *remote_logs_open(Arena *arena, const char *url, const char **root, Error *err)
{
    RemoteLogs *logs = ARENA_NEW(arena, RemoteLogs);
    Source *first = &logs->first;
    first->mirror.listing = &first->listing;
    logs->listings = shelf_new(LISTINGS_MEMORY);

    Notices notices;
    notices_init(&notices);
    if (listing_take_url(&first->listing, url, &notices, err))
        *root = logs->root = mirror_outline(&first->mirror, err);
    server_report(&notices);
    notices_free(&notices);
    return logs->root ? logs : NULL;
}

const char *remote_logs_path(const RemoteLogs *logs, Arena *arena, const char *typed)
{
    Str rest = str_of(typed);
    bool is_under = str_cut_prefix(&rest, logs->first.listing.folder.url) && (!rest.len || *rest.at == '/');
    return is_under ? arena_printf(arena, "%s%s", logs->first.mirror.outline, rest.at) : typed;
}

static void clear_listing(void *listing)
{
    listing_free(listing);
}

static bool outline_again(const StoreListing *listing, Error *err)
{
    Mirror mirror = {.listing = listing};
    bool ok = mirror_outline(&mirror, err);
    mirror_close(&mirror);
    return ok;
}

typedef enum { LIST_FOR_OUTLINE, LIST_DEEP, LIST_SHALLOW } Purpose;

static bool make_listing(StoreListing *listing, Location location, Purpose purpose, Error *err)
{
    Notices notices;
    notices_init(&notices);
    bool ok = listing_take(listing, location, purpose == LIST_SHALLOW, &notices, err) &&
              (purpose != LIST_FOR_OUTLINE || outline_again(listing, err));
    server_report(&notices);
    notices_free(&notices);
    return ok;
}

/* Requests of the same few seconds share a listing. */
static Kept *recent_listing(RemoteLogs *logs, const char *name, Purpose purpose, Error *err)
{
    Arena scratch = {0};
    ShelfKey key = {digest_of(str_of(arena_printf(&scratch, "%d %s", purpose, name))),
                    {{{(uint64_t)(console_elapsed_s() / LISTING_LIFE_S)}}, true}};
    arena_free(&scratch);

    bool is_mine;
    Kept *kept = shelf_claim(logs->listings, key, &is_mine, err);
    if (!is_mine)
        return kept;

    StoreListing *listing = reallocate(NULL, sizeof *listing);
    *listing = (StoreListing){0};
    if (make_listing(listing, location_child(&listing->arena, logs->first.listing.folder, name), purpose, err)) {
        kept_publish(kept, listing, arena_size(&listing->arena), clear_listing);
        return kept;
    }

    listing_free(listing);
    free(listing);
    kept_abandon(kept, err);
    return NULL;
}

bool remote_logs_refresh(RemoteLogs *logs, Error *err)
{
    Kept *kept = recent_listing(logs, logs->first.listing.file, LIST_FOR_OUTLINE, err);
    if (kept)
        kept_release(kept);
    return kept != NULL;
}

bool remote_logs_fetch(RemoteLogs *logs, ListedRun *run, RunHold *hold, Error *err)
{
    run_hold_release(hold);
    const char *name = mirror_name_of(&logs->first.mirror, run->path);
    hold->listing = recent_listing(logs, name, run->captures.count ? LIST_DEEP : LIST_SHALLOW, err);
    if (!hold->listing)
        return false;

    Mirror *mirror = &hold->mirror;
    mirror->listing = kept_object(hold->listing);
    mirror->outline = *mirror->listing->file ? path_parent(&mirror->arena, run->path) : run->path;
    *run = listed_run_copy(&mirror->arena, *run);
    FOR_EACH (capture, &run->captures)
        mirror_want_capture(mirror, capture);
    if (!run->captures.count)
        mirror_want_profiles(mirror, NULL);

    run->path = mirror_path(mirror, NULL);
    return mirror_fetch(mirror, err);
}

void run_hold_release(RunHold *hold)
{
    mirror_close(&hold->mirror);
    if (hold->listing)
        kept_release(hold->listing);
    *hold = (RunHold){0};
}
