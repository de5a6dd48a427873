/* cpu_collectives.h: collectives that the AI CPU carries out, alone or fused with a matrix product (MC2).
 *
 * The host launches one kernel on a group's server stream. While it runs, that kernel puts the collective's tasks on
 * the group's worker streams, and describes them in the AI CPU's log. The host never sees those tasks. */
#pragma once
#include "import/msprof/device.h"

/* What a kernel says of a collective that is not fused. */
typedef struct {
    uint64_t ticks;
    CollectiveCall call;
    uint16_t stream;
} ServedCall;

/* The first or last task of a collective on its main stream. */
typedef struct {
    uint64_t ticks;
    uint32_t run;
    uint16_t server_stream;
    bool is_first;
} ServedBound;

typedef struct {
    VEC(ServedCall) calls;
    VEC(ServedBound) bounds;
    VEC(Transfer) transfers;
    Map transfer_of_run; /* From 1. */
    Map turn_names;
} ServerLog;

/* ai_cpu.c. Its rows are in the device's arena. */
ServerLog ai_cpu_read(Msprof *capture, DeviceLog *log);

/* After `collectives_build`, to whose collectives it adds tasks. */
void cpu_collectives_build(Msprof *capture, DeviceLog *log, ServerLog *server);
