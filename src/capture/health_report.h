/* health_report.h: the checks of many captures as one verdict, in words or as JSON. */
#pragma once

#include "base/buffer.h"
#include "capture/health.h"

typedef enum { LANGUAGE_ENGLISH, LANGUAGE_CHINESE, LANGUAGES } Language;

typedef enum { LINE_TYPE, LINE_STATUS, LINE_CONFIG, LINE_MISSING, LINE_ADVICE, LINE_NEXT, REPORT_LINES } ReportLine;

typedef struct {
    Language language;
    const Healths *healths;
    HealthStatus status; /* The worst. */
    bool is_damaged;
    size_t card_count;
    const Health *typical; /* One with the commonest settings, or NULL. */
    PathList lines[REPORT_LINES];
} HealthReport;

/* `whole_job` says that ranks which are not among `healths` are missing. The report lives in `arena`. */
HealthReport health_report(const char *path, const Healths *healths, bool whole_job, Language language, Arena *arena);

const char *health_line_label(const HealthReport *report, ReportLine line);
const char *health_line_text(const HealthReport *report, ReportLine line, Arena *arena);

/* The members of an object that the caller opens and closes. */
void health_report_json(const HealthReport *report, Arena *arena, Buffer *out);
