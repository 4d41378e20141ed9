/* Allocation that cannot fail, and scope-bound cleanup. Running out of memory ends the process, so
 * whoever stores what a client, a target or a file supplies must set a limit first. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define ARRAY_LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define ARRAY_FOREACH(item, array, count) \
    for (__typeof__((array)[0]) *item = (array); item && item < (array) + (count); item++)
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

#define KIB ((size_t)1024)
#define MIB (1024 * KIB)

struct bytes {
    const uint8_t *data;
    size_t size;
};

void *xmalloc(size_t size) __attribute__((returns_nonnull));
void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *xrealloc(void *memory, size_t size) __attribute__((returns_nonnull));
void *xcopy(const void *memory, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *text) __attribute__((returns_nonnull));
char *xstrndup(const char *text, size_t length) __attribute__((returns_nonnull));
char *xasprintf(const char *format, ...) PRINTF_LIKE(1) __attribute__((returns_nonnull));
/* For a part in a table of hooks: SIZE zeroed bytes that begin with a pointer to OWNER, or with no
 * SIZE the owner itself. */
void *state_new(void *owner, size_t size);
void *array_grow(void *array, size_t *capacity, size_t needed, size_t item_size)
    __attribute__((returns_nonnull));

/* A TYPE on the heap, with the members given and the rest zeroed. */
#define XNEW(type, ...) ((type *)xcopy(&(type){__VA_ARGS__}, sizeof(type)))

/* Makes room for NEEDED items. New items are not initialised. */
#define ARRAY_RESERVE(array, capacity, needed) \
    ((array) = array_grow((array), &(capacity), (needed), sizeof(__typeof__(*(array)))))

/* Adds one uninitialised item and yields its address. */
#define ARRAY_PUSH(array, count, capacity) \
    (ARRAY_RESERVE(array, capacity, (count) + 1), &(array)[(count)++])

/* How many items have a MEMBER, a uint64_t by which they are sorted, of at most VALUE. */
#define ARRAY_COUNT_UP_TO(array, count, member, value) \
    array_count_up_to(array, count, sizeof(*(array)), offsetof(__typeof__(*(array)), member), value)

static inline size_t array_count_up_to(const void *array, size_t count, size_t item_size,
                                       size_t member, uint64_t value)
{
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (*(const uint64_t *)((const char *)array + middle * item_size + member) > value)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static inline size_t page_size(void)
{
    return getpagesize();
}

static inline int compare_numbers(uint64_t left, uint64_t right)
{
    return (left > right) - (left < right);
}

static inline void close_fd(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

static inline void free_pointer(void *pointer)
{
    free(*(void **)pointer);
}

static inline void close_file(FILE **file)
{
    if (*file)
        fclose(*file);
}

static inline int take_fd(int *fd)
{
    int taken = *fd;
    *fd = -1;
    return taken;
}

#define CLEANUP(function) __attribute__((cleanup(function)))
#define AUTO_FREE CLEANUP(free_pointer)
#define AUTO_CLOSE CLEANUP(close_fd)
#define AUTO_FCLOSE CLEANUP(close_file)

/* Hands a pointer over to a new owner, so that its cleanup does nothing. */
#define TAKE(pointer)                         \
    ({                                        \
        __typeof__(pointer) taken_ = pointer; \
        (pointer) = NULL;                     \
        taken_;                               \
    })
