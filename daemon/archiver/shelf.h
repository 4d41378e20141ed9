/* A history's folder, and what is in it. Segments are laid along one line of time that goes on
 * through restarts, suspend and changes of the clock; only across a reboot must the wall clock be
 * believed. Age, and a time from the end, are measured on that line. */
#pragma once

#include "daemon/archiver/segment.h"
#include "daemon/ipc/archive.h"
#include "proto/config/types.h"

#include <syslog.h>

#define SHELF_FILES_MAX 65536

struct segments {
    struct segment *items; /* oldest first */
    size_t count, capacity;
};

struct shelf {
    char *path;
    struct history_config limits;
    int daemon; /* the channel to it */
    int folder; /* locked; -1 until it is open */
    char boot[BOOT_ID_SIZE];
    struct segments segments;
    struct segments incidents;
    bool last_is_open;
    uint64_t n_unstored;
    uint64_t n_skipped;   /* triggers that got no incident, or whose was removed before its save */
    struct error problem; /* why nothing can be written now */
};

void shelf_init(struct shelf *shelf, const char *path, struct history_config limits, int daemon);
/* Makes the folder if it is missing, and lists it unless it has been. */
int shelf_open(struct shelf *shelf, struct error *error);
void shelf_done(struct shelf *shelf);

/* A segment ends at either of these. History is dropped a segment at a time. */
uint64_t shelf_segment_length_max(const struct shelf *shelf);
uint64_t shelf_segment_bytes_max(const struct shelf *shelf);

/* Null if there is none. Any change to the shelf moves its segments. */
struct segment *shelf_last(const struct shelf *shelf);
struct segment *shelf_find(const struct shelf *shelf, const struct segment *like);
void shelf_add(struct shelf *shelf, const struct segment *segment);
void shelf_mark_collected(struct shelf *shelf, struct segment *incident);
/* Removes what is too old, and enough to leave room for a segment. */
void shelf_prune(struct shelf *shelf);
/* From the oldest segment until now. There must be one. */
void shelf_get_chronology(const struct shelf *shelf, struct chronology *chronology);

/* These tell the journal, once. A null PROBLEM says that writing works. */
void shelf_note_damage(struct shelf *shelf, struct segment *segment, const char *damage);
void shelf_note_problem(struct shelf *shelf, const struct error *problem);
void shelf_log(const struct shelf *shelf, int priority, const char *format, ...) PRINTF_LIKE(3);
void shelf_send_status(const struct shelf *shelf);
