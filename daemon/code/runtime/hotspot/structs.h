/* Where a JVM keeps things, from the tables that it publishes for its own debuggers. */
#pragma once

#include "daemon/code/module/remote.h"

/* From this version on, a method's tables are outside its code, and its members are offsets where
 * they were pointers. */
#define JVM_SPLIT_VERSION 23

/* The address of a variable, the offset of a member, or with _BYTES the size of a type. */
enum jvm_field {
    JVM_CODE_HEAPS,
    JVM_CODE_LOW,
    JVM_CODE_HIGH,
    JVM_CALL_STUB_RETURN,
    JVM_COLLECTOR,
    JVM_COLLECTOR_COUNT,
    JVM_ARRAY_LENGTH,
    JVM_ARRAY_DATA,
    JVM_HEAP_MEMORY,
    JVM_HEAP_MAP,
    JVM_HEAP_SHIFT,
    JVM_SPACE_LOW,
    JVM_SPACE_HIGH,
    JVM_BLOCK_BYTES,
    JVM_BLOCK_USED,
    JVM_BLOB_NAME,
    JVM_BLOB_SIZE,
    JVM_BLOB_FRAME_SIZE,
    JVM_BLOB_FRAME_COMPLETE,
    JVM_NMETHOD_ID,
    JVM_NMETHOD_ORIGINAL_PC,
    JVM_NMETHOD_STUBS,
    JVM_NMETHOD_PCS,
    JVM_PC_BYTES,
    JVM_PC_OFFSET,
    JVM_PC_SCOPE,
    JVM_METHOD_CONST,
    JVM_CONST_BYTES,
    JVM_CONST_POOL,
    JVM_CONST_WORDS,
    JVM_CONST_CODE_SIZE,
    JVM_CONST_NAME,
    JVM_CONST_SIGNATURE,
    JVM_POOL_BYTES,
    JVM_POOL_HOLDER,
    JVM_POOL_SOURCE,
    JVM_CLASS_POOL,
    JVM_CLASS_NAME,
    JVM_SYMBOL_LENGTH,
    JVM_SYMBOL_BODY,
    JVM_CONST_FLAGS,
    JVM_NMETHOD_METHOD,
    JVM_BLOB_CODE,
    JVM_NMETHOD_DEOPT,
    JVM_NMETHOD_DEOPT_HANDLE,
    JVM_NMETHOD_SCOPES,
    JVM_NMETHOD_METADATA,
    JVM_NMETHOD_PCS_END, /* only before JVM_SPLIT_VERSION; the rest only since */
    JVM_NMETHOD_IMMUTABLE,
    JVM_BLOB_MUTABLE,
    JVM_FIELD_COUNT,
};

/* The addresses of the pointers to those tables. */
struct jvm_tables {
    uint64_t members;
    uint64_t types;
};

struct jvm {
    struct remote *remote;
    struct jvm_collection *collection;
    int version;
    uint64_t serial; /* tells its methods from those of any other process */
    uint64_t fields[JVM_FIELD_COUNT];
};

/* Fills the fields. Returns -EIO if the tables cannot be read, and -ENOENT if one is not there. */
int jvm_read_fields(struct jvm *jvm, struct jvm_tables tables);

/* A member of SIZE bytes of OBJECT, or with no OBJECT a variable; 0 if it cannot be read. */
static inline uint64_t jvm_number(const struct jvm *jvm, uint64_t object, enum jvm_field field,
                                  size_t size)
{
    return remote_number(jvm->remote, object + jvm->fields[field], size);
}

static inline uint64_t jvm_pointer(const struct jvm *jvm, uint64_t object, enum jvm_field field)
{
    return jvm_number(jvm, object, field, sizeof(uint64_t));
}

static inline uint32_t jvm_int(const struct jvm *jvm, uint64_t object, enum jvm_field field)
{
    return jvm_number(jvm, object, field, sizeof(uint32_t));
}

/* For a member that was a pointer, and became an offset from BASE. */
static inline uint64_t jvm_address(const struct jvm *jvm, uint64_t object, enum jvm_field field,
                                   uint64_t base)
{
    return jvm->version < JVM_SPLIT_VERSION ? jvm_pointer(jvm, object, field)
                                            : base + jvm_int(jvm, object, field);
}

/* Reads one of HotSpot's compressed numbers at *ADDRESS, and moves past it. */
uint32_t jvm_read_compressed(const struct jvm *jvm, uint64_t *address);
