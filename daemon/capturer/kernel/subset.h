/* The part of the kernel's BTF that libbpf needs to find the members that the programs read. */
#pragma once

#include "daemon/capturer/kernel/types.h"

/* Writes to FD, as BTF, the structures of KERNEL that OURS declares too, and all that they hold.
 * Every pointer points to void: libbpf looks up what is behind one by its own name. */
int subset_write(const struct kernel_types *kernel, const struct btf *ours, int fd);
