#include "daemon/capturer/track/membership.h"

#include "daemon/capturer/feed.h"
#include "daemon/capturer/track/sideband.h"
#include "daemon/capturer/track/tracker.h"
#include "daemon/host/proc.h"
#include "daemon/ipc/settings.h"
#include "proto/base/table.h"

#include <bpf/libbpf.h>

static struct ring_buffer *notices;
/* The first notice of each kind about a process, until the tracker has been told. */
static struct table waiting[MEMBERSHIP_CHANGE_COUNT];
static bool lost_target;

static int on_notice(void *unused, void *data, size_t size)
{
    const struct membership_notice *notice = data;
    bool created = false;
    struct membership_notice *kept =
        TABLE_INSERT(&waiting[notice->change], notice->pid, struct membership_notice, &created);
    if (created)
        *kept = *notice;
    return 0;
}

static void read_notices(void)
{
    if (notices)
        ring_buffer__consume(notices);
}

static void revoke_process(const struct membership_notice *notice, uint64_t time)
{
    static bool explained;
    ARRAY_FOREACH (target, capturer.targets.items, capturer.targets.count)
        lost_target |= target->pid == (pid_t)notice->pid;
    tracker_remove((pid_t)notice->pid, time);
    if (!explained)
        feed_note("process %u gained privileges or became undumpable, so it is no longer sampled, "
                  "nor is any other that does; root and members of group kperf can follow them",
                  notice->visible_pid);
    explained = true;
}

void membership_settle(uint64_t time)
{
    read_notices();
    for (int change = 0; change < MEMBERSHIP_CHANGE_COUNT; change++) {
        /* Tracking a process may read further notices, which are added at the end. */
        TABLE_FOREACH (struct membership_notice, notice, &waiting[change]) {
            if (notice->time > time)
                continue;
            if (change == MEMBERSHIP_REVOKED)
                revoke_process(notice, time);
            else if (notice->pid != 0 && !tracker_has((pid_t)notice->pid))
                tracker_add((pid_t)notice->pid, true, notice->time);
            table_remove(&waiting[change], notice);
        }
    }
}

static void on_readable(evutil_socket_t fd, short events, void *unused)
{
    read_notices();
    if (capturer.running)
        membership_settle(sideband_drain());
}

int membership_start(int notices_fd, struct error *error)
{
    notices = ring_buffer__new(notices_fd, on_notice, NULL, NULL);
    if (!notices)
        return error_from_errno(error, errno, "cannot read the kernel side's notices");
    event_add(event_new(capturer.loop, notices_fd, EV_READ | EV_PERSIST, on_readable, NULL), NULL);
    return 0;
}

bool membership_lost_target(void)
{
    return lost_target;
}

static const struct membership_notice *find_revocation(pid_t pid)
{
    read_notices();
    return TABLE_FIND(&waiting[MEMBERSHIP_REVOKED], pid);
}

/* An exec maps its program before the kernel side hears of it, so the process itself is asked
 * first. If it has gone, or has since become readable again, the notice is there by now. */
bool membership_may_read(pid_t pid)
{
    if (!capturer.setup.restricted)
        return true;
    AUTO_CLOSE int proc = proc_open(pid);
    return identity_may_read_process(&capturer.setup.creator, proc) != -EACCES &&
           !find_revocation(pid);
}

bool membership_passes_on(pid_t parent, uint64_t time)
{
    const struct membership_notice *notice =
        capturer.setup.restricted ? find_revocation(parent) : NULL;
    return !notice || time < notice->time;
}
