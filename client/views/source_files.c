#include "client/views/source_files.h"

#include "client/cli/command.h"
#include "proto/base/duration.h"
#include "proto/base/file.h"

#include <sys/param.h>
#include <sys/stat.h>

#define SOURCE_BYTES_MAX (64 * MIB)

int source_check_folder(const char *folder, struct error *error)
{
    struct stat status;
    if (folder && (stat(folder, &status) < 0 || !S_ISDIR(status.st_mode)))
        return usage_error(error, "--source: %s is no folder", folder);
    return 0;
}

char *source_locate(const char *path, const char *folder)
{
    for (const char *end = path; folder && end; end = strchr(end + 1, '/')) {
        char *candidate = xasprintf("%s/%s", folder, end + (*end == '/'));
        if (access(candidate, F_OK) == 0)
            return candidate;
        free(candidate);
    }
    return xstrdup(path);
}

int source_read(const char *path, struct buffer *contents)
{
    struct stat status;
    if (stat(path, &status) < 0)
        return -errno;
    return S_ISREG(status.st_mode) ? file_read(path, SOURCE_BYTES_MAX, contents) : -EINVAL;
}

bool source_files_are_equal(const char *left_path, const char *right_path)
{
    AUTO_BUFFER struct buffer left = {0};
    AUTO_BUFFER struct buffer right = {0};
    return source_read(left_path, &left) == 0 && source_read(right_path, &right) == 0 &&
           left.length == right.length &&
           memcmp(buffer_string(&left), buffer_string(&right), left.length) == 0;
}

uint64_t source_time_of_change(const char *path)
{
    struct stat status;
    if (!path || stat(path, &status) < 0)
        return 0;
    return MAX(duration_from_timespec(status.st_mtim), duration_from_timespec(status.st_ctim));
}

char *source_check_age(const char *path, const struct stream_frame *frame, uint64_t recorded_at)
{
    struct stat source;
    uint64_t built_at = source_time_of_change(frame->module->path);
    if (recorded_at > 0 && source_time_of_change(path) > recorded_at)
        return xasprintf("%s has changed since the recording, or is a newer copy, so its lines may "
                         "not be those that ran; record again to be sure",
                         path);
    if (built_at > 0 && stat(path, &source) == 0 &&
        duration_from_timespec(source.st_mtim) > built_at)
        return xasprintf(
            "%s has changed since %s was built, so its lines may not be those that ran; "
            "build and record again",
            path, frame->module->path);
    return NULL;
}
