/* agent.h: the commands of XProf's command line for agents. Each is a row and a function; this framework reads its
 * arguments in XProf's way, finds the run, answers from the index where it can, and prints the reply or the error. */
#pragma once
#include "app/agent/literal.h"
#include "app/cli/command.h"
#include "app/remote/source.h"
#include "codec/json_write.h"
#include "export/xprof/run.h"
#include "load/load.h"

typedef enum {
    REPLY_JSON,  /* One value, made with json_write.h. It is printed as Python's `json.dumps` does. */
    REPLY_DICT,  /* The same, printed with a line for each item. */
    REPLY_TEXT,  /* A line end is added. */
    REPLY_BYTES, /* As they are. */
} ReplyForm;

typedef struct {
    const Invocation *invocation;
    const char *session; /* The run as the user named it. */
    Str capture;         /* Where hosts can be picked: the member that says which files were read. */
    XprofRun run;
    Source source; /* If it lies in a store. */
    Inputs inputs; /* Of a run in another format than XPlane. */
    Arena arena;
    Buffer reply;
    ReplyForm form;
    Error wrong_option; /* The first, if its status is set. It fails the call, unless something else does. */
} Call;

typedef enum {
    RUN_AS_FOLDER, /* A file stands for all hosts beside it, and a log directory for its latest run. */
    RUN_AS_NAMED,  /* A file is itself, and a folder all that lies under it. */
    RUN_AS_LATEST, /* A file is itself, and a log directory its latest run. */
    RUN_AS_CHOSEN, /* The same, but HOST_PARAMETER picks one host, and the reply says which were read. */
    RUN_AS_LISTED, /* The same, and the parameter `hosts` picks several. */
    RUN_NOT_NEEDED,
} RunNaming;

typedef struct {
    Command command;
    bool (*answer)(Call *call, Error *err);
    RunNaming naming;
    Status wrong_type; /* XProf's exit code for a value of the wrong type. */
    bool is_uncached;  /* It writes files, or costs less than the index does. */

    /* If set, it is given each reply before that is printed, even one from the index. */
    bool (*save)(Call *call, Str reply, Error *err);

    /* If set, it answers for the other formats. */
    void (*answer_from_model)(Call *call, const Profile *profile);
} AgentCommand;

/* `own` lists the command's parameters, or is NULL. Those that may be given by position come first, in their order.
 * A parameter's `fallback` is its default, as it would be typed. */
#define AGENT_COMMAND(...) AGENT_COMMAND_THAT(COMMAND_READS, __VA_ARGS__)
#define AGENT_COMMAND_THAT(what_it_does, command_name, own, summary_text, details_text, example_flags) \
    {                                                                                                  \
        .name = command_name,                                                                          \
        .summary = summary_text,                                                                       \
        .details = details_text,                                                                       \
        .examples = "anyprof " command_name " RUN" example_flags,                                      \
        .parameters = {run_argument, own, agent_parameters},                                           \
        .run = agent_run,                                                                              \
        .speaks_xprof = true,                                                                          \
        .effect = what_it_does,                                                                        \
    }

#define HOST_PARAMETER(is_positional) {"host", PARAMETER_TEXT, "NAME", "Only this host", .by_position = (is_positional)}

extern const Parameter run_argument[], agent_parameters[];
bool agent_run(Invocation *invocation, Error *err);

/* Each ends in a row without a name. */
extern const AgentCommand summary_commands[], operator_commands[], event_commands[], file_commands[], hlo_commands[];
extern const AgentCommand counter_commands[], newer_commands[];

/* What to use in place of a command of XProf's that is not here; NULL for any other word. */
const char *agent_alternative(const char *name);

/* Reads the arguments that follow the command's name, which stands in `args[0]`. */
bool agent_parse(Invocation *invocation, int count, char **args, Error *err);

/* Prints {"status": "ERROR", "reason": ..., "error": ...}. */
void agent_print_error(const Error *err);

/* ---- options.c. A value of the wrong type sets `wrong_option`, and reads as the default. ---- */

Literal option(Call *call, const char *name);
bool option_flag(Call *call, const char *name);
int64_t option_int(Call *call, const char *name);

/* An integer or a real; LITERAL_NONE for None. */
Literal option_number(Call *call, const char *name);

/* NULL for None. */
const char *option_text(Call *call, const char *name);

/* The same, but a number counts as the text that was typed. */
const char *option_name(Call *call, const char *name);

/* The same, but a path that exists is taken as it was typed. */
const char *option_run(Call *call, const char *name);

/* For text that XProf calls a method of: another type is an internal error there. The first never gives NULL, and the
 * second gives it for anything that Python counts as false. */
const char *option_word(Call *call, const char *name);
const char *option_filter(Call *call, const char *name);

/* How many of `count` items Python's `[:end]` keeps. */
size_t slice_length(int64_t end, size_t count);

/* How many of `count` items a limit keeps, where 0 or less keeps all. */
size_t option_limit(Call *call, const char *name, size_t count);

void refuse_option(Call *call, Status status, const char *name, const char *wanted);

/* ---- runs.c ---- */

/* With "~" and "file://" spelled out. */
const char *user_path(Arena *arena, const char *path);

bool find_run_files(Call *call, RunNaming naming, PathList *files, Error *err);

/* ---- Replies ---- */

/* Opens an object with this status and a message, which may quote anything. */
void reply_status(Call *call, const char *status, const char *format, ...) PRINTF_LIKE(3);

/* Members, or without a key items, whose values are text, or reals rounded as Python's `round` does to the decimals
 * that `unit` stands for. */
void put_text(Buffer *out, const char *key, const char *format, ...) PRINTF_LIKE(3);
void put_rounded(Buffer *out, const char *key, double value, double unit);

/* A name as a cell of a Markdown table, which it can neither end nor leave. */
void put_markdown_cell(Buffer *out, Str name);
