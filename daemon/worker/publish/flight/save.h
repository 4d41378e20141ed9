/* Answers session.save: sends a window of the past as a complete stream, at the reader's pace. */
#pragma once

#include "daemon/ipc/save.h"
#include "daemon/worker/publish/flight/past.h"
#include "daemon/worker/publish/output.h"

/* Each save that is being read keeps its window's memory. */
#define SAVES_AT_ONCE_MAX 2
/* A note may explain records that come long after it, so this many outlast the window. */
#define SAVED_NOTES_MAX 64

struct save {
    struct slice slice;
    char cause[SAVE_CAUSE_SIZE]; /* what triggered it; empty if a client asked */
    uint64_t cause_time;
    char shortfall[2 * sizeof(struct range_text)]; /* a note, if more was asked for than there is */
};

/* It starts zeroed. */
struct saves {
    struct entry notes[SAVED_NOTES_MAX];
    size_t n_notes;
    size_t n_sending;
};

void save_remember_note(struct saves *saves, const struct entry *note);

/* Fails if too many are being read. */
int save_check_room(const struct saves *saves, struct error *error);
/* Takes over SAVE, which is from malloc(). CONFIG is JSON text. N_SKIPPED is how many triggers
 * have had no window of their own. */
void save_send(struct saves *saves, struct save *save, struct output *output, const char *config,
               uint64_t n_skipped);
void save_send_nothing(struct output *output, uint64_t n_skipped);
void save_free(struct save *save);
