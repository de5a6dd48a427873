/* tables.h: instructions and their operands, as rows of the model. */
#pragma once
#include "import/hlo/facts.h"
#include "model/profile.h"

/* Appends a module's rows, under a `name` such as "jit_step(12)". They do not borrow from the module. */
void hlo_tables_add(Profile *profile, const HloModule *module, Str name);
