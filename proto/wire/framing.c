#include "proto/wire/framing.h"

#include "proto/base/text.h"

#include <ctype.h>
#include <strings.h>
#include <sys/param.h>

struct span framing_rest(const struct framing *framing)
{
    size_t length = framing->input.length - framing->consumed;
    return (struct span){length > 0 ? framing->input.data + framing->consumed : "", length};
}

static int too_long(const struct framing *framing, struct error *error)
{
    return error_set(error, ERROR_LIMIT_EXCEEDED, "a message is longer than the limit of %zu bytes",
                     framing->message_max);
}

static int next_line(struct framing *framing, struct span *message, struct error *error)
{
    struct span rest = framing_rest(framing);
    const char *newline =
        memchr(rest.text + framing->searched, '\n', rest.length - framing->searched);
    size_t length = newline ? (size_t)(newline - rest.text) : rest.length;
    if (length > framing->message_max)
        return too_long(framing, error);
    framing->searched = newline ? 0 : length;
    if (!newline)
        return 0;
    framing->consumed += length + 1;
    *message = (struct span){rest.text, length};
    return 1;
}

static int parse_header(char *line, uint64_t *length)
{
    static const char name[] = "content-length:";
    if (strncasecmp(line, name, strlen(name)) != 0)
        return strchr(line, ':') ? 0 : -EINVAL;
    char *value = line + strlen(name);
    value += strspn(value, " \t");
    value[strcspn(value, " \t")] = '\0';
    return text_parse_uint(value, INT64_MAX, length);
}

static int bad_headers(struct error *error)
{
    return error_set(error, ERROR_INVALID_CONFIG,
                     "malformed headers; send \"Content-Length: N\", an empty line and N bytes of "
                     "JSON, with at most %d bytes of headers",
                     FRAMING_HEADERS_MAX);
}

static int next_with_headers(struct framing *framing, struct span *message, struct error *error)
{
    struct span rest = framing_rest(framing);
    size_t window = MIN(rest.length, FRAMING_HEADERS_MAX);
    uint64_t length = UINT64_MAX;
    size_t at = 0;
    for (bool blank = false; !blank || length == UINT64_MAX;) {
        const char *newline = memchr(rest.text + at, '\n', window - at);
        if (!newline)
            return window == FRAMING_HEADERS_MAX ? bad_headers(error) : 0;
        AUTO_FREE char *line = xstrndup(rest.text + at, newline - (rest.text + at));
        line[strcspn(line, "\r")] = '\0';
        blank = line[0] == '\0';
        /* Blank lines may follow the previous message, but not a header block without a length. */
        bool after_header = at > 2;
        if (blank ? after_header && length == UINT64_MAX : parse_header(line, &length) < 0)
            return bad_headers(error);
        at = newline + 1 - rest.text;
    }
    if (length > framing->message_max)
        return too_long(framing, error);
    if (rest.length - at < length)
        return 0;
    framing->consumed += at + length;
    *message = (struct span){rest.text + at, length};
    return 1;
}

static bool is_blank(struct span line)
{
    for (size_t i = 0; i < line.length; i++)
        if (!isspace((unsigned char)line.text[i]))
            return false;
    return true;
}

int framing_next(struct framing *framing, struct span *message, struct error *error)
{
    while (framing->consumed < framing->input.length) {
        if (framing->style == FRAMING_UNKNOWN)
            framing->style =
                (framing->input.data[0] | 0x20) == 'c' ? FRAMING_HEADERS : FRAMING_LINES;
        bool lines = framing->style == FRAMING_LINES;
        int result =
            lines ? next_line(framing, message, error) : next_with_headers(framing, message, error);
        if (result == 0)
            break;
        if (result < 0 || !lines || !is_blank(*message))
            return result;
    }
    buffer_consume(&framing->input, framing->consumed);
    framing->consumed = 0;
    return 0;
}

void framing_done(struct framing *framing)
{
    buffer_done(&framing->input);
}

struct framing_wrapper framing_wrap(enum framing_style style, size_t length)
{
    struct framing_wrapper wrapper = {.after = style == FRAMING_HEADERS ? "" : "\n"};
    if (style == FRAMING_HEADERS)
        snprintf(wrapper.before, sizeof(wrapper.before), "Content-Length: %zu\r\n\r\n", length);
    return wrapper;
}
