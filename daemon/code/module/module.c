#include "daemon/code/module/module.h"

#include "daemon/code/elf/tables.h"
#include "daemon/ipc/tracking.h"
#include "daemon/worker/worker.h"
#include "proto/base/table.h"
#include "proto/base/text.h"

#include <link.h>
#include <pthread.h>
#include <sys/auxv.h>

#define DELETED_SUFFIX " (deleted)"
/* An analyser may keep a stack for a while after its process has gone, as that of a waker. So the
 * last modules to be released stay valid, though without names. */
#define RELEASED_KEPT 4096

/* Each count starts at 1, for the module's creator. These two are never let go. */
struct module kernel_module = {
    .kind = MODULE_KERNEL, .name = "[kernel]", .n_users = 1, .n_holders = 1};
struct module unknown_module = {
    .kind = MODULE_ANONYMOUS, .name = "[unknown]", .n_users = 1, .n_holders = 1};

static struct table by_file;
static struct table by_path;

static pthread_mutex_t retired_lock = PTHREAD_MUTEX_INITIALIZER;
static STAILQ_HEAD(, module) retired = STAILQ_HEAD_INITIALIZER(retired);

static struct module *module_new(enum module_kind kind, const char *path)
{
    static uint32_t last_serial;
    struct module *module = xmalloc(sizeof(*module));
    *module = (struct module){.kind = kind, .serial = ++last_serial, .n_users = 1, .n_holders = 1};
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

static void module_free(struct module *module)
{
    image_unmap(&module->name_image);
    free(module->path);
    free(module);
}

void module_add_file(uint32_t file, const char *path, int fd)
{
    struct module *module = module_new(MODULE_FILE, path);
    module->file = file;
    module->unwind_image = image_map(fd);
    module->name_image = image_map(fd);
    *TABLE_INSERT(&by_file, file, struct module *, NULL) = module;
}

void module_forget_file(uint32_t file)
{
    struct module **slot = TABLE_FIND(&by_file, file);
    if (!slot)
        return;
    module_unuse(*slot);
    table_remove(&by_file, slot);
}

struct module *module_of_file(uint32_t file)
{
    struct module **slot = TABLE_FIND(&by_file, file);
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

static struct module *module_of_path(const char *path)
{
    struct module **slot = table_find(&by_path, path, strlen(path));
    if (slot)
        return *slot;
    bool is_vdso = text_equal(path, VDSO_PATH);
    if (!is_vdso && table_count(&by_path) >= MODULES_MISSING_MAX)
        return &unknown_module;

    struct module *module = module_new(is_vdso ? MODULE_FILE : MODULE_MISSING, path);
    if (is_vdso) {
        module->unwind_image = copy_own_vdso();
        module->name_image = copy_own_vdso();
    }
    slot = table_insert(&by_path, path, strlen(path), sizeof(module), NULL);
    return *slot = module;
}

struct module *module_of_mapping(uint32_t file, const char *path)
{
    struct module *module = module_of_file(file);
    if (!module)
        return path_is_memory(path) ? NULL : module_of_path(path);
    return path_is_memory(path) && !tables_of(module)->elf ? NULL : module;
}

struct module *module_new_generated(uint32_t pid)
{
    struct module *module = module_new(MODULE_ANONYMOUS, NULL);
    module->name = "[jit]";
    module->pid = pid;
    return module;
}

struct module *module_use(struct module *module)
{
    module->n_users++;
    return module;
}

void module_unuse(struct module *module)
{
    if (--module->n_users > 0)
        return;
    tables_close(module);
    image_unmap(&module->unwind_image);
    if (!module->seen) {
        module_free(module);
        return;
    }
    module->retired_at = clock_now() - worker_setup.start;
    pthread_mutex_lock(&retired_lock);
    STAILQ_INSERT_TAIL(&retired, module, retired);
    pthread_mutex_unlock(&retired_lock);
}

struct module *module_take_retired(uint64_t published)
{
    pthread_mutex_lock(&retired_lock);
    struct module *module = STAILQ_FIRST(&retired);
    if (module && module->retired_at < published)
        STAILQ_REMOVE_HEAD(&retired, retired);
    else
        module = NULL;
    pthread_mutex_unlock(&retired_lock);
    return module;
}

void module_hold(struct module *module)
{
    module->n_holders++;
}

void module_release(struct module *module)
{
    static struct module *released[RELEASED_KEPT];
    static size_t next;
    if (--module->n_holders > 0)
        return;
    /* The ring holds it too, in case a late record makes a dictionary take it up again. */
    module_hold(module);
    struct module *oldest = released[next];
    released[next] = module;
    next = (next + 1) % RELEASED_KEPT;
    if (oldest && --oldest->n_holders == 0)
        module_free(oldest);
}
