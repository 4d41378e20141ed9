#include "daemon/capturer/kernel/subset.h"

#include "proto/base/file.h"
#include "proto/base/table.h"

/* What follows it in a name tells our variants of one structure apart. */
#define FLAVOUR_MARK "___"

struct subset {
    const struct kernel_types *kernel;
    struct table ids; /* from the kernel's to ours, in the order of ours */
    struct buffer types;
    struct buffer names;
};

/* A type that is new here is copied later, in its turn. */
static uint32_t include(struct subset *subset, uint32_t kernel_id)
{
    if (kernel_id == 0)
        return 0;
    uint32_t *id = TABLE_INSERT(&subset->ids, kernel_id, uint32_t, NULL);
    *id = *id ?: (uint32_t)table_count(&subset->ids);
    return *id;
}

static void move_name(struct subset *subset, uint32_t *offset)
{
    const char *name = subset->kernel->names + *offset;
    *offset = name[0] != '\0' ? subset->names.length : 0;
    if (name[0] != '\0')
        buffer_append(&subset->names, name, strlen(name) + 1);
}

static void move_members(struct subset *subset, struct btf_type *type)
{
    ARRAY_FOREACH (member, btf_members(type), btf_vlen(type)) {
        move_name(subset, &member->name_off);
        member->type = include(subset, member->type);
    }
}

static void copy_type(struct subset *subset, const struct btf_type *original)
{
    size_t start = subset->types.length;
    buffer_append(&subset->types, original, kernel_type_bytes(original));
    struct btf_type *type = (struct btf_type *)(subset->types.data + start);
    move_name(subset, &type->name_off);
    if (btf_is_composite(type)) {
        move_members(subset, type);
    } else if (btf_is_any_enum(type)) {
        /* No program asks for a value. */
        type->info -= btf_vlen(type);
        subset->types.length = start + sizeof(*type);
    } else if (btf_is_array(type)) {
        btf_array(type)->type = include(subset, btf_array(type)->type);
        btf_array(type)->index_type = include(subset, btf_array(type)->index_type);
    } else if (btf_is_ptr(type)) {
        type->type = 0;
    } else if (btf_is_typedef(type) || btf_is_mod(type)) {
        type->type = include(subset, type->type);
    }
}

static void include_namesakes(struct subset *subset, const struct btf *ours)
{
    CLEANUP(table_done) struct table wanted = {0};
    for (uint32_t id = 1; id < btf__type_cnt(ours); id++) {
        const struct btf_type *type = btf__type_by_id(ours, id);
        const char *name = btf__name_by_offset(ours, type->name_off);
        const char *flavour = strstr(name, FLAVOUR_MARK);
        if (btf_is_composite(type))
            table_intern(&wanted, name, flavour ? (size_t)(flavour - name) : strlen(name));
    }
    for (uint32_t id = 1; id < subset->kernel->count; id++) {
        const struct btf_type *type = subset->kernel->by_id[id];
        const char *name = subset->kernel->names + type->name_off;
        if (btf_is_composite(type) && name[0] != '\0' && table_find(&wanted, name, strlen(name)))
            include(subset, id);
    }
}

static int write_file(const struct subset *subset, int fd)
{
    struct btf_header header = {.magic = BTF_MAGIC,
                                .version = BTF_VERSION,
                                .hdr_len = sizeof(header),
                                .type_len = subset->types.length,
                                .str_off = subset->types.length,
                                .str_len = subset->names.length};
    return file_write_all(fd, &header, sizeof(header))
               ?: file_write_all(fd, subset->types.data, subset->types.length)
               ?: file_write_all(fd, subset->names.data, subset->names.length);
}

int subset_write(const struct kernel_types *kernel, const struct btf *ours, int fd)
{
    struct subset subset = {kernel};
    buffer_append_char(&subset.names, '\0');
    include_namesakes(&subset, ours);
    for (const void *each = table_first(&subset.ids); each; each = table_next(each))
        copy_type(&subset, kernel->by_id[*(const uint32_t *)table_key(each)]);
    int result = write_file(&subset, fd);
    table_done(&subset.ids);
    buffer_done(&subset.types);
    buffer_done(&subset.names);
    return result;
}
