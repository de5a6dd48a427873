/* library_sort.h: the C++ library's sort, for results that depend on where it leaves equal entries. */
#pragma once
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    uint64_t major, minor;
    uint32_t item;
} PairEntry;

void library_sort(PairEntry *entries, size_t count);

#ifdef __cplusplus
}
#endif
