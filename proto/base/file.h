/* Whole reads and writes, folders, and finding the project's own programs. */
#pragma once

#include <dirent.h>

#include "proto/base/buffer.h"

/* Appends what is left of FD to CONTENTS; -EFBIG if that is more than LIMIT bytes. */
int file_read_fd(int fd, size_t limit, struct buffer *contents);
int file_read(const char *path, size_t limit, struct buffer *contents);
/* Replaces TEXT with as much of a file as can be read, which is nothing if its process has gone. */
char *file_text_at(int folder, const char *name, size_t limit, struct buffer *text);
int file_write_all(int fd, const void *data, size_t size);

/* A null folder, as from a failure to open it, is empty. */
DIR *folder_open(int parent, const char *name);
const char *folder_next_subfolder(DIR *folder);
void folder_close(DIR **folder);
#define AUTO_FOLDER CLEANUP(folder_close)

/* Looks for program NAME in each of the null-terminated FOLDERS, which are relative to the running
 * program's own, so that a build tree and a moved installation both work. Null if absent. */
char *file_find_program(const char *name, const char *const *folders);
