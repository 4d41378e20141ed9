/* Whether a class or compiled code may have been given its memory after the sample. */
#pragma once

#include "daemon/code/runtime/hotspot/blob.h"
#include "daemon/ipc/raw.h"

/* The latest collection of the whole heap, which is when classes are unloaded. */
struct jvm_collection {
    uint64_t stamp;      /* its end, by the JVM's clock */
    uint64_t ended_by;   /* by ours */
    uint64_t checked_at; /* no other had ended by then */
};

/* For SIZE bytes that have been read, and that tell it from any other. */
bool jvm_may_be_newer(const struct jvm *jvm, uint64_t address, size_t size);
/* For a compiled method, which RAW has at IP. */
bool jvm_code_may_be_newer(const struct jvm *jvm, const struct blob *blob,
                           const struct raw_capture *raw, uint64_t ip);
