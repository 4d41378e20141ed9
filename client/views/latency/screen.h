/* The latency table in a terminal. It shows as much detail as the window has room for. */
#pragma once

#include "proto/query/latency/figures.h"

struct latency_screen {
    bool per_cpu;
    size_t first_cpu;
};

enum screen_request {
    REQUEST_NOTHING,
    REQUEST_REDRAW,
    REQUEST_QUIT,
};

enum screen_request latency_screen_read_keys(struct latency_screen *screen);
void latency_screen_draw(struct latency_screen *screen, const struct latency_figures *figures,
                         uint64_t elapsed);
