#include "proto/base/memory.h"

#include <stdarg.h>
#include <string.h>

static void *checked(void *memory)
{
    if (!memory) {
        fputs("out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *xmalloc(size_t size)
{
    return checked(malloc(size ?: 1));
}

void *xcalloc(size_t count, size_t size)
{
    return checked(calloc(count ?: 1, size ?: 1));
}

void *xrealloc(void *memory, size_t size)
{
    return checked(realloc(memory, size ?: 1));
}

void *xcopy(const void *memory, size_t size)
{
    void *copy = xmalloc(size);
    return size > 0 ? memcpy(copy, memory, size) : copy;
}

char *xstrdup(const char *text)
{
    return checked(strdup(text));
}

char *xstrndup(const char *text, size_t length)
{
    return checked(strndup(text, length));
}

char *xasprintf(const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return checked(length < 0 ? NULL : text);
}

void *array_grow(void *array, size_t *capacity, size_t needed, size_t item_size)
{
    if (array && needed <= *capacity)
        return array;
    size_t doubled = *capacity ? *capacity * 2 : 8;
    *capacity = needed > doubled ? needed : doubled;
    return checked(reallocarray(array, *capacity, item_size));
}

void *state_new(void *owner, size_t size)
{
    return size > 0 ? memcpy(xcalloc(1, size), &owner, sizeof(owner)) : owner;
}
