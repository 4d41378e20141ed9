/* Decodes a session's stream, and hands its samples to the scrapes. */
#pragma once

#include "client/serve/origins.h"
#include "client/serve/scrapes.h"

/* Set the first member, and leave the rest zeroed. */
struct tap {
    struct scrapes *scrapes;

    struct decoder *decoder; /* null until the stream has begun */
    uint64_t start;
    struct stretch_terms terms;
    struct origins origins;
};

int tap_feed(struct tap *tap, struct span line, struct error *error);
/* Call scrapes_suspend() first. Leaves TAP fit for another stream. */
void tap_done(struct tap *tap);
