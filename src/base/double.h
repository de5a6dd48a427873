/* double.h: exact conversions between doubles and text, from the C++ library. C's are five times slower. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { DOUBLE_TEXT_MAX = 32 };

/* The shortest text that reads back as `value`, in the notation that Python picks. Returns its length. */
size_t double_print(char text[DOUBLE_TEXT_MAX], double value);

/* As `printf` writes it with "%.*g", for up to 17 digits. */
size_t double_print_digits(char text[DOUBLE_TEXT_MAX], double value, int digits);

/* False unless all of the text is a finite number. */
bool double_parse(const char *text, size_t length, double *value);

#ifdef __cplusplus
}
#endif
