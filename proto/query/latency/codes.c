#include "proto/query/latency/codes.h"

#include "proto/base/text.h"
#include "proto/wire/event_ids.h"

#include <ctype.h>

#define BLANKS " \t"

static int parse_id(const char *word, uint32_t *debugid, struct error *error)
{
    char *end = NULL;
    unsigned long long value = strtoull(word, &end, 16);
    if (!isxdigit((unsigned char)word[0]) || *end != '\0')
        return error_set(error, ERROR_INVALID_CONFIG,
                         "\"%.40s\" is not a hex id; write a line like `0x21010004 cache_miss`",
                         word);
    if (value > UINT32_MAX)
        return error_set(error, ERROR_INVALID_CONFIG,
                         "%.40s is too large; a debug id has at most 8 hex digits", word);
    *debugid = (uint32_t)value;
    return 0;
}

/* A # inside a word is part of the name. */
static void cut_comment_and_blanks(char *line)
{
    char *end = line;
    for (char *at = line; *at && !(*at == '#' && (at == line || isblank((unsigned char)at[-1])));
         at++)
        if (!isblank((unsigned char)*at))
            end = at + 1;
    *end = '\0';
}

static int parse_line(struct codes *codes, char *line, struct error *error)
{
    cut_comment_and_blanks(line);
    char *name = line + strspn(line, BLANKS);
    const char *id = strsep(&name, BLANKS);
    if (id[0] == '\0')
        return 0;
    uint32_t debugid = 0;
    if (parse_id(id, &debugid, error) < 0)
        return error_code(error);
    if (!name)
        return error_set(error, ERROR_INVALID_CONFIG, "%.40s has no name; write one after a space",
                         id);
    name += strspn(name, BLANKS);
    if (strlen(name) > CODES_NAME_MAX)
        return error_set(error, ERROR_LIMIT_EXCEEDED, "the name is over %d bytes; shorten it",
                         CODES_NAME_MAX);

    uint32_t event = debugid & DEBUGID_EVENT_MASK;
    char *stored = table_find(&codes->names, &event, sizeof(event));
    if (stored)
        table_remove(&codes->names, stored);
    stored = table_insert(&codes->names, &event, sizeof(event), strlen(name) + 1, NULL);
    memcpy(stored, name, strlen(name) + 1);
    return 0;
}

int codes_parse(struct codes *codes, const char *text, size_t length, struct error *error)
{
    AUTO_BUFFER struct buffer copy = {0};
    buffer_append(&copy, text, length);
    char *line = buffer_string(&copy);
    const char *end = line + length;
    if (text_after(line, "\xff\xfe") || text_after(line, "\xfe\xff"))
        return error_set(error, ERROR_INVALID_CONFIG, "line 1: this is UTF-16; save it as UTF-8");
    if (text_after(line, BYTE_ORDER_MARK))
        line += strlen(BYTE_ORDER_MARK);

    for (size_t number = 1; line < end; number++) {
        char *line_end = line + strcspn(line, "\r\n");
        if (line_end < end && *line_end == '\0')
            return error_set(error, ERROR_INVALID_CONFIG,
                             "line %zu: it holds a zero byte; give a text file", number);
        char *next = line_end + (text_after(line_end, "\r\n") ? 2 : 1);
        *line_end = '\0';
        if (parse_line(codes, line, error) < 0)
            return error_prefix(error, "line %zu", number);
        line = next;
    }
    return 0;
}

const char *codes_find(const struct codes *codes, uint32_t debugid)
{
    uint32_t event = debugid & DEBUGID_EVENT_MASK;
    return TABLE_FIND(&codes->names, event);
}

void codes_done(struct codes *codes)
{
    table_done(&codes->names);
}
