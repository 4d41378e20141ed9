/* Objects in V8's heap. Each is given as a tagged pointer, and may be anything by now. */
#pragma once

#include "daemon/code/module/remote.h"
#include "daemon/code/runtime/v8/layout.h"

#define V8_WORD sizeof(uint64_t)
#define V8_NO_TYPE (-1)
/* Of an array, of words or of bytes. */
#define V8_ARRAY_LENGTH 8
#define V8_ARRAY_DATA 16

struct v8_heap {
    struct remote *remote;
    struct v8_build build;
    uint64_t serial; /* tells its functions from those of any other process */
};

static inline bool v8_is_object(uint64_t word)
{
    return word % V8_WORD == V8_OBJECT_TAG;
}

static inline bool v8_is_number(uint64_t word)
{
    return (uint32_t)word == 0;
}

static inline int32_t v8_number(uint64_t word)
{
    return (int32_t)(word >> 32);
}

/* These two give 0 for what is no object, or is not there. */
uint64_t v8_field(const struct v8_heap *heap, uint64_t object, size_t offset);
uint64_t v8_item(const struct v8_heap *heap, uint64_t array, int64_t index);

/* Appends an array of bytes, unless it is very long. */
bool v8_bytes_append(const struct v8_heap *heap, uint64_t array, struct buffer *out);

/* The type of the objects that have MAP. */
int v8_type_of_map(const struct v8_heap *heap, uint64_t map);
bool v8_has_type(const struct v8_heap *heap, uint64_t object, enum v8_constant type);
bool v8_is_string(const struct v8_heap *heap, uint64_t object);

/* In characters; 0 for what is no string. */
size_t v8_string_length(const struct v8_heap *heap, uint64_t string);
/* Appends COUNT characters from START on, each as a uint16_t. */
bool v8_string_read(const struct v8_heap *heap, uint64_t string, size_t start, size_t count,
                    struct buffer *out);
/* Appends all of a short one, as UTF-8. */
bool v8_name_append(const struct v8_heap *heap, uint64_t string, struct buffer *out);
