#include "daemon/capturer/files/snapshot.h"

#include "proto/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <time.h>

#define SNAPSHOT_NAME "kperfd-snapshot"

int snapshot_of_file(struct snapshots *snapshots, int fd, const struct stat *status)
{
    size_t size = status->st_size;
    if (size > SNAPSHOT_BYTES_MAX || snapshots->total_bytes + size > SNAPSHOTS_BYTES_MAX ||
        status->st_mtime < time(NULL) - SNAPSHOT_AGE_MAX)
        return -EFBIG;
    AUTO_CLOSE int copy = memfd_create(SNAPSHOT_NAME, MFD_CLOEXEC);
    if (copy < 0)
        return -errno;
    ssize_t copied = sendfile(copy, fd, &(off_t){0}, size);
    struct stat after;
    if (fstat(fd, &after) < 0 || after.st_size != status->st_size ||
        memcmp(&after.st_mtim, &status->st_mtim, sizeof(after.st_mtim)) != 0)
        return -ESTALE;
    if (copied != status->st_size)
        return -EIO;
    snapshots->total_bytes += size;
    return take_fd(&copy);
}

void snapshot_forget(struct snapshots *snapshots, size_t size)
{
    snapshots->total_bytes -= size;
}

bool snapshot_is_crowded(struct snapshots *snapshots)
{
    return snapshots->total_bytes > SNAPSHOTS_BYTES_MAX / 2;
}

int snapshot_of_memory(int proc, uint64_t start, uint64_t end)
{
    size_t size = end - start;
    if (size > SNAPSHOT_BYTES_MAX)
        return -EFBIG;
    AUTO_CLOSE int memory = openat(proc, "mem", O_RDONLY | O_CLOEXEC);
    AUTO_FREE char *bytes = xmalloc(size);
    if (memory < 0 || pread(memory, bytes, size, (off_t)start) != (ssize_t)size)
        return -EIO;
    AUTO_CLOSE int copy = memfd_create(SNAPSHOT_NAME, MFD_CLOEXEC);
    return copy < 0 || file_write_all(copy, bytes, size) < 0 ? -EIO : take_fd(&copy);
}
