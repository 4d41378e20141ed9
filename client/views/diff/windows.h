/* Two windows of one recording, as the sides of a comparison. */
#pragma once

#include "proto/query/changes.h"
#include "proto/query/input.h"

/* Each of INPUTS has been read. */
struct windows {
    const struct input *inputs[SIDE_COUNT];
};

/* What the weights before are multiplied by, so that both sides stand for as much time with data.
 */
double windows_scale(const struct windows *windows);
/* Appends terminated messages about what could mislead. */
void windows_explain(const struct windows *windows, struct buffer *messages);
/* A line for each. */
void windows_print(const struct windows *windows);
void windows_put(struct buffer *out, const struct windows *windows);
