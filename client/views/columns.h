/* What the tables on a terminal have in common. */
#pragma once

#include "client/cli/command.h"
#include "proto/base/duration.h"
#include "proto/query/rows.h"

struct table_style {
    enum rows_by by;
    uint64_t limit; /* rows for each measure; 0 for all */
    bool json;
};

/* --by, --limit and --json. */
extern const struct option_spec table_options[];
int table_style_from_arguments(const struct arguments *arguments, struct table_style *style,
                               struct error *error);

/* "51.2 ms", or a count. */
struct duration_text columns_weight(const struct measure *measure, uint64_t weight);
/* Prints a line to standard output, in bold on a terminal. */
void columns_print_heading(const char *text);
/* Ends a line of figures with what ROW stands for. */
void columns_print_label(enum rows_by by, const struct row *row);
void columns_print_omitted(size_t n_rows);
