/* json_result.h: what the JSON results of all commands end with. */
#pragma once
#include "base/notices.h"
#include "codec/json_write.h"

/* Adds "partial", "damage" and "warnings" to the open object, closes it, and prints it. */
void print_json_result(Buffer *out, Notices *notices);

/* Prints {"error": {"code": N, "message": "..."}}. */
void print_json_error(const Error *err);

/* Closes the object as it is, and prints it. */
void print_json_object(Buffer *out);
