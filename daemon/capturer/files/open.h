/* Opens the files that targets map, as early as possible, and hands each to the worker once. A file
 * that no process maps any more is remembered for a while, in case another does. */
#pragma once

#include "daemon/capturer/capturer.h"
#include "daemon/capturer/files/snapshot.h"
#include "daemon/host/locate.h"
#include "proto/base/duration.h"

#include <stdbool.h>
#include <sys/queue.h>

#define FILES_IDLE_MAX 256
#define FILES_IDLE_TIME_MAX (60 * SECOND)
/* Each root costs a descriptor. With more than this many, an idle file gets the least time. */
#define FILES_IDLE_TIME_MIN (500 * MILLISECOND)
#define FILES_IDLE_ROOTS_MAX 32

/* Where an announced file was first seen. */
struct file_origin {
    struct root *root;
    char *path;
};

struct files {
    struct capturer *capturer;
    struct table by_id;
    struct table latest_by_inode;
    TAILQ_HEAD(, known_file) idle; /* its owner initialises it */
    size_t n_idle;
    uint32_t last_id;
    uint32_t vdso_id;
    struct snapshots snapshots;
};

/* The id under which the worker knows the file, or 0 if it could not be opened. PROC is the /proc
 * folder of the process that mapped it, or negative if that has gone. */
uint32_t files_announce(struct files *files, int proc, struct root *root,
                        const struct mapped_file *mapped);
/* The same for the vDSO of a 32-bit process, which differs from the worker's own. */
uint32_t files_announce_vdso(struct files *files, int proc, const struct mapped_file *mapped);
/* Null for an id that is unknown or forgotten. */
const struct file_origin *files_origin(struct files *files, uint32_t id);
/* Whether a process of the target maps a file with such a path. */
bool files_any_in_use(struct files *files, bool (*matches)(const char *path));

/* Counts a mapping of the file. An id of 0 is ignored. */
void files_use(struct files *files, uint32_t id);
void files_unuse(struct files *files, uint32_t id);
/* Forgets the idle files that are over a limit. Every record so far is older than TIME. */
void files_forget_idle(struct files *files, uint64_t time);
