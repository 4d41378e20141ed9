/* The formats of `export`. Each reads all of INPUT, which is open, and writes to SINK. The output
 * is whole only if reader_check() succeeds afterwards. */
#pragma once

#include "client/views/input.h"
#include "client/views/sink.h"

int folded_export(struct input *input, struct sink *sink, struct error *error);
int perfetto_export(struct input *input, struct sink *sink, struct error *error);
int perf_script_export(struct input *input, struct sink *sink, struct error *error);
