/* Writes what session.save streams. The first save goes to the path that was given, and each later
 * one to a new file beside it: profile-2.kperf, profile-3.kperf and so on. */
#pragma once

#include "client/cli/writer.h"
#include "client/live/daemon.h"
#include "proto/query/recording/quality.h"

struct saver {
    json_object *window; /* the caller may set this to an object with "from" and "to" */
    const char *first_path;
    int first_lock; /* keeps the first file, once it is written, from another run */
    char *later_path;
    struct writer writer;
    struct quality quality;
    struct error failure;
    uint64_t n_saved;
    uint64_t n_skipped; /* triggers that got no file */
    uint64_t number;    /* in the latest file's name */
};

/* SAVER starts zeroed. Nothing is overwritten before the first record comes. */
int saver_open(struct saver *saver, const char *path, struct error *error);
/* Calls session.save, and says what it wrote. The caller passes each record that comes meanwhile to
 * saver_add(). Returns 1, or 0 if a TRIGGERED window was wanted and there is none. */
int saver_save(struct saver *saver, struct kperf_client *client, const char *session,
               bool triggered, struct error *error);
void saver_add(struct saver *saver, struct span line);
void saver_done(struct saver *saver);
#define AUTO_SAVER CLEANUP(saver_done)
