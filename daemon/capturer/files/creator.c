#include "daemon/capturer/files/creator.h"

#include "daemon/capturer/capturer.h"
#include "daemon/host/proc.h"
#include "daemon/ipc/lookup.h"

#include <linux/magic.h>
#include <sys/vfs.h>

static int act_as_creator(struct saved_identity *saved)
{
    return capturer.setup.restricted ? identity_assume(&capturer.setup.creator, saved) : 0;
}

int creator_open(const struct root *root, const char *path)
{
    AUTO_IDENTITY struct saved_identity saved = {0};
    if (act_as_creator(&saved) < 0)
        return -EACCES;
    AUTO_CLOSE int path_fd = root_resolve(root, path);
    if (path_fd < 0)
        return path_fd;
    /* A process may read its own files in /proc whatever its ids, and these would be ours. */
    struct statfs filesystem;
    if (fstatfs(path_fd, &filesystem) < 0 || filesystem.f_type == PROC_SUPER_MAGIC)
        return -EACCES;
    return lookup_reopen(path_fd);
}

/* The pid may have been reused, so the root is opened with no more than the creator's rights. */
static struct root *open_creators_root(void)
{
    AUTO_CLOSE int proc = proc_open(capturer.setup.creator_pid);
    AUTO_IDENTITY struct saved_identity saved = {0};
    return act_as_creator(&saved) < 0 ? NULL : root_of_process(proc);
}

struct root *creator_root(void)
{
    static struct root *root;
    if (!root)
        root = open_creators_root();
    if (!root) {
        AUTO_CLOSE int proc = proc_open(getpid());
        root = root_of_process(proc);
    }
    return root;
}
