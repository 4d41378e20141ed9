/* A Java method's name, file and lines. */
#pragma once

#include "daemon/code/module/lexicon.h"
#include "daemon/code/runtime/hotspot/structs.h"

/* As the bytecode index of a method that has none to show. */
#define NO_BYTECODE (-1)

struct java_method {
    uint64_t identity; /* changes if another method takes its address */
    uint64_t constant; /* its ConstMethod */
    uint64_t pool;
    uint64_t name; /* these two are symbols */
    uint64_t class_name;
    uint64_t code;
    uint32_t code_size;
    bool is_doubtful; /* the sample may be of another, whose class has been unloaded */
};

/* False unless ADDRESS holds a method of a class that knows it. */
bool java_method_read(const struct jvm *jvm, uint64_t address, struct java_method *method);
/* Null if its names cannot be read. INLINED_INTO may be null. */
const struct language_frame *java_method_describe(const struct jvm *jvm,
                                                  const struct java_method *method, int32_t index,
                                                  const struct language_frame *inlined_into,
                                                  struct lexicon *lexicon);
