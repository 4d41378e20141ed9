#include "client/views/preview.h"

#include "proto/base/text.h"
#include "proto/query/input.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#define COPY_BYTES (64 * KIB)

bool preview_is_possible(const char *path)
{
    struct stat status;
    return (text_equal(path, "-") ? fstat(STDIN_FILENO, &status) : stat(path, &status)) == 0 &&
           S_ISREG(status.st_mode);
}

/* Returns a negative errno, which is EFBIG past the limit. */
static int copy(int from, FILE *to)
{
    char bytes[COPY_BYTES];
    size_t total = 0;
    for (ssize_t size; (size = read(from, bytes, sizeof(bytes))) != 0;) {
        if (size < 0 && errno != EINTR && errno != EAGAIN)
            return -errno;
        if (size < 0)
            poll(&(struct pollfd){from, POLLIN, 0}, 1, -1);
        else if ((total += size) > PREVIEW_COPY_MAX)
            return -EFBIG;
        else if (fwrite(bytes, size, 1, to) != 1)
            return -errno;
    }
    return fflush(to) == 0 ? 0 : -errno;
}

static FILE *open_temporary(void)
{
    AUTO_FREE char *name = xasprintf("%s/kperf-XXXXXX", getenv("TMPDIR") ?: P_tmpdir);
    int fd = mkostemp(name, O_CLOEXEC);
    if (fd < 0)
        return NULL;
    unlink(name);
    return fdopen(fd, "w+");
}

int preview_make_possible(const char **path, struct error *error)
{
    if (preview_is_possible(*path))
        return 0;
    AUTO_CLOSE int fd = text_equal(*path, "-") ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                               : open(*path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_from_errno(error, errno, "cannot read %s (`kperfctl record` makes one)",
                                *path);
    AUTO_FCLOSE FILE *file = open_temporary();
    int result = file ? copy(fd, file) : -errno;
    if (result == 0 && (dup2(fileno(file), STDIN_FILENO) < 0 || lseek(STDIN_FILENO, 0, SEEK_SET)))
        result = -errno;
    if (result == -EISDIR)
        return error_from_errno(error, result, "cannot read %s", *path);
    if (result < 0)
        return error_from_errno(error, result,
                                "this filter reads the recording twice here, so give it as a file; "
                                "cannot copy it to $TMPDIR, up to %zu MiB",
                                PREVIEW_COPY_MAX / MIB);
    *path = "-";
    return 0;
}

/* Both passes are silent, since the one that prints gives the same warnings. */
static int read_intervals(struct selection *selection, const char *path, struct error *error)
{
    AUTO_INPUT struct input input = {.store.wants = {.events = true, .no_samples = true}};
    if (input_open(&input, path, &(struct filter){0}, reader_say_nothing, error) < 0 ||
        input_read_all(&input, error) < 0)
        return error_code(error);
    during_find(&selection->during, &input.store.events);
    return selection_settle(selection, reader_coverage(input.reader), error);
}

/* In memory that does not grow with the recording. */
static int read_times(struct selection *selection, const char *path, struct error *error)
{
    AUTO_READER struct reader *reader = NULL;
    struct stream_record record;
    int result = reader_open(path, DECODER_FORGET, reader_say_nothing, &reader, error) ?: 1;
    while (result > 0)
        result = reader_next(reader, &record, error);
    return result ?: selection_settle(selection, reader_coverage(reader), error);
}

typedef int preview_pass(struct selection *selection, const char *path, struct error *error);

static int read_and_rewind(preview_pass *pass, struct selection *selection, const char *path,
                           struct error *error)
{
    off_t position = lseek(STDIN_FILENO, 0, SEEK_CUR);
    int result = pass(selection, path, error);
    if (text_equal(path, "-"))
        lseek(STDIN_FILENO, position, SEEK_SET);
    return result;
}

int preview_read_window(struct selection *selection, const char *path, struct error *error)
{
    return read_and_rewind(read_times, selection, path, error);
}

int preview_read(struct selection *selection, const char **path, struct error *error)
{
    if (!selection->filter.during && selection_is_settled(selection))
        return 0;
    preview_pass *pass = selection->filter.during ? read_intervals : read_times;
    return preview_make_possible(path, error) ?: read_and_rewind(pass, selection, *path, error);
}
