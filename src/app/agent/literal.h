/* literal.h: an option's value as XProf's command line reads it: a Python literal if it is one, and else text. */
#pragma once
#include "base/arena.h"

typedef enum { LITERAL_NONE, LITERAL_BOOL, LITERAL_INT, LITERAL_REAL, LITERAL_TEXT, LITERAL_LIST } LiteralKind;

typedef struct Literal {
    LiteralKind kind; /* Tuples, sets and the keys of dicts are lists too. */
    int64_t integer;  /* Stops at the ends of its range. */
    double real;      /* Also set for an integer. */
    const char *text; /* Text without its quotes, or anything else as it was typed. */
    VEC(struct Literal) items;
} Literal;

Literal literal_parse(Arena *arena, const char *typed);

/* What Python's `bool` says. */
bool literal_is_true(const Literal *literal);
