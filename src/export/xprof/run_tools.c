/* Which tools a run has data for, as its first host shows. */
#include "base/text.h"
#include "export/xprof/tools.h"
#include "import/xplane/counters.h"
#include "import/xplane/megascale.h"

enum { HAS_XPLANE = 1, HAS_GPU = 2, HAS_PROGRAMS = 4, HAS_COUNTERS = 8, HAS_MEGASCALE = 16 };

static const struct {
    const char *tag;
    unsigned needs;
} listed[] = {
    {"overview_page", HAS_XPLANE},           {"trace_viewer@", 0},
    {"graph_viewer", HAS_PROGRAMS},          {"op_profile", HAS_XPLANE},
    {"input_pipeline_analyzer", HAS_XPLANE}, {"kernel_stats", HAS_GPU},
    {"memory_profile", HAS_XPLANE},          {"memory_viewer", HAS_PROGRAMS},
    {"roofline_model", HAS_XPLANE},          {"perf_counters", HAS_COUNTERS},
    {"framework_op_stats", HAS_XPLANE},      {"hlo_stats", HAS_XPLANE},
    {"megascale_stats", HAS_MEGASCALE},      {"kernel_utilization", HAS_COUNTERS},
    {"utilization_viewer", HAS_COUNTERS},
};

static bool survey_host(const char *path, unsigned *has, Notices *notices, Error *err)
{
    XSpace space;
    bool ok = xspace_open(&space, path, notices, err);
    for (size_t i = 0; ok && i < space.planes.count; i++) {
        XPlane *plane = &space.planes.at[i];
        *has |= plane->role == PLANE_GPU ? HAS_GPU : 0;
        if (str_is(plane->name, PROGRAMS_PLANE)) {
            xplane_open(&space, plane);
            *has |= plane->has_stat[STAT_HLO_PROTO] ? HAS_PROGRAMS : 0;
        }
    }

    *has |= ok && xspace_has_readings(&space) ? HAS_COUNTERS : 0;
    *has |= ok && xspace_has_megascale(&space) ? HAS_MEGASCALE : 0;
    xspace_close(&space);
    return ok;
}

bool run_tools_tool(ToolCall *call, Error *err)
{
    const XprofRun *run = call->run;
    unsigned has = (run->files.count ? HAS_XPLANE : 0) | (run->program_files.count ? HAS_PROGRAMS : 0);
    for (size_t i = 0; i < run->files.count && !survey_host(run->files.at[i], &has, run->notices, err); i++) {
        if (i + 1 == run->files.count)
            return false;
        notice_error(run->notices, run->files.at[i], "left out: ", err);
    }

    for (size_t i = 0; i < COUNT_OF(listed); i++)
        if ((has & listed[i].needs) == listed[i].needs)
            buffer_printf(&call->body, "%s\"%s\"", call->body.len ? ", " : "[", listed[i].tag);
    buffer_char(&call->body, ']');
    return true;
}
