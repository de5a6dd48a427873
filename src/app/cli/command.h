/* command.h: a command is a row that says what it takes. Parsing, help and suggestions all follow from the rows. */
#pragma once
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

typedef struct {
    const char *name;
    ParameterKind kind;
    const char *value; /* What help shows for the value. */
    const char *about;
    char letter;
    bool optional;       /* For an argument. */
    int64_t least, most; /* For a number. */
} Parameter;

typedef struct {
    const char *text; /* NULL when it was not given. */
    int64_t number;   /* For a choice, its position; for choices, a bit for each position. */
    char **words;     /* There are `number` of them. */
} Value;

typedef struct Command Command;

typedef struct {
    const Command *command;
    const Parameter *parameters[COMMAND_MOST_PARAMETERS];
    Value values[COMMAND_MOST_PARAMETERS];
    size_t count;
    Notices notices;
    Status outcome; /* The exit code of a command that ran, but whose answer is no. */
} Invocation;

struct Command {
    const char *name;
    const char *summary;
    const char *details;
    const char *examples;

    /* Lists that each end in a parameter without a name. Commands share some. */
    const Parameter *parameters[3];

    /* Prints its results. Damage goes to the invocation's notices. */
    bool (*run)(Invocation *invocation, Error *err);
};

extern const Command *const commands[];
extern const size_t command_count;
extern const Parameter common_parameters[];

const Command *command_named(const char *name);

/* Lists the command's parameters, its own and then the common ones, with no values yet. */
void invocation_init(Invocation *invocation, const Command *command);

/* Reads the arguments that follow the command's name, which stands in `args[0]`. */
bool invocation_parse(Invocation *invocation, int count, char **args, Error *err);

/* The command must have a parameter of this name. */
Value value_of(const Invocation *invocation, const char *name);

static inline bool is_given(const Invocation *invocation, const char *name)
{
    return value_of(invocation, name).text != NULL;
}

/* Keeps, of the words that it is shown, the one that the user most likely meant. */
typedef struct {
    Str typed;
    const char *best;
    size_t distance;
} Suggestion;

void suggestion_consider(Suggestion *suggestion, const char *word);

/* help.c */
void print_overview(void);
void print_help(const Command *command);
