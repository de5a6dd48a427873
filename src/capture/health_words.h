/* health_words.h: what the health check says, in each language. */
#pragma once

#include "capture/health_report.h"

typedef const char *const Phrase[LANGUAGES];

typedef struct {
    const char *key; /* In JSON. */
    Phrase problem;  /* Follows its subject. */
    Phrase advice;
} FindingWords;

extern const FindingWords finding_words[FINDING_KIND_COUNT];

typedef enum {
    ANALYSIS_TIMELINE,
    ANALYSIS_OPERATORS,
    ANALYSIS_STEPS,
    ANALYSIS_COMMUNICATION,
    ANALYSIS_COUNTERS,
    ANALYSIS_SHAPES,
    ANALYSIS_MEMORY,
    ANALYSIS_STACKS,
    ANALYSIS_MODULES,
    ANALYSIS_COUNT,
} Analysis;

/* The English names are also the keys in JSON. */
extern const Phrase analysis_names[ANALYSIS_COUNT];

bool settings_allow(const FrameworkSettings *settings, Analysis analysis);
const char *level_name(ProfilerLevel level);

/* The subject, and what is wrong with it. */
const char *finding_text(const Finding *finding, Language language, Arena *arena);

extern const char *const status_names[];
