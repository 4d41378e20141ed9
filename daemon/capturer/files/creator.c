#include "daemon/capturer/files/creator.h"

#include "daemon/host/identity.h"
#include "daemon/host/proc.h"

#include <linux/magic.h>
#include <sys/vfs.h>

static int act_as_creator(struct capturer *capturer, struct saved_identity *saved)
{
    return capturer->setup.restricted ? identity_assume(&capturer->setup.creator, saved) : 0;
}

int creator_open(void *user, const struct root *root, const char *path)
{
    struct capturer *capturer = user;
    AUTO_IDENTITY struct saved_identity saved = {0};
    if (act_as_creator(capturer, &saved) < 0)
        return -EACCES;
    AUTO_CLOSE int path_fd = root_resolve(root, path);
    if (path_fd < 0)
        return path_fd;
    /* A process may read its own files in /proc whatever its ids, and these would be ours. */
    struct statfs filesystem;
    if (fstatfs(path_fd, &filesystem) < 0 || filesystem.f_type == PROC_SUPER_MAGIC)
        return -EACCES;
    return path_reopen(path_fd);
}

/* The pid may have been reused, so the root is opened with no more than the creator's rights. */
static struct root *open_creators_root(struct capturer *capturer)
{
    AUTO_CLOSE int proc = proc_open(capturer->setup.creator_pid);
    AUTO_IDENTITY struct saved_identity saved = {0};
    return act_as_creator(capturer, &saved) < 0 ? NULL : root_of_process(capturer->roots, proc);
}

struct root *creator_root(struct capturer *capturer)
{
    if (!capturer->creator_root)
        capturer->creator_root = open_creators_root(capturer);
    if (!capturer->creator_root)
        capturer->creator_root = root_of_self(capturer->roots);
    return capturer->creator_root;
}
