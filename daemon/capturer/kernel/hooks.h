/* Where a tracing program attaches: a tracepoint or an iterator, which the kernel knows by the id
 * of a type. libbpf would read all of the kernel's BTF again to find that. */
#pragma once

#include "daemon/capturer/kernel/types.h"

#include <bpf/libbpf.h>

/* Takes such programs over from libbpf, in the objects that are opened from now on. TYPES must be
 * open whenever one is loaded. */
int hooks_take_over(const struct kernel_types *types);
/* What follows the slash in the name of its section. */
const char *hook_name(const struct bpf_program *program);
/* Whether PROGRAM is for a tracepoint that is found by its type, and the kernel has no such type.
 */
bool hook_is_missing(const struct kernel_types *types, const struct bpf_program *program);
