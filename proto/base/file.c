#include "proto/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>

#define READ_CHUNK (64 * KIB)

int file_read_fd(int fd, size_t limit, struct buffer *contents)
{
    for (size_t total = 0; total <= limit;) {
        ssize_t size = read(fd, buffer_reserve(contents, READ_CHUNK), READ_CHUNK);
        if (size < 0 && errno == EINTR)
            continue;
        if (size <= 0)
            return size < 0 ? -errno : 0;
        contents->length += size;
        total += size;
    }
    return -EFBIG;
}

int file_read(const char *path, size_t limit, struct buffer *contents)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd < 0 ? -errno : file_read_fd(fd, limit, contents);
}

char *file_text_at(int folder, const char *name, size_t limit, struct buffer *text)
{
    AUTO_CLOSE int fd = openat(folder, name, O_RDONLY | O_CLOEXEC);
    buffer_clear(text);
    file_read_fd(fd, limit, text);
    return buffer_string(text);
}

DIR *folder_open(int parent, const char *name)
{
    AUTO_CLOSE int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *folder = fd >= 0 ? fdopendir(fd) : NULL;
    if (folder)
        take_fd(&fd);
    return folder;
}

const char *folder_next_subfolder(DIR *folder)
{
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (entry->d_type == DT_DIR && entry->d_name[0] != '.')
            return entry->d_name;
    return NULL;
}

void folder_close(DIR **folder)
{
    if (*folder)
        closedir(*folder);
}

int file_write_all(int fd, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(fd, (const char *)data + done, size - done);
        if (written < 0 && errno != EINTR)
            return -errno;
        done += written > 0 ? written : 0;
    }
    return 0;
}

char *file_find_program(const char *name, const char *const *folders)
{
    AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
    if (!self)
        return NULL;
    const char *own_folder = dirname(self);
    for (; *folders; folders++) {
        AUTO_FREE char *path = xasprintf("%s/%s/%s", own_folder, *folders, name);
        if (access(path, X_OK) == 0)
            return realpath(path, NULL);
    }
    return NULL;
}
