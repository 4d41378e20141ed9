#include "daemon/code/runtime/v8/script.h"

#include "daemon/host/budget.h"
#include "proto/base/text.h"

#include <ctype.h>
#include <sys/param.h>

#define SCRIPT_SOURCE 8
#define SCRIPT_NAME 16
#define SCRIPT_LINE_OFFSET 24
#define FILE_URL "file://"
#define CHUNK_LENGTH (32 * KIB)
/* About what an entry takes, beside its lines. */
#define SCRIPT_COST 192
#define LINE_SEPARATOR 0x2028
#define PARAGRAPH_SEPARATOR 0x2029

struct line_end {
    uint64_t position;
};

struct script_lines {
    struct line_end *ends;
    size_t count, capacity;
    size_t n_scanned;
    bool follows_return;
};

bool script_append_name(const struct v8_heap *heap, uint64_t script, struct buffer *out)
{
    AUTO_BUFFER struct buffer name = {0};
    uint64_t string = v8_field(heap, script, SCRIPT_NAME);
    if (v8_is_string(heap, string) && !v8_name_append(heap, string, &name))
        return false;
    const char *path = text_after(buffer_string(&name), FILE_URL);
    if (!path)
        buffer_append(out, name.data, name.length);
    for (; path && *path != '\0'; path++) {
        bool is_escape = path[0] == '%' && isxdigit((uint8_t)path[1]) && isxdigit((uint8_t)path[2]);
        buffer_append_char(out, is_escape ? (char)strtoul((char[]){path[1], path[2], 0}, NULL, 16)
                                          : *path);
        path += is_escape ? 2 : 0;
    }
    return true;
}

static bool scan_chunk(struct script_lines *lines, const struct v8_heap *heap, uint64_t script)
{
    AUTO_BUFFER struct buffer text = {0};
    uint64_t source = v8_field(heap, script, SCRIPT_SOURCE);
    size_t length = v8_string_length(heap, source);
    if (length <= lines->n_scanned)
        return false;
    size_t count = MIN(CHUNK_LENGTH, length - lines->n_scanned);
    if (!v8_string_read(heap, source, lines->n_scanned, count, &text) ||
        !remote_is_right_so_far(heap->remote))
        return false;
    ARRAY_FOREACH (unit, (const uint16_t *)text.data, count) {
        if ((*unit == '\n' && !lines->follows_return) || *unit == '\r' || *unit == LINE_SEPARATOR ||
            *unit == PARAGRAPH_SEPARATOR)
            ARRAY_PUSH(lines->ends, lines->count, lines->capacity)->position = lines->n_scanned + 1;
        lines->follows_return = *unit == '\r';
        lines->n_scanned++;
    }
    return true;
}

int32_t scripts_find_line(struct scripts *scripts, const struct v8_heap *heap, uint64_t script,
                          uint32_t position)
{
    size_t room = budget_share(SCRIPTS_BYTES_MAX);
    if (position > SCRIPT_LENGTH_MAX)
        return 0;
    if (scripts->bytes > 2 * room)
        scripts_done(scripts);
    const uint64_t key[] = {script, v8_field(heap, script, V8_SCRIPT_ID)};
    bool created = false;
    struct script_lines *lines =
        TABLE_INSERT(&scripts->by_script, key, struct script_lines, &created);
    size_t before = lines->capacity;
    bool was_read = true;
    while (was_read && lines->n_scanned < position && lines->count * sizeof(*lines->ends) < room)
        was_read = scan_chunk(lines, heap, script);
    scripts->bytes +=
        (created ? SCRIPT_COST : 0) + (lines->capacity - before) * sizeof(*lines->ends);
    if (!was_read)
        return -1;
    int64_t line = 1 + (int64_t)v8_number(v8_field(heap, script, SCRIPT_LINE_OFFSET)) +
                   (int64_t)ARRAY_COUNT_UP_TO(lines->ends, lines->count, position, position);
    return lines->n_scanned >= position && line > 0 && line <= INT32_MAX ? (int32_t)line : 0;
}

void scripts_done(struct scripts *scripts)
{
    TABLE_FOREACH (struct script_lines, lines, &scripts->by_script)
        free(lines->ends);
    table_done(&scripts->by_script);
    scripts->bytes = 0;
}
