/* Makes a table's names fit its width. */
#pragma once

#include "proto/base/buffer.h"

/* A pipe has no width. Template arguments are shortened to the first, and the rest to the second.
 */
#define PIPE_COLUMNS 120
#define PIPE_COLUMNS_MAX 200

struct room {
    size_t columns;
    size_t columns_max;
};

/* $COLUMNS, or the width of the terminal on standard output. */
struct room fit_find_room(void);
/* The columns that TEXT takes. It is printable. */
size_t fit_width(const char *text);
/* Cuts the end of LINE, which is printable, if it is wider than COLUMNS. */
void fit_cut(struct buffer *line, size_t columns);
/* Appends TEXT, which is printable, to LINE, leaving out as little as makes that fit: template
 * arguments, then the outer folders of paths, and last its middle. */
void fit_append(struct buffer *line, const char *text, struct room room);
