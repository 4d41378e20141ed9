#include "daemon/code/unwind/hard.h"

#include "daemon/code/elf/tables.h"
#include "daemon/code/unwind/expression.h"

#include <libunwind.h>

/* Exported for remote unwinders such as this one, but not declared in libunwind's headers. */
int UNW_OBJ(dwarf_search_unwind_table)(unw_addr_space_t space, unw_word_t ip, unw_dyn_info_t *table,
                                       unw_proc_info_t *info, int need_unwind_info, void *argument);

/* libunwind finds a function through a search table, which a static program lacks. So it is shown
 * a table of one entry, at an address where no program has memory. */
#define SEARCH_TABLE_ADDRESS 8
/* A corrupt expression may loop for ever, but it reads memory as it goes. */
#define READS_MAX 50000

struct walk {
    struct cursor *cursor;
    const struct mapping *mapping;
    const struct fde *function;
    size_t n_reads;
    bool missed_memory;
};

static int find_procedure(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *info,
                          int need_unwind_info, void *argument)
{
    const struct walk *walk = argument;
    uint64_t bias = walk->mapping->bias;
    unw_dyn_info_t table = {
        .start_ip = bias + walk->function->start,
        .end_ip = bias + walk->function->end,
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .u.rti = {.segbase = bias + walk->function->entry,
                  .table_data = SEARCH_TABLE_ADDRESS,
                  .table_len = 1},
    };
    if (ip < table.start_ip || ip >= table.end_ip)
        return -UNW_EINVAL;
    /* Given UNW_ENOINFO, libunwind would guess. */
    return UNW_OBJ(dwarf_search_unwind_table)(space, ip, &table, info, need_unwind_info, argument) <
                   0
               ? -UNW_EINVAL
               : 0;
}

static int access_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write,
                         void *argument)
{
    struct walk *walk = argument;
    if (write || ++walk->n_reads > READS_MAX)
        return -UNW_EINVAL;
    if (address == SEARCH_TABLE_ADDRESS) {
        /* The distances from the segment base to the function, and to its entry. */
        *value = (uint32_t)(walk->function->start - walk->function->entry);
        return 0;
    }
    if (cursor_read(walk->cursor, address, value) ||
        tables_read(walk->mapping->module, address - walk->mapping->bias, value, sizeof(*value)))
        return 0;
    walk->missed_memory = true;
    return -UNW_EINVAL;
}

/* libunwind numbers x86-64's registers as DWARF does. */
static int access_register(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value,
                           int write, void *argument)
{
    const struct cursor *cursor = ((struct walk *)argument)->cursor;
    if (write || number < 0 || number >= REGISTER_COUNT)
        return -UNW_EBADREG;
    *value = number == REGISTER_IP ? cursor_code_address(cursor) : cursor->registers[number];
    return 0;
}

static void release_procedure(unw_addr_space_t space, unw_proc_info_t *info, void *argument)
{
}

static int no_dynamic_info(unw_addr_space_t space, unw_word_t *address, void *argument)
{
    return -UNW_ENOINFO;
}

static unw_addr_space_t address_space(void)
{
    static unw_accessors_t accessors = {
        .find_proc_info = find_procedure,
        .put_unwind_info = release_procedure,
        .get_dyn_info_list_addr = no_dynamic_info,
        .access_mem = access_memory,
        .access_reg = access_register,
    };
    static unw_addr_space_t space;
    if (!space) {
        space = unw_create_addr_space(&accessors, 0);
        /* It serves every process, so an address means nothing from one step to the next. */
        unw_set_caching_policy(space, UNW_CACHE_NONE);
    }
    return space;
}

enum step hard_step(struct cursor *cursor, const struct mapping *mapping)
{
    struct location location = {mapping->module, cursor_code_address(cursor) - mapping->bias};
    struct walk walk = {.cursor = cursor,
                        .mapping = mapping,
                        .function = tables_find_function(location.module, location.address)};
    if (!walk.function || walk.function->entry == 0 || cursor->word_size != sizeof(uint64_t))
        return expression_step(cursor, location);
    unw_cursor_t remote;
    if (unw_init_remote(&remote, address_space(), &walk) < 0 || unw_step(&remote) <= 0)
        return walk.missed_memory ? STEP_NO_MEMORY : STEP_NO_INFO;

    uint64_t registers[REGISTER_COUNT];
    for (int number = 0; number < REGISTER_COUNT; number++)
        if (unw_get_reg(&remote, number, &registers[number]) < 0)
            registers[number] = cursor->registers[number];
    memcpy(cursor->registers, registers, sizeof(registers));
    return STEP_DONE;
}
