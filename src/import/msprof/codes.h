/* codes.h: the numbers that Ascend records hold, and the names that msprof prints for them. */
#pragma once
#include "base/interner.h"

/* The layer of CANN that reported a host record. */
enum {
    LEVEL_RUNTIME = 5000,
    LEVEL_COMMUNICATION = 5500,
    LEVEL_NODE = 10000,
    LEVEL_MODEL = 15000,
    LEVEL_ACL = 20000,
};

/* What an operator runs on. */
enum {
    CORE_CUBE = 0,
    CORE_CPU = 1,
    CORE_VECTOR = 2,
    CORE_WRITE_BACK = 3,
    CORE_MIX_CUBE = 4,
    CORE_MIX_VECTOR = 5,
    CORE_FFTS_PLUS = 6,
    CORE_DSA = 7,
    CORE_DVPP = 8,
    CORE_COMMUNICATION = 9,
    CORE_INVALID = 11,
    CORE_COMMUNICATION_CPU = 256,
};

/* Kinds of STARS records that are samples. */
enum { STARS_ACCELERATOR_SAMPLE = 0x1A, STARS_SOC_SAMPLE = 0x1C };

enum { RDMA_SEND_PAYLOAD = 1, CODE_UNKNOWN = 65534, CODE_INVALID = 65535 };

/* Each list is in rising order, and ends with a NULL name. */
typedef struct {
    uint32_t value;
    const char *name;
} Code;

extern const Code chip_names[];
extern const Code level_names[];
extern const Code acl_family_names[];
extern const Code core_type_names[];
extern const Code tensor_type_names[];
extern const Code tensor_format_names[];
extern const Code stars_task_names[], stars_950_task_names[];
extern const Code stars_subtask_names[];
extern const Code hwts_task_names[];
extern const Code hccl_data_type_names[];
extern const Code hccl_link_names[];
extern const Code hccl_transport_names[];
extern const Code hccl_rdma_names[];
extern const Code user_event_names[];
extern const Code copy_direction_names[];
extern const Code module_names[];

const char *code_name(const Code *codes, uint32_t value, const char *fallback);

/* The name, or else the number as text. */
StrId code_intern(Interner *strings, const Code *codes, uint32_t value);
