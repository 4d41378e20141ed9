#include "daemon/code/module/module.h"

#include "daemon/host/budget.h"
#include "daemon/ipc/tracking.h"
#include "proto/base/text.h"
#include "proto/wire/names.h"

#include <inttypes.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/param.h>

/* Each count starts at 1, for the module's creator. These three are never let go. */
void modules_init(struct modules *modules, const struct runtime *const *runtimes)
{
    *modules = (struct modules){
        .runtimes = runtimes,
        .kernel = {.kind = MODULE_KERNEL, .name = "[kernel]", .n_users = 1, .n_holders = 1},
        .gap = {.kind = MODULE_GAP, .name = "[gap]", .n_users = 1, .n_holders = 1},
        .unknown = {.kind = MODULE_ANONYMOUS, .name = "[unknown]", .n_users = 1, .n_holders = 1},
    };
    STAILQ_INIT(&modules->retired);
}

static struct module *module_new(struct modules *modules, enum module_kind kind, const char *path)
{
    struct module *module = XNEW(struct module, .kind = kind, .owner = modules,
                                 .serial = ++modules->last_serial, .n_users = 1, .n_holders = 1);
    if (!path)
        return module;
    size_t length = strlen(path);
    size_t suffix = strlen(DELETED_SUFFIX);
    if (length > suffix && text_equal(path + length - suffix, DELETED_SUFFIX))
        length -= suffix;
    module->path = xstrndup(path, length);
    const char *slash = strrchr(module->path, '/');
    module->name = slash ? slash + 1 : module->path;
    return module;
}

void module_add_file(struct modules *modules, uint32_t file, const char *path, int fd)
{
    struct module *module = module_new(modules, MODULE_FILE, path);
    module->file = file;
    module->tables.image = image_map(fd);
    module->name_image = image_map(fd);
    *TABLE_INSERT(&modules->by_file, file, struct module *, NULL) = module;
}

void module_forget_file(struct modules *modules, uint32_t file)
{
    struct module **slot = TABLE_FIND(&modules->by_file, file);
    if (!slot)
        return;
    module_unuse(*slot);
    table_remove(&modules->by_file, slot);
}

struct module *module_of_file(struct modules *modules, uint32_t file)
{
    struct module **slot = TABLE_FIND(&modules->by_file, file);
    return slot ? *slot : NULL;
}

/* A 64-bit target runs on this kernel, so its vDSO is the same as ours. */
static struct image copy_own_vdso(void)
{
    const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return (struct image){0};
    return image_copy(header, header->e_shoff + (size_t)header->e_shnum * header->e_shentsize);
}

static struct module *module_of_path(struct modules *modules, const char *path)
{
    struct module **slot = table_find(&modules->by_path, path, strlen(path));
    if (slot)
        return *slot;
    bool is_vdso = text_equal(path, VDSO_PATH);
    if (!is_vdso && table_count(&modules->by_path) >= MODULES_MISSING_MAX)
        return &modules->unknown;

    struct module *module = module_new(modules, is_vdso ? MODULE_FILE : MODULE_MISSING, path);
    if (is_vdso) {
        module->tables.image = copy_own_vdso();
        module->name_image = copy_own_vdso();
    }
    slot = table_insert(&modules->by_path, path, strlen(path), sizeof(module), NULL);
    return *slot = module;
}

struct module *module_of_mapping(struct modules *modules, uint32_t file, const char *path)
{
    struct module *module = module_of_file(modules, file);
    if (!module)
        return path_is_memory(path) ? NULL : module_of_path(modules, path);
    return path_is_memory(path) && !tables_of(module)->elf ? NULL : module;
}

/* Its section table comes last. 0 if no whole ELF file starts at BYTES. */
static size_t member_size(const char *bytes, size_t available)
{
    ElfW(Ehdr) header;
    if (available < sizeof(header) || memcmp(bytes, ELFMAG, SELFMAG) != 0)
        return 0;
    memcpy(&header, bytes, sizeof(header));
    size_t size = header.e_shoff + (size_t)header.e_shnum * header.e_shentsize;
    return size <= MIN(available, MODULE_MEMBER_BYTES_MAX) ? size : 0;
}

struct module *module_of_member(struct modules *modules, struct module *archive, uint64_t *offset)
{
    const struct image *image = &archive->tables.image;
    uint64_t start = *offset;
    size_t size = 0;
    while (start < image->size && *offset - start < MODULE_MEMBER_BYTES_MAX &&
           (size = member_size((const char *)image->bytes + start, image->size - start)) == 0)
        start -= page_size();
    if (*offset - start >= size)
        return archive;
    AUTO_FREE char *key = xasprintf("%u+%" PRIu64, archive->serial, start);
    struct module **slot = table_find(&modules->by_path, key, strlen(key));
    if (!slot &&
        (table_count(&modules->by_path) >= MODULES_MISSING_MAX || !budget_has_room(2 * size)))
        return archive;
    if (!slot) {
        AUTO_FREE char *path = xasprintf("%s@%#" PRIx64, archive->path, start);
        slot = table_insert(&modules->by_path, key, strlen(key), sizeof(archive), NULL);
        *slot = module_new(modules, MODULE_FILE, path);
        (*slot)->tables.image = image_copy((const char *)image->bytes + start, size);
        (*slot)->name_image = image_copy((const char *)image->bytes + start, size);
    }
    *offset -= start;
    return *slot;
}

struct module *module_new_generated(struct modules *modules, uint32_t pid)
{
    struct module *module = module_new(modules, MODULE_ANONYMOUS, NULL);
    module->name = "[jit]";
    module->pid = pid;
    return module;
}

struct module *module_new_language(struct modules *modules, enum language language)
{
    AUTO_FREE char *name = xasprintf("[%s]", language_names[language]);
    struct module *module = module_new(modules, MODULE_LANGUAGE, NULL);
    module->name = table_intern(&modules->language_names, name, strlen(name));
    module->language = language;
    return module;
}

struct module *module_use(struct module *module)
{
    module->n_users++;
    return module;
}

struct unwind_tables *tables_of(struct module *module)
{
    if (module->has_tables || module->kind != MODULE_FILE)
        return &module->tables;
    module->has_tables = true;
    tables_open(&module->tables);
    module->runtime =
        runtime_detect(module->owner->runtimes, module->tables.elf, module->path, NULL);
    /* A runtime's own table is whole, and spares unpacking .debug_frame. */
    module->tables.tried_debug = module->runtime.hooks && module->runtime.hooks->find_rule;
    return &module->tables;
}

void module_mark_rewritten(struct module *module)
{
    module->rewritten = true;
    runtime_unbind(&module->runtime);
    tables_done(&module->tables);
}

void module_unuse(struct module *module)
{
    if (--module->n_users > 0)
        return;
    runtime_unbind(&module->runtime);
    tables_done(&module->tables);
    STAILQ_INSERT_TAIL(&module->owner->retired, module, retired);
}

struct module *modules_take_retired(struct modules *modules)
{
    struct module *module = STAILQ_FIRST(&modules->retired);
    if (module)
        STAILQ_REMOVE_HEAD(&modules->retired, retired);
    return module;
}

void module_drop_contents(struct module *module)
{
    image_unmap(&module->name_image);
    table_done(&module->frames);
    table_done(&module->texts);
}

void module_hold(struct module *module)
{
    module->n_holders++;
}

void module_release(struct module *module)
{
    if (--module->n_holders > 0)
        return;
    module_drop_contents(module);
    free(module->path);
    free(module);
}
