#include "daemon/host/locate.h"

#include "proto/base/duration.h"
#include "proto/base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <time.h>

/* A stamp from the future comes from another machine's clock, and says nothing. */
static bool is_since_mapping(struct timespec stamp, const struct mapped_file *mapped)
{
    return mapped->time != 0 &&
           clock_read(CLOCK_REALTIME) - duration_from_timespec(stamp) < clock_now() - mapped->time;
}

/* The device is not compared: overlayfs and btrfs show another in stat() than in maps. */
static bool has_inode(int fd, const struct mapped_file *mapped)
{
    struct stat status;
    return fd >= 0 && fstat(fd, &status) == 0 && status.st_ino == mapped->inode;
}

/* A path may lead to a newer file that has the same inode, by reuse or by being overwritten. And
 * overlayfs may show another inode for the right file; then it must not have been touched at all.
 */
static bool is_at_path_still(int fd, const struct mapped_file *mapped)
{
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return false;
    if (status.st_ino == mapped->inode)
        return !is_since_mapping(status.st_mtim, mapped);
    struct statfs system;
    return fstatfs(fd, &system) == 0 && system.f_type == OVERLAYFS_SUPER_MAGIC &&
           !is_since_mapping(status.st_ctim, mapped);
}

int locate_mapped_file(struct opener opener, int proc, const struct root *root,
                       const struct mapped_file *mapped)
{
    char link[64];
    snprintf(link, sizeof(link), "map_files/%" PRIx64 "-%" PRIx64, mapped->start, mapped->end);
    AUTO_CLOSE int direct = openat(proc, link, O_PATH | O_CLOEXEC);
    if (has_inode(direct, mapped))
        return take_fd(&direct);
    AUTO_CLOSE int by_path = opener.open(opener.user, root, mapped->path);
    if (is_at_path_still(by_path, mapped))
        return take_fd(&by_path);
    /* Unlike map_files, this needs no privilege, and it too reaches a deleted program. */
    AUTO_CLOSE int program = openat(proc, "exe", O_PATH | O_CLOEXEC);
    return has_inode(program, mapped) ? take_fd(&program) : -ENOENT;
}
