/* A worker's database of calls, kernels and collectives. */
#include "base/sort.h"
#include "import/serving/reading.h"

void operators_read(Source *source, SqliteReader *reader)
{
    static const char *const queries[] = {
        [OPERATOR_CALL] = "SELECT name, start, end, correlationId, threadId, 0 FROM Api",
        [OPERATOR_KERNEL] = "SELECT name, start, end, correlationId, streamId, deviceId FROM Kernel",
        [OPERATOR_COLLECTIVE] = "SELECT name, start, end, correlationId, streamId, deviceId FROM Communication",
    };
    Arena scratch = {0};
    Map call_names = {0};

    for (size_t kind = 0; kind < COUNT_OF(queries); kind++) {
        FOR_EACH_ROW (reader, queries[kind]) {
            StrId name = intern_untrusted(&source->strings, sqlite_reader_text(reader, 0));
            StrId *call_name = map_at(&call_names, &scratch, (uint64_t)sqlite_reader_int(reader, 3));
            if (kind == OPERATOR_CALL && !*call_name)
                *call_name = name;

            int64_t start_ns = believable_time(sqlite_reader_int(reader, 1));
            *VEC_ADD(&source->arena, &source->operators) = (ServingOperator){
                .start_ns = start_ns,
                .end_ns = MAX(start_ns, believable_time(sqlite_reader_int(reader, 2))),
                .name = kind == OPERATOR_KERNEL && *call_name ? *call_name : name,
                .lane = (uint32_t)sqlite_reader_int(reader, 4),
                .device = (uint16_t)sqlite_reader_int(reader, 5),
                .kind = (uint16_t)kind,
            };
        }
    }
    VEC_SORT_BY(&source->operators, start_ns);
    arena_free(&scratch);
}
