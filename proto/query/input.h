/* What every view starts from: a recording, read through a filter into a store. */
#pragma once

#include "proto/query/recording/reader.h"
#include "proto/query/store.h"
#include "proto/query/waits/idle.h"

/* It starts zeroed. A view sets the store's wants before it reads. */
struct input {
    struct store store; /* what the filter has kept, once all has been read */
    struct selection selection;
    const char *path;
    reader_voice *say;
    struct reader *reader;
    struct buffer session; /* that record's text */

    /* Private. */
    struct store all; /* in use only if the filter chooses */
    struct store sifted;
    struct idle_judge judge;
    bool is_branch;
};

/* PATH and the strings of FILTER must outlast INPUT. */
int input_open(struct input *input, const char *path, const struct filter *filter,
               reader_voice *say, struct error *error);
/* For a view that has every choice of frames: the filter's then counts only for its patterns. Call
 * it before the first record. */
void input_keep_all_frames(struct input *input);
/* Once all has been read: the samples of the store, with the frames that the filter chooses. */
const struct store *input_sift(struct input *input);
/* Returns 1 and the next event that the filter's threads and range accept, or any other record but
 * a sample or a stall; 0 at the end. There are no events unless the selection is settled. */
int input_next(struct input *input, struct stream_record *record, struct error *error);
int input_read_all(struct input *input, struct error *error);
/* Makes BRANCH as if it had read the recording again, through a FILTER that differs only in its
 * window. TRUNK has been read to its end through one that needs times, and must outlast it. */
int input_branch(struct input *branch, struct input *trunk, const struct filter *filter,
                 struct error *error);
/* The thread that the latest event woke, created or switched to; null if none. */
const struct stream_thread *input_other_thread(const struct input *input,
                                               const struct stream_record *record);
struct span input_session_member(const struct input *input, const char *key);
/* The recording's time 0, in nanoseconds since 1970; 0 if it is unknown. */
uint64_t input_wall_start(const struct input *input);
void input_done(struct input *input);
#define AUTO_INPUT CLEANUP(input_done)
