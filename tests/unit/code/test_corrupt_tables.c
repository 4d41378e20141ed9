/* Walks made-up stacks through damaged copies of a library. Every walk must end. */
#include "daemon/code/elf/sections.h"
#include "daemon/code/elf/tables.h"
#include "daemon/code/runtime/runtimes.h"
#include "daemon/code/unwind/unwind.h"
#include "proto/base/file.h"
#include "tests/unit/unit.h"

#include <sys/mman.h>

#define LIBRARY "/usr/lib/x86_64-linux-gnu/libz.so.1"
#define COPIES 300
#define WALKS 40
#define BASE 0x7f0000000000
#define STACK 0x7ffd00000000
#define STACK_WORDS 256

static struct modules modules;
static struct unwinder *unwinder;
static uint64_t seed = 1;

static struct module *module_from(const void *bytes, size_t size)
{
    static uint32_t last_file;
    AUTO_CLOSE int fd = memfd_create("library", 0);
    assert_int_equal(file_write_all(fd, bytes, size), 0);
    module_add_file(&modules, ++last_file, LIBRARY, fd);
    return module_of_file(&modules, last_file);
}

static uint64_t random_code(const struct fde_index *functions)
{
    /* The first functions are the PLTs, whose rules are expressions. */
    size_t index = next_random(&seed) % 4 == 0 ? 0 : next_random(&seed) % functions->count;
    const struct fde *function = &functions->items[index];
    return BASE + function->start + next_random(&seed) % (function->end - function->start);
}

static void walk_once(const struct address_space *space, const struct fde_index *functions)
{
    uint64_t words[STACK_WORDS];
    ARRAY_FOREACH (word, words, STACK_WORDS)
        *word = next_random(&seed) % 2 ? random_code(functions)
                                       : STACK + next_random(&seed) % STACK_WORDS * sizeof(*word);
    AUTO_FREE struct raw_segment *segment = xmalloc(sizeof(*segment) + sizeof(words));
    *segment = (struct raw_segment){.address = STACK, .length = sizeof(words)};
    memcpy(segment->bytes, words, sizeof(words));

    struct raw_capture raw = {.registers = {[REGISTER_SP] = STACK,
                                            [REGISTER_FP] = STACK + sizeof(words) / 2,
                                            [REGISTER_IP] = random_code(functions)}};
    AUTO_FREE struct capture *capture = xmalloc(sizeof(*capture) + sizeof(struct raw_segment *));
    *capture = (struct capture){.raw = &raw, .n_segments = 1};
    capture->segments[0] = segment;
    const struct callchain *chain = unwind(unwinder, space, capture);
    assert_in_range(chain->n_locations, 1, USER_DEPTH_MAX);
    assert_int_equal(chain->locations[0].address, raw.registers[REGISTER_IP] - BASE);
}

static void damage(char *bytes, size_t start, size_t size)
{
    for (size_t count = 1 + next_random(&seed) % (size / 32); count > 0; count--)
        bytes[start + next_random(&seed) % size] = (char)next_random(&seed);
}

static void test_damaged_copies(void **state)
{
    AUTO_BUFFER struct buffer original = {0};
    assert_int_equal(file_read(LIBRARY, MIB, &original), 0);
    Elf *elf = tables_of(module_from(original.data, original.length))->elf;
    struct fde_index functions;
    fde_index_init(&functions, elf);
    assert_true(functions.count > 50);
    GElf_Ehdr file;
    GElf_Shdr table;
    GElf_Shdr search;
    assert_non_null(gelf_getehdr(elf, &file));
    assert_non_null(gelf_getshdr(section_named(elf, ".eh_frame").handle, &table));
    assert_non_null(gelf_getshdr(section_named(elf, ".eh_frame_hdr").handle, &search));
    const size_t regions[][2] = {{table.sh_offset, table.sh_size},
                                 {table.sh_offset, 256},
                                 {search.sh_offset, search.sh_size},
                                 {EI_NIDENT, 512},
                                 {file.e_shoff, original.length - file.e_shoff}};

    for (size_t copy = 0; copy < COPIES; copy++) {
        AUTO_FREE char *bytes = xcopy(original.data, original.length);
        const size_t *region = regions[copy % ARRAY_LENGTH(regions)];
        damage(bytes, region[0], region[1]);
        size_t size = copy % 7 == 0 ? next_random(&seed) % original.length : original.length;
        struct module *module = module_from(bytes, size);
        struct address_space space = {0};
        space_map(&space, &(struct mapping){BASE, BASE + original.length, BASE, module});
        module_forget_file(&modules, module->file);
        for (int walk = 0; walk < WALKS; walk++)
            walk_once(&space, &functions);
        space_done(&space);
    }
    fde_index_done(&functions);
}

int main(void)
{
    elf_version(EV_CURRENT);
    modules_init(&modules, runtimes);
    unwinder = unwinder_new(&modules, NULL);
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_damaged_copies)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
