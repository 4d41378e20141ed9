#include "daemon/capturer/kernel/types.h"

#include "proto/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

/* What follows a type of each kind: once, and for each of its members. */
static const struct {
    uint8_t once;
    uint8_t each;
} tails[BTF_KIND_ENUM64 + 1] = {
    [BTF_KIND_INT] = {sizeof(uint32_t), 0},
    [BTF_KIND_ARRAY] = {sizeof(struct btf_array), 0},
    [BTF_KIND_STRUCT] = {0, sizeof(struct btf_member)},
    [BTF_KIND_UNION] = {0, sizeof(struct btf_member)},
    [BTF_KIND_ENUM] = {0, sizeof(struct btf_enum)},
    [BTF_KIND_FUNC_PROTO] = {0, sizeof(struct btf_param)},
    [BTF_KIND_VAR] = {sizeof(struct btf_var), 0},
    [BTF_KIND_DATASEC] = {0, sizeof(struct btf_var_secinfo)},
    [BTF_KIND_DECL_TAG] = {sizeof(struct btf_decl_tag), 0},
    [BTF_KIND_ENUM64] = {0, sizeof(struct btf_enum64)},
};

size_t kernel_type_bytes(const struct btf_type *type)
{
    size_t kind = btf_kind(type);
    if (kind >= ARRAY_LENGTH(tails))
        return 0;
    return sizeof(*type) + tails[kind].once + (size_t)tails[kind].each * btf_vlen(type);
}

static void add(struct kernel_types *types, const struct btf_type *type)
{
    ARRAY_RESERVE(types->by_id, types->capacity, types->count + 1);
    types->by_id[types->count++] = type;
}

/* The file can be mapped since Linux 6.16. */
static bool map(struct kernel_types *types)
{
    AUTO_CLOSE int fd = open(KERNEL_TYPES_PATH, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0 || (size_t)status.st_size < sizeof(struct btf_header))
        return false;
    void *mapping = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (mapping == MAP_FAILED)
        return false;
    types->mapping = mapping;
    types->mapping_size = status.st_size;
    return true;
}

static bool index_mapping(struct kernel_types *types)
{
    const struct btf_header *header = types->mapping;
    if (header->magic != BTF_MAGIC)
        return false;
    const char *body = (const char *)header + header->hdr_len;
    const char *end = body + header->type_off + header->type_len;
    types->names = body + header->str_off;
    ARRAY_RESERVE(types->by_id, types->capacity, header->type_len / sizeof(struct btf_type) + 1);
    add(types, NULL);
    for (const char *at = body + header->type_off; at < end;) {
        const struct btf_type *type = (const struct btf_type *)at;
        if (kernel_type_bytes(type) == 0)
            return false;
        add(types, type);
        at += kernel_type_bytes(type);
    }
    return true;
}

int kernel_types_open(struct kernel_types *types)
{
    if (map(types) && index_mapping(types))
        return 0;
    kernel_types_done(types);
    types->copy = btf__load_vmlinux_btf();
    if (!types->copy)
        return -errno;
    types->names = btf__str_by_offset(types->copy, 0);
    add(types, NULL);
    for (uint32_t id = 1, count = btf__type_cnt(types->copy); id < count; id++)
        add(types, btf__type_by_id(types->copy, id));
    return 0;
}

void kernel_types_done(struct kernel_types *types)
{
    if (types->mapping)
        munmap(types->mapping, types->mapping_size);
    btf__free(types->copy);
    free(types->by_id);
    *types = (struct kernel_types){0};
}

uint32_t kernel_types_find(const struct kernel_types *types, int kind, const char *prefix,
                           const char *name)
{
    AUTO_FREE char *whole = xasprintf("%s%s", prefix, name);
    for (uint32_t id = 1; id < types->count; id++)
        if (btf_kind(types->by_id[id]) == kind &&
            strcmp(types->names + types->by_id[id]->name_off, whole) == 0)
            return id;
    return 0;
}
