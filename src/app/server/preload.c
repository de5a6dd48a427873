/* Work that nobody waits for yet. It is done one piece at a time, and starts only while no request is in progress. */
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>

#include "app/cli/console.h"
#include "app/server/answers.h"
#include "app/server/crew.h"
#include "base/sort.h"
#include "export/viewer/viewer.h"

/* A script asks at once, and should not find the cores taken. Looking for runs takes a fiftieth of the time at most. */
#define QUIET_S 0.25
#define LOOK_INTERVAL_S 2.0
enum { REST_PER_LOOK = 50, INPUT_SHARE_OF_MEMORY = 8 };

static void rest(double seconds)
{
    time_t whole = (time_t)seconds;
    nanosleep(&(struct timespec){whole, (long)((seconds - (double)whole) * 1e9)}, NULL);
}

static void prepare(Server *server, const ListedRun *run, PathList files, const ToolRow *row, Query query)
{
    static pthread_mutex_t one_at_a_time = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&one_at_a_time);
    if (!(row->traits & (TOOL_JOINS_HOSTS | TOOL_ONLY_JOINED))) /* A page opens on the first host. */
        files.count = MIN(files.count, 1);
    if (files.count || (run->captures.count && row->traits & TOOL_TIMELINE))
        answer_ahead(server, &(Question){row->tag, row->tool, *run, files, .query = query});
    pthread_mutex_unlock(&one_at_a_time);
}

/* ---- On request ---- */

typedef struct {
    Arena arena;
    Server *server;
    ListedRun run;
    PathList tags;
    RunHold hold;
} Order;

static void fill_order(void *context)
{
    Order *order = context;
    PathList files = catalog_files(&order->server->catalog, &order->arena, &order->run);
    FOR_EACH (tag, &order->tags)
        prepare(order->server, &order->run, files, tool_row(str_of(*tag)), (Query){0});

    run_hold_release(&order->hold);
    arena_free(&order->arena);
    free(order);
}

void preload_tools(Server *server, const ListedRun *run, const PathList *tags, RunHold *hold)
{
    Order *order = reallocate(NULL, sizeof *order);
    *order = (Order){.server = server, .tags = *tags, .hold = *hold};
    *hold = (RunHold){0};
    order->run = listed_run_copy(&order->arena, *run);
    VEC_DETACH(&order->arena, &order->tags);
    crew_send(fill_order, order);
}

/* ---- The newest runs ---- */

static void wait_for_quiet(Server *server)
{
    for (uint64_t seen = UINT64_MAX; seen != server->requests_begun || seen != server->requests_ended;) {
        seen = server->requests_begun;
        rest(QUIET_S);
    }
}

static uint64_t size_of(const PathList *files)
{
    uint64_t size = 0;
    struct stat info;
    FOR_EACH (path, files)
        size += stat(*path, &info) == 0 ? (uint64_t)info.st_size : 0;
    return size;
}

typedef struct {
    Server *server;
    Arena arena;
    Map loaded; /* The states of inputs. Each is loaded once, even if it is pushed out later. */
} Watch;

/* Only XPlane runs: the size of other captures says little of the memory that they take. */
static void load_if_new(Watch *watch, const ListedRun *run, Arena *scratch)
{
    /* The first two may come from the index. A window never does, so it brings the timeline itself into memory. */
    static const struct {
        const char *tag, *query;
    } steps[] = {{"overview_page", ""}, {"trace_viewer@", ""}, {"trace_viewer@", "end_time_ms=1e-9"}};
    Server *server = watch->server;
    PathList files = catalog_files(&server->catalog, scratch, run);
    uint64_t state = input_state(&files).digest.words[0];
    if (map_get(&watch->loaded, state) || size_of(&files) > server->memory / INPUT_SHARE_OF_MEMORY)
        return;

    const Question for_viewer[] = {{"/api/tracks", view_tracks_tool, *run, files, .is_passing = true},
                                   {"/api/report", view_report_tool, *run, .files = files}};
    for (size_t i = 0; !server->xprof_ui && i < COUNT_OF(for_viewer); i++) {
        wait_for_quiet(server);
        answer_ahead(server, &for_viewer[i]);
    }

    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        wait_for_quiet(server);
        if (input_state(&files).digest.words[0] != state) /* It is still being written. */
            return;
        prepare(server, run, files, tool_row(str_of(steps[i].tag)), query_parse(scratch, str_of(steps[i].query)));
    }
    *map_at(&watch->loaded, &watch->arena, state) = true;
}

static void watch_runs(void *context)
{
    for (Watch watch = {.server = context};;) {
        Arena scratch = {0};
        double start_s = console_elapsed_s();
        ListedRuns runs = catalog_list(&watch.server->catalog, &scratch);
        double look_s = console_elapsed_s() - start_s;

        VEC_KEEP_IF(&runs, run, !run->captures.count);
        FOR_EACH (run, &runs)
            run->modified_s = -run->modified_s;
        VEC_SORT_BY(&runs, modified_s);
        for (size_t i = 0; i < MIN(runs.count, watch.server->preloaded_runs); i++)
            load_if_new(&watch, &runs.at[i], &scratch);

        arena_free(&scratch);
        rest(MAX(LOOK_INTERVAL_S, look_s * (double)REST_PER_LOOK));
    }
}

void preload_start(Server *server)
{
    if (server->preloaded_runs && !server->remote) /* Only what is asked for is fetched. */
        crew_send(watch_runs, server);
}
