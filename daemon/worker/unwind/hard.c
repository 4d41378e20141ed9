#include "daemon/worker/unwind/hard.h"

#include "daemon/worker/unwind/tables.h"

#include <dwarf.h>
#include <libunwind.h>

/* Exported for remote unwinders such as this one, but not declared in libunwind's headers. */
int UNW_OBJ(dwarf_search_unwind_table)(unw_addr_space_t space, unw_word_t ip, unw_dyn_info_t *table,
                                       unw_proc_info_t *info, int need_unwind_info, void *argument);

/* How every linker starts .eh_frame_hdr. Pairs of 32-bit offsets follow. */
struct search_table_header {
    uint8_t version;
    uint8_t frame_pointer_encoding;
    uint8_t count_encoding;
    uint8_t table_encoding;
    int32_t frame_pointer;
    uint32_t count;
};

struct walk {
    struct cursor *cursor;
    const struct mapping *mapping;
    bool missed_memory;
};

static int find_procedure(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *info,
                          int need_unwind_info, void *argument)
{
    const struct mapping *mapping = ((struct walk *)argument)->mapping;
    uint64_t address = tables_of(mapping->module)->search_table;
    struct search_table_header header;
    if (ip < mapping->start || ip >= mapping->end || address == 0 ||
        !tables_read(mapping->module, address, &header, sizeof(header)) ||
        header.count_encoding != DW_EH_PE_udata4 ||
        header.table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return -UNW_EINVAL;

    unw_dyn_info_t table = {
        .start_ip = mapping->start,
        .end_ip = mapping->end,
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .u.rti = {.segbase = mapping->bias + address,
                  .table_data = mapping->bias + address + sizeof(header),
                  .table_len = header.count},
    };
    return UNW_OBJ(dwarf_search_unwind_table)(space, ip, &table, info, need_unwind_info, argument);
}

static int access_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write,
                         void *argument)
{
    struct walk *walk = argument;
    if (!write &&
        (cursor_read(walk->cursor, address, value) ||
         tables_read(walk->mapping->module, address - walk->mapping->bias, value, sizeof(*value))))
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
    struct walk walk = {.cursor = cursor, .mapping = mapping};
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
