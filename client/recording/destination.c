#include "client/recording/destination.h"

#include "proto/util/file.h"
#include "proto/util/text.h"

#include <fcntl.h>
#include <sys/stat.h>

int destination_open(struct destination *destination, const char *path, struct error *error)
{
    bool is_stdout = text_equal(path, "-");
    int fd =
        is_stdout ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_WRONLY | O_CLOEXEC);
    bool creates = fd < 0 && errno == ENOENT;
    if (creates)
        fd = open(path, O_WRONLY | O_CLOEXEC | O_CREAT, 0666);
    if (fd < 0)
        return error_from_errno(error, errno, "cannot write %s (choose another path)", path);
    *destination =
        (struct destination){.path = path, .fd = fd, .created = creates, .committed = is_stdout};
    return 0;
}

bool destination_is_file(const struct destination *destination, const char *path)
{
    struct stat output;
    struct stat input;
    int found = text_equal(path, "-") ? fstat(STDIN_FILENO, &input) : stat(path, &input);
    return found == 0 && S_ISREG(input.st_mode) && fstat(destination->fd, &output) == 0 &&
           input.st_dev == output.st_dev && input.st_ino == output.st_ino;
}

int destination_commit(struct destination *destination, struct error *error)
{
    struct stat status;
    if (!destination->committed && fstat(destination->fd, &status) == 0 &&
        S_ISREG(status.st_mode) && ftruncate(destination->fd, 0) < 0)
        return error_from_errno(error, errno, "cannot empty %s", destination->path);
    destination->committed = true;
    return 0;
}

int destination_write(struct destination *destination, const void *data, size_t size,
                      struct error *error)
{
    if (destination_commit(destination, error) < 0)
        return error_code(error);
    int result = file_write_all(destination->fd, data, size);
    return result < 0 ? error_from_errno(error, result, "cannot write %s", destination->path) : 0;
}

void destination_done(struct destination *destination)
{
    if (!destination->path)
        return;
    if (destination->created && !destination->committed)
        unlink(destination->path);
    close(destination->fd);
    *destination = (struct destination){0};
}
