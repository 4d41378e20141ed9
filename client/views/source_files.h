/* The source files that a recording names, as they are on this machine now. */
#pragma once

#include "proto/base/buffer.h"
#include "proto/base/error.h"
#include "proto/wire/stack.h"

/* FOLDER is what --source gave, or null. */
int source_check_folder(const char *folder, struct error *error);
/* The longest end of PATH that is in FOLDER, or else PATH itself. The caller frees it. */
char *source_locate(const char *path, const char *folder);
/* A recording names the path, so it may lead to anything: -EINVAL unless to a regular file. */
int source_read(const char *path, struct buffer *contents);
bool source_files_are_equal(const char *left_path, const char *right_path);

/* When PATH was last written or replaced, in nanoseconds since 1970; 0 if it is not there. */
uint64_t source_time_of_change(const char *path);
/* A recording has no checksum of its sources, so their times have to tell. Returns why the file at
 * PATH may not be the one that FRAME is of, for the caller to free; or null. */
char *source_check_age(const char *path, const struct stream_frame *frame, uint64_t recorded_at);
