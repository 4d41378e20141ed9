#include "daemon/capture/files/open.h"

#include "daemon/capture/capturer.h"
#include "proto/util/table.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

/* A file that is rewritten in place keeps its inode, so size and time are part of its identity. */
struct file_identity {
    uint64_t device;
    uint64_t inode;
    int64_t size;
    struct timespec modified;
};

static struct table ids_by_identity;
static struct file_origin *origins;
static size_t n_origins;
static size_t origins_capacity;

int files_reopen(int path_fd)
{
    struct stat status;
    if (fstat(path_fd, &status) < 0 || !S_ISREG(status.st_mode))
        return -ENOENT;
    char path[32];
    snprintf(path, sizeof(path), "/proc/self/fd/%d", path_fd);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return fd < 0 ? -errno : fd;
}

/* Only the inode is compared: overlayfs and btrfs show another device in stat() than in maps. */
static bool is_mapped_file(int fd, const struct mapped_file *mapped, struct stat *status)
{
    return fd >= 0 && fstat(fd, status) == 0 && status->st_ino == mapped->inode;
}

static int locate(int proc, struct root *root, const struct mapped_file *mapped,
                  struct stat *status)
{
    char link[64];
    snprintf(link, sizeof(link), "map_files/%" PRIx64 "-%" PRIx64, mapped->start, mapped->end);
    AUTO_CLOSE int direct = openat(proc, link, O_PATH | O_CLOEXEC);
    if (is_mapped_file(direct, mapped, status))
        return take_fd(&direct);
    AUTO_CLOSE int by_path = root_resolve(root, mapped->path);
    return is_mapped_file(by_path, mapped, status) ? take_fd(&by_path) : -ENOENT;
}

uint32_t files_announce(int proc, struct root *root, const struct mapped_file *mapped)
{
    struct stat status;
    AUTO_CLOSE int path_fd = mapped->inode != 0 ? locate(proc, root, mapped, &status) : -1;
    if (path_fd < 0)
        return 0;
    struct file_identity identity = {status.st_dev, status.st_ino, status.st_size, status.st_mtim};
    const uint32_t *known = TABLE_FIND(&ids_by_identity, identity);
    if (known)
        return *known;

    AUTO_CLOSE int fd = files_reopen(path_fd);
    if (fd < 0)
        return 0;
    *ARRAY_PUSH(origins, n_origins, origins_capacity) =
        (struct file_origin){root_ref(root), xstrdup(mapped->path)};
    uint32_t id = (uint32_t)n_origins;
    *TABLE_INSERT(&ids_by_identity, identity, uint32_t, NULL) = id;
    channel_send_text(HELPER_FD_CAPTURE, MESSAGE_FILE, &id, sizeof(id), mapped->path, fd);
    return id;
}

const struct file_origin *files_origin(uint32_t id)
{
    return id >= 1 && id <= n_origins ? &origins[id - 1] : NULL;
}
