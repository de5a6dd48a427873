/* TensorFlow's metrics hold a model's batching settings, under names such as
 * "/tensorflow/serving/batching/max_batch_size{model_name=ranker, op_name=b}". */
#include "base/text.h"
#include "import/xplane/requests.h"
#include "import/xplane/stats.h"

static Str model_named_in(Str name)
{
    str_split(&name, '{');
    for (Str labels = str_before_last(name, '}'); labels.len;) {
        Str label = str_trim(str_split(&labels, ','));
        if (str_cut_prefix(&label, "model_name="))
            return label;
    }
    return str_of("");
}

static void set_setting(ServedRun *run, ServedModel *model, Str key, const XPlane *plane, const XStat *stat)
{
    int64_t *number = str_starts_with(key, "num_batch_threads")      ? &model->threads
                      : str_starts_with(key, "batch_timeout_micros") ? &model->timeout_us
                      : str_starts_with(key, "max_batch_size")       ? &model->largest_batch
                      : str_starts_with(key, "max_enqueued_batches") ? &model->most_queued
                                                                     : NULL;
    if (number)
        *number = stat->type == VALUE_INT ? (int64_t)stat->bits : 0;
    else if (str_starts_with(key, "allowed_batch_sizes"))
        model->allowed_sizes = intern_untrusted(&run->strings, xstat_text(plane, stat));
    else
        return;
    model->has_settings = true;
}

/* The line has the metrics at the start of the capture and at its end. */
static Str last_snapshot(const XLine *line)
{
    Str last = str_of("");
    size_t count = 0;
    WireField field;
    for (Wire wire = wire_over(line->bytes); wire_next(&wire, &field);)
        if (field.tag == TAG_BYTES(4))
            last = ++count == 2 ? field.payload : str_of("");
    return last;
}

void served_run_add_settings(ServedRun *run, XSpace *space)
{
    XPlane *plane = xspace_plane(space, "/host:tfstreamz");
    if (plane)
        xplane_open(space, plane);
    if (!plane || !plane->lines.count)
        return;

    WireField field;
    for (Wire wire = wire_over(last_snapshot(plane->lines.at)); wire_next(&wire, &field);) {
        XStat stat = field.tag == STATS_OF_EVENT ? xstat_read(field.payload) : (XStat){0};
        Str key = xstat_kind(plane, stat.id)->name;
        if (!str_cut_prefix(&key, "/tensorflow/serving/batching/"))
            continue;

        FOR_EACH (model, &run->models) {
            uint64_t version;
            Str name = interned(&run->strings, model->name);
            str_cut_number(&name, ":", &version);
            if (str_equal(name, model_named_in(key)))
                set_setting(run, model, key, plane, &stat);
        }
    }
}
