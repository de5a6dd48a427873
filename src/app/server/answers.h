/* answers.h: a tool's reply, from memory, from the index or made anew. */
#pragma once
#include "app/server/server.h"

typedef struct {
    const char *name; /* Tells its replies from those of any other. */
    Tool *tool;
    ListedRun run;
    PathList files; /* Of the hosts that are asked about. */
    Query query;
    bool may_be_empty;    /* Otherwise an empty reply means that there is no data. */
    const char *saved_as; /* The name under which a browser saves it, or NULL. */
    bool is_passing;      /* It is seldom asked twice, so the index does not keep its reply. */
    bool is_packed;       /* Its reply is a compressed file, which is not compressed again. */
} Question;

/* visit_runs.c: makes it a question about all hosts of the run that this parameter names. */
bool visit_begin_question(Visit *visit, const char *parameter, Question *question, Error *err);

/* visit_runs.c: a name for a download about the visit's run. */
const char *visit_csv_name(Visit *visit, const char *subject);

/* Sends the reply. Equal questions share one computation. A reply too large to keep is sent as it is made. */
bool answer_visit(Visit *visit, const Question *question, Error *err);

/* Makes the reply for a later visit to find. */
void answer_ahead(Server *server, const Question *question);

/* Lets `use` read the question's run. It fails if the run changes meanwhile. */
typedef bool RunUser(void *context, XprofRun *run, Error *err);
bool use_run(Server *server, const Question *question, RunUser *use, void *context, Error *err);

/* Runs a tool whose reply is small, for the server's own use. */
bool answer_in_place(Server *server, const Question *question, Buffer *body, Error *err);
