/* The running kernel's BTF. libbpf would copy all of it and search it once for each structure that
 * the programs read, which takes as long as to verify them. So it is read here, in place. */
#pragma once

#include "proto/base/memory.h"

#include <bpf/btf.h>

#define KERNEL_TYPES_PATH "/sys/kernel/btf/vmlinux"

struct kernel_types {
    const struct btf_type **by_id; /* 0 is void, and null */
    size_t count;
    size_t capacity;
    const char *names;
    void *mapping;
    size_t mapping_size;
    struct btf *copy; /* where it could not be read in place */
};

int kernel_types_open(struct kernel_types *types);
void kernel_types_done(struct kernel_types *types);
/* The id of the type called PREFIX followed by NAME, or 0. */
uint32_t kernel_types_find(const struct kernel_types *types, int kind, const char *prefix,
                           const char *name);
/* With its members or values; 0 for a kind that is newer than this code. */
size_t kernel_type_bytes(const struct btf_type *type);
