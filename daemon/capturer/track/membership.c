#include "daemon/capturer/track/membership.h"

#include "daemon/capturer/feed.h"
#include "daemon/host/identity.h"
#include "daemon/host/proc.h"
#include "proto/base/table.h"

#include <bpf/libbpf.h>

static int on_notice(void *user, void *data, size_t size)
{
    struct membership *membership = user;
    const struct membership_notice *notice = data;
    bool created = false;
    struct membership_notice *kept = TABLE_INSERT(&membership->waiting[notice->change], notice->pid,
                                                  struct membership_notice, &created);
    if (created)
        *kept = *notice;
    return 0;
}

void membership_read(struct membership *membership)
{
    if (membership->notices)
        ring_buffer__consume(membership->notices);
}

static void note_revocation(struct membership *membership, const struct membership_notice *notice)
{
    ARRAY_FOREACH (target, membership->capturer->targets.items, membership->capturer->targets.count)
        membership->lost_target |= target->pid == (pid_t)notice->pid;
    feed_note_once(membership->capturer,
                   "process %u gained privileges or became undumpable, so it is no longer sampled, "
                   "nor is any other that does; root and members of group kperf can follow them",
                   notice->visible_pid);
}

bool membership_take(struct membership *membership, uint64_t time, struct membership_notice *taken)
{
    membership_read(membership);
    for (int change = 0; change < MEMBERSHIP_CHANGE_COUNT; change++) {
        TABLE_FOREACH (struct membership_notice, notice, &membership->waiting[change]) {
            if (notice->time > time)
                continue;
            *taken = *notice;
            table_remove(&membership->waiting[change], notice);
            if (change == MEMBERSHIP_REVOKED)
                note_revocation(membership, taken);
            return true;
        }
    }
    return false;
}

int membership_start(struct membership *membership, int notices_fd, struct error *error)
{
    membership->notices = ring_buffer__new(notices_fd, on_notice, membership, NULL);
    if (!membership->notices)
        return error_from_errno(error, errno, "cannot read the kernel side's notices");
    return 0;
}

static const struct membership_notice *find_revocation(struct membership *membership, pid_t pid)
{
    membership_read(membership);
    return TABLE_FIND(&membership->waiting[MEMBERSHIP_REVOKED], pid);
}

/* An exec maps its program before the kernel side hears of it, so the process itself is asked
 * first. If it has gone, or has since become readable again, the notice is there by now. */
bool membership_may_read(struct membership *membership, pid_t pid)
{
    if (!membership->capturer->setup.restricted)
        return true;
    AUTO_CLOSE int proc = proc_open(pid);
    return identity_may_read_process(&membership->capturer->setup.creator, proc) != -EACCES &&
           !find_revocation(membership, pid);
}

bool membership_passes_on(struct membership *membership, pid_t parent, uint64_t time)
{
    const struct membership_notice *notice =
        membership->capturer->setup.restricted ? find_revocation(membership, parent) : NULL;
    return !notice || time < notice->time;
}
