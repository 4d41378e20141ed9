/* Whole reads and writes, and finding the project's own programs. */
#pragma once

#include "proto/base/buffer.h"

/* Appends what is left of FD to CONTENTS; -EFBIG if that is more than LIMIT bytes. */
int file_read_fd(int fd, size_t limit, struct buffer *contents);
int file_read(const char *path, size_t limit, struct buffer *contents);
int file_write_all(int fd, const void *data, size_t size);

/* Looks for program NAME in each of the null-terminated FOLDERS, which are relative to the running
 * program's own, so that a build tree and a moved installation both work. Null if absent. */
char *file_find_program(const char *name, const char *const *folders);
