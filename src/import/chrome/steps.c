/* Steps: the host's marks carried over to each device, or else the devices' own. */
#include "base/sort.h"
#include "import/chrome/filler.h"

#define MOST_CARRIED_STEPS ((size_t)1000000)

typedef VEC(Step) Steps;

/* "ProfilerStep#7", "train 7" and "7" are step 7, unless an argument has the number. */
static Step step_of(Filler *filler, uint32_t row, size_t position)
{
    const Slice *slice = &filler->slices[row];
    Str name = name_of_slice(filler, row);
    uint64_t named = position;
    if (!str_cut_number(&name, "#", &named))
        str_cut_number(&name, " ", &named);
    if (str_to_u64(name, &named) || str_is(name, "ProfilerStep") || str_is(name, "Iteration"))
        name.len = 0;
    if (meaning_of_slice(filler, row)->role == ROLE_DEVICE_STEP && !name.len)
        name = profile_text(filler->profile, meaning_of_slice(filler, row)->label);

    int64_t number = argument_integer(filler, event_of_slice(filler, row), ARG_STEP);
    return step_of_operators(slice->start_ps, slice->end_ps, number == NO_VALUE ? (int64_t)(named & INT64_MAX) : number,
                             meaning_of_slice(filler, row)->device, filler_keep(filler, name));
}

static Steps list_marks(Filler *filler, Role role)
{
    Steps marks = {0};
    FOR_EACH (row, &filler->marks) {
        Step step = step_of(filler, *row, marks.count);
        if (meaning_of_slice(filler, *row)->role == role)
            *VEC_ADD(&filler->scratch, &marks) = step;
    }
    VEC_SORT_BY(&marks, start_ps);

    /* Threads may each mark the same step. */
    size_t kept = 0;
    FOR_EACH (mark, &marks) {
        Step *last = kept ? &marks.at[kept - 1] : NULL;
        if (last && role == ROLE_STEP && mark->start_ps < last->end_ps && mark->number == last->number)
            last->end_ps = MAX(last->end_ps, mark->end_ps);
        else
            marks.at[kept++] = *mark;
    }
    marks.count = kept;
    return marks;
}

/* The host runs ahead. So a step lasts until the work that it launched has ended, and the next starts no earlier. */
static void carry_over(Filler *filler, const Steps *marks)
{
    Profile *profile = filler->profile;
    size_t first = profile->steps.count, devices = profile->devices.count - filler->first_device;
    if (devices * marks->count > MAX(MOST_CARRIED_STEPS, 16 * filler->slice_count)) {
        notice(filler->trace->notices, NOTICE_DAMAGE, filler->trace->path,
               "%zu steps on each of %zu devices are out of all proportion to its events, so the steps are left out",
               marks->count, devices);
        return;
    }

    for (size_t device = filler->first_device; device < profile->devices.count; device++)
        FOR_EACH (mark, marks)
            PROFILE_ADD(profile, steps,
                        step_of_operators(mark->start_ps, mark->end_ps, mark->number, (uint32_t)device, mark->name));

    for (const Op *op = profile->ops.at + filler->first_op; op < profile->ops.at + profile->ops.count; op++) {
        if (op->launch == NO_ROW)
            continue;

        size_t after;
        int64_t launch_ps = profile->slices.at[op->launch].start_ps;
        PARTITION_POINT(after, marks->count, i, marks->at[i].start_ps <= launch_ps);
        if (after && launch_ps < marks->at[after - 1].end_ps) {
            Step *step = &profile->steps.at[first + (op->device - filler->first_device) * marks->count + after - 1];
            step->end_ps = MAX(step->end_ps, op->end_ps);
        }
    }

    for (size_t i = first + 1; i < profile->steps.count; i++) {
        Step *step = &profile->steps.at[i];
        if (step[-1].device == step->device) {
            step->start_ps = MAX(step->start_ps, step[-1].end_ps);
            step->end_ps = MAX(step->end_ps, step->start_ps);
        }
    }
}

void add_steps(Filler *filler)
{
    Steps of_host = list_marks(filler, ROLE_STEP), of_devices = list_marks(filler, ROLE_DEVICE_STEP);

    /* On Ascend a framework's steps hold those of the graphs that it runs. */
    if (of_host.count && (!of_devices.count || filler->dialect == &ascend_dialect)) {
        carry_over(filler, &of_host);
        return;
    }

    VEC_SORT_BY(&of_devices, device);
    FOR_EACH (step, &of_devices)
        PROFILE_ADD(filler->profile, steps, *step);
}
