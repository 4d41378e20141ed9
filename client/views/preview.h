/* A view that prints as it reads needs a pass before that for some filters. */
#pragma once

#include "proto/query/recording/reader.h"
#include "proto/query/selection.h"

/* Of a pipe's bytes, which are kept in a temporary file. */
#define PREVIEW_COPY_MAX (1024 * MIB)

/* Whether the recording at PATH, which may be "-", can be read twice. */
bool preview_is_possible(const char *path);
/* Makes that so. The copy of a pipe becomes standard input, and *PATH "-". */
int preview_make_possible(const char **path, struct error *error);
/* Settles SELECTION from a recording that can be read twice. */
int preview_read_window(struct selection *selection, const char *path, struct error *error);
/* Does both, and finds the intervals of --during, as far as the filter needs. */
int preview_read(struct selection *selection, const char **path, struct error *error);
