/* Who joins and leaves the target other than by fork and exit: a process that enters the target's
 * cgroup, and one that a restricted creator may no longer read. The kernel side decides both, and
 * sends notices. */
#pragma once

#include "daemon/capturer/capturer.h"
#include "daemon/ipc/settings.h"
#include "proto/base/error.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct membership {
    struct capturer *capturer;
    struct ring_buffer *notices;
    /* The first notice of each kind about a process, until the tracker has been told. */
    struct table waiting[MEMBERSHIP_CHANGE_COUNT];
    bool lost_target; /* a process that the configuration names was taken from the creator */
};

/* NOTICES_FD is the kernel side's ring of struct membership_notice. */
int membership_start(struct membership *membership, int notices_fd, struct error *error);
/* Empties that ring. */
void membership_read(struct membership *membership);
/* Takes the next notice up to TIME, and returns whether there was one. */
bool membership_take(struct membership *membership, uint64_t time,
                     struct membership_notice *notice);

/* Whether the worker may be told what process PID has mapped. */
bool membership_may_read(struct membership *membership, pid_t pid);
/* Whether a child that PARENT forked at TIME may be followed. */
bool membership_passes_on(struct membership *membership, pid_t parent, uint64_t time);
