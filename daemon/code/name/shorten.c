#include "daemon/code/name/shorten.h"

#include "proto/base/text.h"

#include <inttypes.h>
#include <sys/param.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define MARK "...#"
#define ENDING_LENGTH (sizeof(MARK) - 1 + 16)
#define REPLACEMENT_LENGTH 3

/* How many bytes of NAME, in whole characters, take at most MAX in the stream. */
static size_t fitting_length(const char *name, size_t length, size_t max)
{
    if (length <= max / REPLACEMENT_LENGTH)
        return length;
    size_t at = 0;
    for (size_t taken = 0; at < length;) {
        size_t character = text_character_length(name + at, length - at);
        taken += character ?: REPLACEMENT_LENGTH;
        if (taken > max)
            break;
        at += character ?: 1;
    }
    return at;
}

void shorten(struct buffer *out, size_t start, size_t max, const char *whole, size_t length)
{
    const char *name = buffer_string(out) + start;
    size_t present = out->length - start;
    if (fitting_length(name, present, max) == present)
        return;
    uint64_t hash = XXH3_64bits(whole, length);
    out->length = start + fitting_length(name, present, max - ENDING_LENGTH);
    buffer_printf(out, MARK "%016" PRIx64, hash);
}

void shorten_in_place(struct buffer *out, size_t start, size_t max)
{
    shorten(out, start, max, buffer_string(out) + start, out->length - start);
}

void shorten_append(struct buffer *out, const char *name, size_t length, size_t max)
{
    size_t start = out->length;
    buffer_append(out, name, MIN(length, max + 1));
    shorten(out, start, max, name, length);
}

bool shorten_has_cut(const char *name)
{
    size_t length = strlen(name);
    return length >= ENDING_LENGTH && text_after(name + length - ENDING_LENGTH, MARK);
}
