#include "base/library_sort.h"

#include <algorithm>

void library_sort(PairEntry *entries, size_t count)
{
    std::sort(entries, entries + count, [](const PairEntry &a, const PairEntry &b) {
        return a.major != b.major ? a.major < b.major : a.minor < b.minor;
    });
}
