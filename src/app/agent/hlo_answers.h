/* hlo_answers.h: the functions of the commands about compiled programs. */
#pragma once
#include "app/agent/agent.h"

#define NO_MODULES "The run holds no HLO modules."

/* hlo_text.c */
bool answer_module_list(Call *call, Error *err);
bool answer_module_content(Call *call, Error *err);
bool answer_neighborhood(Call *call, Error *err);
bool answer_hlo_text(Call *call, Error *err);
bool answer_graph_viewer(Call *call, Error *err);

/* Writes the reply to the file that --path names, if any. */
bool save_hlo_text(Call *call, Str text, Error *err);

/* hlo_peaks.c */
bool answer_peak_allocations(Call *call, Error *err);

/* How many lines and steps get_hlo_text takes, and the other two by default. */
#define DEFAULT_MAX_LINES 2000
#define DEFAULT_RADIUS 2
