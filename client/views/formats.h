/* The formats of `export`. Each reads all of INPUT, which is open, and then writes to SINK. */
#pragma once

#include "client/views/input.h"
#include "client/views/sink.h"

int folded_export(struct input *input, struct sink *sink, struct error *error);
