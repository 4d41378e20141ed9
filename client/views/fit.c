#include "client/views/fit.h"

#include "proto/base/text.h"
#include "proto/query/label.h"

#include <locale.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <wchar.h>

/* However narrow the terminal, a name keeps this much. */
#define NAME_COLUMNS_MIN 16

struct room fit_find_room(void)
{
    uint64_t columns = 0;
    struct winsize size = {0};
    if (text_parse_uint(getenv("COLUMNS") ?: "", INT32_MAX, &columns) < 0 || columns == 0)
        columns = ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
    setlocale(LC_CTYPE, "");
    return columns > 0 ? (struct room){columns, columns}
                       : (struct room){PIPE_COLUMNS, PIPE_COLUMNS_MAX};
}

/* Steps over one character, and returns its width. */
static size_t step(const char **at)
{
    wchar_t character = L' ';
    size_t length = MAX(text_character_length(*at, strnlen(*at, MB_LEN_MAX)), 1);
    if (length > 1 && mbtowc(&character, *at, length) < 0)
        character = L' ';
    *at += length;
    return wcwidth(character) < 0 ? 1 : wcwidth(character);
}

size_t fit_width(const char *text)
{
    size_t width = 0;
    while (*text) {
        size_t n_plain = text_count_plain(text);
        text += n_plain;
        width += n_plain + (*text ? step(&text) : 0);
    }
    return width;
}

void fit_cut(struct buffer *line, size_t columns)
{
    const char *at = buffer_string(line);
    if (fit_width(at) <= columns)
        return;
    /* The last character may be a wide one. */
    for (size_t used = 0; used + 2 + strlen(LABEL_ELLIPSIS) <= columns;)
        used += step(&at);
    line->length = at - line->data;
    buffer_append_string(line, LABEL_ELLIPSIS);
}

static void append_short_paths(struct buffer *out, const char *text, bool keeps_folder)
{
    for (size_t length; *text; text += length) {
        length = MAX(strcspn(text, " (<,"), 1);
        const char *last = memrchr(text, '/', length);
        const char *kept = last && keeps_folder ? memrchr(text, '/', last - text) : last;
        bool is_long = kept && (size_t)(kept - text) > strlen(LABEL_ELLIPSIS);
        buffer_append_string(out, is_long ? LABEL_ELLIPSIS : "");
        buffer_append(out, is_long ? kept : text,
                      is_long ? (size_t)(text + length - kept) : length);
    }
}

/* The end tells more than the start, which is mostly namespaces. A first field that leaves room,
 * such as a file and its line, stays whole. */
static void append_ends(struct buffer *out, const char *text, size_t columns)
{
    size_t left = fit_width(text);
    if (left <= columns) {
        buffer_append_string(out, text);
        return;
    }
    const char *at = text;
    size_t used = 0;
    const char *gap = strstr(text, "  ");
    size_t field =
        gap && (size_t)(gap - text) < columns - columns / 3 ? gap - text + strlen("  ") : 0;
    while (used < MAX(columns / 3, field))
        used += step(&at);
    buffer_append(out, text, at - text);
    buffer_append_string(out, LABEL_ELLIPSIS);
    for (left -= used; used + strlen(LABEL_ELLIPSIS) + left > columns;)
        left -= step(&at);
    buffer_append_string(out, at);
}

void fit_append(struct buffer *line, const char *text, struct room room)
{
    size_t used = fit_width(buffer_string(line));
    size_t columns = MAX(room.columns, used + NAME_COLUMNS_MIN) - used;
    size_t columns_max = MAX(room.columns_max, used + NAME_COLUMNS_MIN) - used;
    if (fit_width(text) <= MIN(columns, columns_max)) {
        buffer_append_string(line, text);
        return;
    }
    AUTO_BUFFER struct buffer shortened = {0};
    AUTO_BUFFER struct buffer with_short_paths = {0};
    const char *fitted = text;
    for (int depth = LABEL_DEPTH_MAX; depth >= 0 && fit_width(fitted) > columns; depth--) {
        buffer_clear(&shortened);
        label_append_shortened(&shortened, text, depth);
        fitted = buffer_string(&shortened);
    }
    const char *with_paths = fitted;
    for (int n_folders = 1; n_folders >= 0 && fit_width(fitted) > columns_max; n_folders--) {
        buffer_clear(&with_short_paths);
        append_short_paths(&with_short_paths, with_paths, n_folders > 0);
        fitted = buffer_string(&with_short_paths);
    }
    append_ends(line, fitted, columns_max);
}
