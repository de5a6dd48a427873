#include "import/msprof/host.h"

void host_read(Msprof *capture, Notices *notices)
{
    Host host = {.capture = capture, .folder = &capture->layout.host, .notices = notices};

    dictionaries_read(&host);
    user_ranges_read(&host);
    calls_read(&host);
    notes_read(&host);
    tensors_describe(&host, NULL, 0);
    captured_graphs_read(&host);
    launches_read(&host);
    served_groups_read(&host);
    graphs_read(&host);
    graph_memory_read(&host);
    calls_publish(&host);

    arena_free(&host.scratch);
}
