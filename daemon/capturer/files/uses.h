/* Which announced files one process maps, so that each can be forgotten when none does. The kernel
 * reports no unmapping, so a range counts until another is mapped over it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "daemon/capturer/files/open.h"

struct file_uses {
    struct file_use *items;
    size_t count;
    size_t capacity;
};

/* FILE is 0 for a mapping that has none. */
void uses_map(struct files *files, struct file_uses *uses, uint64_t start, uint64_t end,
              uint32_t file);
/* The same, beside what is there already. */
void uses_add(struct files *files, struct file_uses *uses, uint64_t start, uint64_t end,
              uint32_t file);
bool uses_overlap(const struct file_uses *uses, uint64_t start, uint64_t end);
void uses_copy(struct files *files, struct file_uses *empty, const struct file_uses *source);
void uses_done(struct files *files, struct file_uses *uses);
