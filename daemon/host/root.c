#include "daemon/host/root.h"

#include "proto/base/memory.h"
#include "proto/base/table.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/syscall.h>

struct root {
    int fd;
    int mounts; /* without its namespace, the mounts below a root go with its last process */
    size_t n_references;
};

static struct table roots;

struct root *root_of_process(int proc)
{
    AUTO_CLOSE int fd = openat(proc, "root", O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct statx status;
    if (fd < 0 || statx(fd, "", AT_EMPTY_PATH, STATX_INO | STATX_MNT_ID, &status) < 0)
        return NULL;
    uint64_t key[] = {status.stx_mnt_id, status.stx_ino};
    bool created = false;
    struct root *root = TABLE_INSERT(&roots, key, struct root, &created);
    if (created) {
        root->fd = take_fd(&fd);
        root->mounts = openat(proc, "ns/mnt", O_RDONLY | O_CLOEXEC);
    }
    return root_ref(root);
}

struct root *root_ref(struct root *root)
{
    if (root)
        root->n_references++;
    return root;
}

void root_unref(struct root *root)
{
    if (!root || --root->n_references > 0)
        return;
    close(root->fd);
    close_fd(&root->mounts);
    table_remove(&roots, root);
}

size_t root_count(void)
{
    return table_count(&roots);
}

int root_resolve(const struct root *root, const char *path)
{
    if (!root)
        return -ENOENT;
    struct open_how how = {.flags = O_PATH | O_CLOEXEC,
                           .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    int fd = (int)syscall(SYS_openat2, root->fd, path, &how, sizeof(how));
    return fd < 0 ? -errno : fd;
}
