/* Where a build of V8 keeps things, from the constants that it publishes for debuggers. */
#pragma once

#include <libelf.h>
#include <stdbool.h>
#include <stdint.h>

enum v8_constant {
    V8_TYPE_SHARED, /* the description of a function, which all its closures share */
    V8_TYPE_SCOPE,
    V8_TYPE_SCRIPT,
    V8_TYPE_ODDBALL, /* such as undefined */
    V8_TYPE_INSTRUCTIONS,
    V8_CLOSURE_SHARED,
    V8_SHARED_SCOPE,
    V8_SHARED_SCRIPT,
    V8_SCOPE_FIRST_LOCAL,
    V8_NUMBER_SHIFT,
    V8_OPTIMISED_LITERALS, /* these three are indexes in the tables of optimised code */
    V8_OPTIMISED_SHARED,
    V8_OPTIMISED_INLINED,
    V8_CONSTANT_COUNT,
};

/* What the constants leave out, or have wrong, about compiled code. */
struct v8_code_layout {
    uint8_t header_bytes;
    uint8_t owner; /* in the header: the object that stands for the code; 0 for the header itself */
    uint8_t optimised; /* these three are in that object */
    uint8_t positions;
    uint8_t size;
    bool wraps_shared; /* in those tables */
    bool has_maglev;   /* as maglev.c knows it */
};

struct v8_build {
    int major;
    int minor;
    int32_t constants[V8_CONSTANT_COUNT];
    struct v8_code_layout code;
};

/* Whether ELF has V8 in it at all. If so, *IS_KNOWN says whether more than the version is set. */
bool v8_build_read(Elf *elf, struct v8_build *build, bool *is_known);
