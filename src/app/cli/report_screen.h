/* report_screen.h: a summary as one screen of text. */
#pragma once
#include "analysis/request.h"
#include "app/cli/command.h"
#include "app/cli/screen.h"

typedef struct {
    int64_t top;    /* How many operators; negative for as many as fit. */
    bool shows_all; /* Every finding in full. */
    bool partial;
} ReportLook;

void report_screen(Buffer *out, const Summary *summary, ReportLook look);

/* ---- service_screen.c ---- */

void service_screen(Screen *screen, const Summary *summary);
void request_screen(Buffer *out, const Profile *profile, const RequestStory *story);
