/* grpc.h: one unary gRPC call over plain HTTP/2. It blocks its thread. */
#pragma once
#include "base/buffer.h"
#include "base/error.h"

typedef struct {
    const char *address; /* HOST:PORT */
    const char *method;  /* As "/package.Service/Method". */
    Str message;
    int64_t timeout_ms;

    bool (*is_wanted)(void *context); /* If set, it is asked now and then, and false ends the call. */
    void *context;
} GrpcCall;

/* On success `reply` is the message, within `received`. The caller frees `received` either way. A server that cannot be
 * reached gives STATUS_PATH. */
bool grpc_call(const GrpcCall *call, Buffer *received, Str *reply, Error *err);
