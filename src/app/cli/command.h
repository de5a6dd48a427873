/* command.h: a command is a row that says what it takes. Parsing, help and suggestions all follow from the rows. */
#pragma once
#include "base/buffer.h"
#include "base/notices.h"
#include "base/path.h"

enum { COMMAND_MOST_PARAMETERS = 32 };

typedef enum {
    PARAMETER_ARGUMENT, /* Given by position. */
    PARAMETER_SWITCH,
    PARAMETER_TEXT,
    PARAMETER_WORDS, /* Any number of words follow the flag. */
    PARAMETER_NUMBER,
    PARAMETER_CHOICE,  /* One of the words in `value`, which "|" separates. */
    PARAMETER_CHOICES, /* One or more of them. */
} ParameterKind;

/* A path that may also be a URL. */
typedef enum { PLACE_NONE, PLACE_SOURCE, PLACE_DESTINATION } Place;

typedef struct {
    const char *name;
    ParameterKind kind;
    const char *value; /* What help shows for the value. */
    const char *about;
    char letter;
    bool optional, repeats; /* For an argument. One that repeats is the last, and its value has words. */
    int64_t least, most;    /* For a number. */
    const char *fallback;   /* The default as it would be typed, which help then adds to `about`. */
    bool by_position;       /* For the commands that speak XProf's way. */
    Place place;
} Parameter;

typedef struct {
    const char *text; /* NULL when it was not given. */
    int64_t number;   /* For a choice, its position; for choices, a bit for each position. */
    char **words;     /* There are `number` of them. */
} Value;

typedef struct Command Command;

/* Runs a command line to its exit code. */
typedef int ProgramEntry(int count, char **args);

/* What `anyprof mcp` tells an agent of a command. */
typedef enum { COMMAND_READS, COMMAND_WRITES, COMMAND_NO_TOOL } CommandEffect;

typedef struct {
    const char *program; /* As it was started. */
    const Command *command;
    const Parameter *parameters[COMMAND_MOST_PARAMETERS];
    Value values[COMMAND_MOST_PARAMETERS];
    size_t count;
    bool was_understood; /* Its words were all read. */
    Notices notices;
    ProgramEntry *entry; /* For a forked process to start again from. */
    Status outcome;      /* The exit code of a command that ran, but whose answer is no. */
} Invocation;

struct Command {
    const char *name;
    const char *summary;
    const char *details;
    const char *examples;

    /* Lists that each end in a parameter without a name. Commands share some. */
    const Parameter *parameters[4];

    /* Prints its results. Damage goes to the invocation's notices. */
    bool (*run)(Invocation *invocation, Error *err);

    bool speaks_xprof; /* In its flags and its errors. It is then the start of an AgentCommand. */
    CommandEffect effect;
};

/* Every command in turn, and then NULL. */
const Command *command_at(size_t position);

extern const Parameter common_parameters[];
bool is_common_parameter(const Parameter *parameter);

#define BYPASS_CACHE_PARAMETER {"bypass_cache", PARAMETER_SWITCH, .about = "Read the profile again, and not the index"}

const Command *command_named(const char *name);

/* Lists the command's parameters, its own and then the common ones, with no values yet. */
void invocation_init(Invocation *invocation, const Command *command);

/* Reads the arguments that follow the command's name, which stands in `args[0]`. */
bool invocation_parse(Invocation *invocation, int count, char **args, Error *err);

/* Runs the command, after fetching its sources and before sending its results to a remote destination. */
bool invocation_run(Invocation *invocation, Error *err);

/* Checks the text that `value` holds, and reads its number. */
bool read_typed_value(const Parameter *parameter, Value *value, Error *err);

/* Always returns false. */
bool refuse_flag(const Invocation *invocation, const char *typed, Error *err);

/* Tells apart the invocations whose results may differ. */
Str invocation_key(const Invocation *invocation, Arena *arena);

/* The command must have a parameter of this name. */
const Parameter *parameter_named(const Invocation *invocation, const char *name);
Value value_of(const Invocation *invocation, const char *name);

static inline bool is_given(const Invocation *invocation, const char *name)
{
    return value_of(invocation, name).text != NULL;
}

static inline int64_t number_or(const Invocation *invocation, const char *name, int64_t usual)
{
    return is_given(invocation, name) ? value_of(invocation, name).number : usual;
}

static inline const char *text_or(const Invocation *invocation, const char *name, const char *usual)
{
    return is_given(invocation, name) ? value_of(invocation, name).text : usual;
}

/* Hyphens and underscores count as the same. */
bool is_spelled(Str typed, const char *name);

/* Keeps, of the words that it is shown, the one that the user most likely meant. */
typedef struct {
    Str typed;
    const char *best;
    size_t distance;
} Suggestion;

void suggestion_consider(Suggestion *suggestion, const char *word);

/* help.c */
extern const char program_summary[], exit_codes[];
void add_synopsis(Buffer *out, const Invocation *invocation);

/* Such as "-o, --output DIR". */
void add_spelling(Buffer *out, const Parameter *parameter);
void print_overview(void);
void print_help(const Command *command);
