/* Makes one recording of a window of a history. It reads only the segments that it is given, and
 * states each stretch that they do not cover. It uses nothing else, so it can have a thread. */
#pragma once

#include "daemon/archiver/copier.h"
#include "daemon/archiver/segment.h"

struct source {
    struct segment segment;
    const char *gap_before; /* why there would be one */
    int fd;                 /* -1, to open it by name */
    char *damage;           /* set if that is found */
};

enum extract_part {
    PART_HEADER,
    PART_RECORDS,
    PART_SOURCE_END, /* no `rename` is to come for the records so far */
    PART_SUMMARY,
};

struct extract {
    int folder;
    struct source *sources; /* in order */
    size_t n_sources, sources_capacity;
    uint64_t from, to;             /* on the segments' line of time; TO is exclusive */
    uint64_t wall;                 /* at FROM */
    const char *gap_after;         /* why the last source would end early */
    char *note;                    /* for the recording's start; may be null */
    const struct segment *becomes; /* null unless the recording will be on the shelf too */
    /* Takes LINES and empties them, or leaves them for the next call if there is one. */
    int (*write)(void *user, struct buffer *lines, enum extract_part part, struct error *error);
    void *user;
};

/* Fails with ERROR_NOT_FOUND, having written nothing, if no source can be read. */
int extract_run(struct extract *extract, struct error *error);
void extract_done(struct extract *extract);
