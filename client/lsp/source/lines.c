#include "client/lsp/source/lines.h"

#include "client/views/source_files.h"
#include "proto/base/text.h"

static void find_starts(struct lines *lines)
{
    const char *text = buffer_string(&lines->text);
    lines->count = 0;
    *ARRAY_PUSH(lines->starts, lines->count, lines->capacity) = 0;
    for (size_t i = 0; i < lines->text.length; i++)
        if (text[i] == '\n' || (text[i] == '\r' && text[i + 1] != '\n'))
            *ARRAY_PUSH(lines->starts, lines->count, lines->capacity) = i + 1;
}

void lines_replace(struct lines *lines, size_t start, size_t end, struct span new)
{
    struct buffer *text = &lines->text;
    buffer_reserve(text, new.length);
    memmove(text->data + start + new.length, text->data + end, text->length - end);
    memcpy(text->data + start, new.text, new.length);
    text->length += new.length - (end - start);
    find_starts(lines);
}

void lines_read(struct lines *lines, const char *path)
{
    buffer_clear(&lines->text);
    if (source_read(path, &lines->text) < 0)
        buffer_clear(&lines->text);
    find_starts(lines);
}

void lines_done(struct lines *lines)
{
    buffer_done(&lines->text);
    free(lines->starts);
    *lines = (struct lines){0};
}

struct span lines_get(const struct lines *lines, size_t index)
{
    if (index >= lines->count)
        return (struct span){"", 0};
    const char *start = lines->text.data + lines->starts[index];
    const char *end = lines->text.data +
                      (index + 1 < lines->count ? lines->starts[index + 1] : lines->text.length);
    while (end > start && (end[-1] == '\n' || end[-1] == '\r'))
        end--;
    return (struct span){start, end - start};
}

/* Passes one character, and returns its code units. */
static uint32_t step(const char **at, const char *end)
{
    size_t length = text_character_length(*at, end - *at) ?: 1;
    *at += length;
    return length == 4 ? 2 : 1;
}

size_t lines_offset(const struct lines *lines, struct position position)
{
    if (position.line >= lines->count)
        return lines->text.length;
    struct span line = lines_get(lines, position.line);
    const char *at = line.text;
    for (uint64_t column = 0; column < position.character && at < line.text + line.length;)
        column += step(&at, line.text + line.length);
    return at - lines->text.data;
}

struct position lines_position(const struct lines *lines, uint32_t index, const char *at)
{
    struct position position = {index};
    for (const char *next = lines_get(lines, index).text; next < at;)
        position.character += step(&next, at);
    return position;
}

struct position lines_end_of(const struct lines *lines, uint32_t index)
{
    struct span line = lines_get(lines, index);
    return lines_position(lines, index, line.text + line.length);
}
