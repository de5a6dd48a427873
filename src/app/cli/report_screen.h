/* report_screen.h: a summary as one screen of text. */
#pragma once
#include "analysis/request.h"
#include "app/cli/command.h"

typedef struct {
    int64_t top;    /* How many operators; negative for as many as fit. */
    bool shows_all; /* Every finding in full. */
    bool partial;
} ReportLook;

void report_screen(Buffer *out, const Summary *summary, ReportLook look);
void request_screen(Buffer *out, const Profile *profile, const RequestStory *story);

/* report_command.c: prints a finished summary as the invocation's `top`, `all` and `json` ask. */
void print_report(Invocation *invocation, const Summary *summary);
