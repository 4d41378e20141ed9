/* One file of a history: its name, what its first and last lines say of it, and its lines. */
#pragma once

#include "daemon/ipc/save.h"
#include "proto/query/recording/unpacker.h"
#include "proto/wire/format.h"
#include "proto/wire/framing.h"

#define BOOT_ID_SIZE 37
#define SEGMENT_NAME_SIZE 80

/* A moment by two clocks. Within one boot the uptime is exact, however the other is set. */
struct instant {
    char boot[BOOT_ID_SIZE]; /* empty if only the wall clock is known */
    uint64_t uptime;         /* suspend included */
    uint64_t wall;
};

/* Why a segment may not follow on from the one before. */
enum pause {
    PAUSE_NONE,
    PAUSE_STOPPED,
    PAUSE_SUSPENDED,
    PAUSE_UNWRITABLE,
    PAUSE_COUNT,
};

enum segment_kind {
    SEGMENT_ORDINARY,
    SEGMENT_INCIDENT,
    SEGMENT_COLLECTED, /* an incident that a client has saved */
    SEGMENT_KIND_COUNT,
};

struct segment {
    enum segment_kind kind;
    uint64_t number; /* in the order of writing; an incident has that of the segment with its end */
    struct instant start;
    uint64_t length;
    enum pause pause;
    char cause[SAVE_CAUSE_SIZE]; /* these two of an incident */
    uint64_t cause_time;

    char name[SEGMENT_NAME_SIZE];
    uint64_t bytes;
    uint64_t place;  /* when it starts, on the history's own line of time */
    bool is_damaged; /* it is known to be */
    bool is_taken;   /* an incident that is being sent */
};

static inline uint64_t segment_end(const struct segment *segment)
{
    return segment->place + segment->length;
}

/* Gives it the name that goes with its kind, number and start. */
void segment_make_name(struct segment *segment);
/* The reverse. Returns false for a file that is none of ours. */
bool segment_read_name(struct segment *segment, const char *name);

/* The `session` record of a recording that starts at TIME of the stream whose record is SESSION,
 * when the clock shows WALL. SEGMENT is null unless the recording is one. */
void segment_put_header(struct buffer *out, struct span session, int64_t time, uint64_t wall,
                        const struct segment *segment);

struct segment_reader {
    struct unpacker unpacker;
    struct framing lines;
    bool has_begun, has_ended;
};

/* Takes over FD, which may be a negative errno. */
int segment_reader_init(struct segment_reader *reader, int fd, struct error *error);
/* Returns 1 and a valid line, the first of which is the header; 0 after the summary. */
int segment_reader_next(struct segment_reader *reader, enum record_type *type, struct span *line,
                        struct error *error);
void segment_reader_done(struct segment_reader *reader);

int segment_open(int folder, const struct segment *segment);
/* Fills in the rest of a segment that has a name. It reads the two ends of the file, and what is
 * between them only if they are not sound or it is to be THOROUGH. Fails if it finds damage. */
int segment_examine(struct segment *segment, int folder, bool thorough, struct error *error);
