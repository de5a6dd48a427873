/* report_json.h: reports and comparisons as JSON. docs/report.md and docs/diff.md list the keys.
 *
 * Each writes members into an object that the caller opens and closes. */
#pragma once
#include "analysis/diff.h"
#include "analysis/request.h"
#include "base/notices.h"
#include "codec/json_write.h"

/* `top` limits the operators. */
void report_json(Buffer *out, const Summary *summary, size_t top);

/* `periods`: every step of every device, for a map of ranks by steps. */
void report_periods_json(Buffer *out, const Summary *summary);

void request_json(Buffer *out, const Profile *profile, const RequestStory *story);

/* `gate` is a share of 1, or negative for none. */
void diff_json(Buffer *out, const Diff *diff, double gate);

/* `partial`, `damage` and `warnings`. It settles the notices. */
void notices_json(Buffer *out, Notices *notices);

/* To the nanosecond. */
void json_milliseconds(Buffer *out, double picoseconds);

void json_distribution(Buffer *out, const Distribution *values, double unit);
