#include "daemon/worker/module.h"

#include "proto/util/table.h"
#include "proto/util/text.h"

#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define DELETED_SUFFIX " (deleted)"

struct module kernel_module = {.kind = MODULE_KERNEL, .name = "[kernel]"};
struct module unknown_module = {.kind = MODULE_ANONYMOUS, .name = "[unknown]"};

static struct module anonymous_module = {.kind = MODULE_ANONYMOUS, .name = "[anon]"};
static struct table by_file;
static struct table by_path;

struct image image_map(int fd)
{
    struct stat status;
    if (fstat(fd, &status) < 0 || status.st_size == 0)
        return (struct image){0};
    void *bytes =
        mmap(NULL, status.st_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, fd, 0);
    return bytes == MAP_FAILED ? (struct image){0} : (struct image){bytes, status.st_size};
}

void image_unmap(struct image *image)
{
    if (image->bytes)
        munmap(image->bytes, image->size);
    *image = (struct image){0};
}

Elf *image_open(const struct image *image)
{
    Elf *elf = image->bytes ? elf_memory(image->bytes, image->size) : NULL;
    if (elf && elf_kind(elf) == ELF_K_ELF)
        return elf;
    elf_end(elf);
    return NULL;
}

static void module_init(struct module *module, enum module_kind kind, const char *path)
{
    size_t length = strlen(path);
    size_t suffix = strlen(DELETED_SUFFIX);
    if (length > suffix && text_equal(path + length - suffix, DELETED_SUFFIX))
        length -= suffix;
    module->kind = kind;
    module->path = xstrndup(path, length);
    const char *slash = strrchr(module->path, '/');
    module->name = slash ? slash + 1 : module->path;
}

void module_add_file(uint32_t file, const char *path, int fd)
{
    struct module *module = TABLE_INSERT(&by_file, file, struct module, NULL);
    module_init(module, MODULE_FILE, path);
    module->file = file;
    module->unwind_image = image_map(fd);
    module->name_image = image_map(fd);
}

struct module *module_of_file(uint32_t file)
{
    return TABLE_FIND(&by_file, file);
}

/* The target runs on this kernel, so its vDSO is the same as ours. */
static struct image copy_own_vdso(void)
{
    const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return (struct image){0};
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    return (struct image){xcopy(header, size), size};
}

struct module *module_of_mapping(uint32_t file, const char *path)
{
    struct module *module = module_of_file(file);
    if (module)
        return module;
    bool is_vdso = text_equal(path, "[vdso]");
    if (!is_vdso && (path[0] != '/' || text_equal(path, "//anon")))
        return &anonymous_module;

    bool created = false;
    module = table_insert(&by_path, path, strlen(path), sizeof(*module), &created);
    if (created)
        module_init(module, is_vdso ? MODULE_FILE : MODULE_MISSING, path);
    if (created && is_vdso) {
        module->unwind_image = copy_own_vdso();
        module->name_image = copy_own_vdso();
    }
    return module;
}
