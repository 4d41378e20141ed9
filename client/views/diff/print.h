/* A comparison, and the gate's verdict on it, as a table or as JSON. */
#pragma once

#include "client/views/columns.h"
#include "client/views/diff/windows.h"
#include "proto/query/gate.h"

struct difference {
    enum rows_by by;
    const struct measure *measure;
    struct changes changes;
    size_t n_omitted;
    bool has_gate;
    struct gate gate;
    const struct windows *windows; /* null for two recordings */
    struct buffer warnings;        /* terminated messages */
};

void difference_append_label(enum rows_by by, const struct row *row, struct buffer *out);
void difference_print(const struct table_style *style, const struct difference *difference);
void difference_print_json(const struct difference *difference);
/* It must have a gate. */
void difference_print_verdict(const struct table_style *style, const struct difference *difference);
