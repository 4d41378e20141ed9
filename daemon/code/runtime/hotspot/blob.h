/* HotSpot's generated code comes in blobs: the interpreter, stubs, and compiled methods. */
#pragma once

#include "daemon/code/runtime/hotspot/structs.h"

#define BLOB_NAME_BYTES 48

enum blob_kind {
    BLOB_STUB,
    BLOB_ADAPTER, /* between the conventions of the interpreter and of compiled code */
    BLOB_INTERPRETER,
    BLOB_METHOD,
};

struct blob {
    enum blob_kind kind;
    uint64_t start;
    uint64_t code;
    uint64_t end;
    uint64_t frame_bytes; /* with the return address; 0 if it varies */
    uint64_t body;        /* where that frame is complete */
    char name[BLOB_NAME_BYTES + 1];
};

bool jvm_holds_code(const struct jvm *jvm, uint64_t address);
bool blob_find(const struct jvm *jvm, uint64_t address, struct blob *blob);

/* The rest are for a compiled method. */

/* Where its body ends, and the stubs through which it calls the interpreter begin. */
uint64_t blob_stubs(const struct jvm *jvm, const struct blob *blob);
/* A frame that is to be deoptimised returns to a handler. If ADDRESS is one, this gives how far
 * above the stack pointer the true address is kept. */
bool blob_is_deoptimised(const struct jvm *jvm, const struct blob *blob, uint64_t address,
                         uint64_t *offset);
