#include "daemon/host/root.h"

#include "daemon/host/proc.h"
#include "proto/base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/syscall.h>

struct root {
    struct roots *all;
    int fd;
    int mounts; /* without its namespace, the mounts below a root go with its last process */
    size_t n_references;
};

struct root *root_of_process(struct roots *roots, int proc)
{
    AUTO_CLOSE int fd = openat(proc, "root", O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct statx status;
    if (fd < 0 || statx(fd, "", AT_EMPTY_PATH, STATX_INO | STATX_MNT_ID, &status) < 0)
        return NULL;
    uint64_t key[] = {status.stx_mnt_id, status.stx_ino};
    bool created = false;
    struct root *root = TABLE_INSERT(&roots->table, key, struct root, &created);
    if (created) {
        root->all = roots;
        root->fd = take_fd(&fd);
        root->mounts = openat(proc, "ns/mnt", O_RDONLY | O_CLOEXEC);
    }
    return root_ref(root);
}

struct root *root_of_self(struct roots *roots)
{
    AUTO_CLOSE int proc = proc_open(getpid());
    return root_of_process(roots, proc);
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
    table_remove(&root->all->table, root);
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

int path_reopen(int path_fd)
{
    struct stat status;
    if (fstat(path_fd, &status) < 0 || !S_ISREG(status.st_mode))
        return -ENOENT;
    char path[32];
    snprintf(path, sizeof(path), "/proc/self/fd/%d", path_fd);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return fd < 0 ? -errno : fd;
}

int root_open(void *unused, const struct root *root, const char *path)
{
    AUTO_CLOSE int path_fd = root_resolve(root, path);
    return path_fd < 0 ? path_fd : path_reopen(path_fd);
}
