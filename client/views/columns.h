/* What the tables on a terminal have in common. */
#pragma once

#include "client/cli/command.h"
#include "client/views/fit.h"
#include "proto/base/duration.h"
#include "proto/query/rows.h"

struct table_style {
    FILE *out;
    uint64_t limit;      /* rows for each measure; 0 for all */
    uint64_t idle_limit; /* the same for idle waits, which should not push others off a screen */
    bool json;
    bool shows_stacks;
    struct room room;
};

#define LIMIT_OPTION                                                                          \
    {                                                                                         \
        "limit", 'n', "ROWS", "at most this many rows; 0 for all (default: 40 on a terminal)" \
    }
#define JSON_OPTION                              \
    {                                            \
        "json", 0, NULL, "print one JSON object" \
    }

/* Reads --limit, --json and --stacks. */
int table_style_from_arguments(const struct arguments *arguments, struct table_style *style,
                               struct error *error);

/* "51.2 ms", or a count. */
struct duration_text columns_weight(const struct measure *measure, uint64_t weight);
/* Appends WEIGHT as a share of WHOLE, and as it is. */
void columns_append_share(struct buffer *line, const struct measure *measure, uint64_t weight,
                          uint64_t whole);
/* In bold on a terminal. */
void columns_print_heading(const struct table_style *style, const char *text);
/* Prints the figures in LINE and then TEXT, which is printable, made to fit; and empties LINE. */
void columns_print_line(const struct table_style *style, struct buffer *line, const char *text);
/* The same with a text that is put together here, and may hold any bytes. */
void columns_print_text(const struct table_style *style, struct buffer *line, const char *format,
                        ...) PRINTF_LIKE(3);
/* The same with what ROW stands for. */
void columns_print_row(const struct table_style *style, struct buffer *line, enum rows_by by,
                       const struct row *row);
/* "150 ms (37.5%), 20 ms of it self, in heavy" */
void columns_print_function(const struct table_style *style, const struct row *function);
void columns_print_omitted(const struct table_style *style, size_t n_rows);
