#include "client/cli/destination.h"

#include "client/cli/signals.h"
#include "proto/base/text.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/param.h>
#include <sys/stat.h>

static bool is_same(const struct stat *left, const struct stat *right)
{
    return left->st_dev == right->st_dev && left->st_ino == right->st_ino;
}

static bool is_named(int fd, const char *path)
{
    struct stat opened;
    struct stat named;
    return fstat(fd, &opened) == 0 && stat(path, &named) == 0 && is_same(&opened, &named);
}

static mode_t type_of(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 ? status.st_mode & S_IFMT : 0;
}

static const char *name_of(const struct destination *destination)
{
    return text_equal(destination->path, "-") ? "standard output" : destination->path;
}

static bool is_stdout_closed(void)
{
    return (fcntl(STDOUT_FILENO, F_GETFL) & O_ACCMODE) == O_RDONLY;
}

bool destination_stdout_is_kept(void)
{
    return !is_stdout_closed() && type_of(STDOUT_FILENO) != S_IFCHR;
}

bool destination_names_stdout(const char *path)
{
    return text_equal(path, "-") || (destination_stdout_is_kept() && is_named(STDOUT_FILENO, path));
}

/* COMMAND takes a lock or asks for one. A file system that has no locks refuses nobody. */
static int lock(const struct destination *destination, int command, struct error *error)
{
    if (type_of(destination->fd) == S_IFCHR)
        return 0;
    struct flock whole = {.l_type = F_WRLCK};
    bool is_held = fcntl(destination->fd, command, &whole) < 0
                       ? errno == EAGAIN || errno == EACCES
                       : command == F_OFD_GETLK && whole.l_type != F_UNLCK;
    if (!is_held)
        return 0;
    return error_set(error, ERROR_BUSY,
                     "%s is already being written, as by another kperfctl; choose another path, "
                     "or wait until that has ended",
                     name_of(destination));
}

/* Opening it again by name would give a second position in the file, and ignore `>>`. */
static int open_stdout(struct destination *destination, const char *path, struct error *error)
{
    if (is_stdout_closed())
        return error_set(error, ERROR_INVALID_CONFIG,
                         "standard output is closed; redirect it, or name a file");
    int fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    if (fd < 0)
        return error_from_errno(error, errno, "cannot write to standard output");
    *destination = (struct destination){path, fd, .is_stdout = true, .committed = true};
    return lock(destination, F_OFD_GETLK, error);
}

static int open_file(struct destination *destination, const char *path, struct error *error)
{
    int fd = TEMP_FAILURE_RETRY(open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY));
    bool creates = fd < 0 && errno == ENOENT;
    if (creates)
        fd = open(path, O_WRONLY | O_CLOEXEC | O_CREAT, 0666);
    if (fd < 0)
        return error_from_errno(error, errno, "cannot write %s (choose another path)", path);
    *destination = (struct destination){path, fd};
    if (lock(destination, F_OFD_SETLK, error) < 0)
        return error_code(error);
    destination->created = creates;
    return 0;
}

int destination_open(struct destination *destination, const char *path, struct error *error)
{
    if (destination_names_stdout(path))
        return open_stdout(destination, path, error);
    int result = open_file(destination, path, error);
    if (result < 0 || is_named(destination->fd, path))
        return result;
    /* Another run created it, failed to start and removed it, just before it was locked here. */
    destination_done(destination);
    return open_file(destination, path, error);
}

/* Our parent shares the open file, so this lock has to be the kind that ends with the process. */
int destination_claim(struct destination *destination, struct error *error)
{
    return destination->is_stdout ? lock(destination, F_SETLK, error) : 0;
}

bool destination_is_file(const struct destination *destination, const char *path)
{
    return type_of(destination->fd) == S_IFREG &&
           (text_equal(path, "-") ? destination_mixes_with(destination, STDIN_FILENO)
                                  : is_named(destination->fd, path));
}

bool destination_mixes_with(const struct destination *destination, int fd)
{
    struct stat ours;
    struct stat theirs;
    return destination->path && fstat(destination->fd, &ours) == 0 && fstat(fd, &theirs) == 0 &&
           is_same(&ours, &theirs) && !S_ISCHR(ours.st_mode);
}

int destination_commit(struct destination *destination, struct error *error)
{
    if (!destination->committed && type_of(destination->fd) == S_IFREG &&
        TEMP_FAILURE_RETRY(ftruncate(destination->fd, 0)) < 0)
        return error_from_errno(error, errno, "cannot empty %s", destination->path);
    destination->committed = true;
    return 0;
}

/* With signals blocked, a write that blocks could not be interrupted. So anything but a file gets
 * only as much at a time as it is sure to take. */
static int write_all(struct destination *destination, const char *data, size_t size)
{
    bool may_block = signals_are_watched() && type_of(destination->fd) != S_IFREG;
    while (size > 0) {
        if (may_block && !signals_wait_for_room(destination->fd))
            return -ECANCELED;
        ssize_t written = write(destination->fd, data, may_block ? MIN(size, PIPE_BUF) : size);
        if (written < 0 && errno != EINTR && errno != EAGAIN)
            return -errno;
        may_block |= written < 0;
        data += MAX(written, 0);
        size -= MAX(written, 0);
    }
    return 0;
}

int destination_write(struct destination *destination, const void *data, size_t size,
                      struct error *error)
{
    if (destination_commit(destination, error) < 0)
        return error_code(error);
    int result = write_all(destination, data, size);
    destination->reader_has_gone |= result == -EPIPE;
    return result < 0 ? error_from_errno(error, result, "cannot write %s", name_of(destination))
                      : 0;
}

int destination_write_log(struct destination *destination, const void *data, size_t size,
                          struct error *error)
{
    int result = destination_write(destination, data, size, error);
    return destination->reader_has_gone ? 0 : result;
}

/* Writing on after a truncation leaves a hole, which reads as zeros. No output starts with one. */
static bool was_overwritten(const struct destination *destination, off_t size)
{
    off_t end = lseek(destination->fd, 0, SEEK_CUR);
    if (destination->is_stdout ? size < end : size != end)
        return true;
    AUTO_FREE char *link = xasprintf("/proc/self/fd/%d", destination->fd);
    AUTO_CLOSE int fd = open(link, O_RDONLY | O_CLOEXEC);
    char first = 0;
    return read(fd, &first, sizeof(first)) == sizeof(first) && first == '\0';
}

static int explain_absence(const struct destination *destination, struct error *error)
{
    AUTO_FREE char *link = xasprintf("/proc/self/fd/%d", destination->fd);
    AUTO_FREE char *place = realpath(link, NULL);
    if (place)
        return error_set(error, ERROR_NOT_FOUND,
                         "%s was moved while it was being written; the output is in %s",
                         destination->path, place);
    return error_set(error, ERROR_NOT_FOUND,
                     "%s was removed or replaced while it was being written, so the output is "
                     "lost; choose a path that nothing else touches",
                     destination->path);
}

int destination_confirm(const struct destination *destination, struct error *error)
{
    struct stat status;
    if (!destination->committed || fstat(destination->fd, &status) < 0 || !S_ISREG(status.st_mode))
        return 0;
    /* A network file system reports a failed write only when a descriptor is closed. */
    int copy = dup(destination->fd);
    if (copy >= 0 && close(copy) < 0 && errno != EINTR)
        return error_from_errno(error, errno, "cannot write %s", name_of(destination));
    /* Standard output may be a temporary file that never had a name. */
    if (!text_equal(destination->path, "-") && !is_named(destination->fd, destination->path))
        return explain_absence(destination, error);
    if (was_overwritten(destination, status.st_size))
        return error_set(error, ERROR_BUSY,
                         "another program wrote to %s or emptied it, so the output is damaged; "
                         "choose a path that nothing else touches",
                         name_of(destination));
    return 0;
}

void destination_done(struct destination *destination)
{
    if (!destination->path)
        return;
    if (destination->created && !destination->committed &&
        is_named(destination->fd, destination->path)) {
        /* The path may be a link that was there before. */
        AUTO_FREE char *file = realpath(destination->path, NULL);
        unlink(file ?: destination->path);
    }
    close(destination->fd);
    *destination = (struct destination){0};
}
