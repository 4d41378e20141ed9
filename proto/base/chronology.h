/* The range of times that a recording covers, and what the wall clock showed along it. */
#pragma once

#include "proto/base/wall.h"

/* From TIME until the next anchor, the wall clock runs on from WALL. */
struct anchor {
    uint64_t time;
    uint64_t wall;
};

/* It starts zeroed. Times and walls are below 2^63. */
struct chronology {
    uint64_t origin; /* what a duration from the start counts from; 0 in a recording */
    uint64_t first;
    uint64_t last;
    struct anchor *anchors; /* in order of time; the first also holds before its time */
    size_t n_anchors, anchors_capacity;
};

struct range_text {
    char text[160];
};

uint64_t anchor_wall(struct anchor anchor, uint64_t time);

/* An anchor that is no later than the last one takes its place. The caller limits their number. */
void chronology_add_anchor(struct chronology *chronology, uint64_t time, uint64_t wall);
/* 0 if there is no anchor. */
uint64_t chronology_wall(const struct chronology *chronology, uint64_t time);
/* "2026-12-30 03:00:00 +01:00 to 2026-12-30 04:30:00 +01:00 (1h 30m)", in the user's zone. */
struct range_text chronology_describe(const struct chronology *chronology, uint64_t from,
                                      uint64_t to);
void chronology_done(struct chronology *chronology);
#define AUTO_CHRONOLOGY CLEANUP(chronology_done)
