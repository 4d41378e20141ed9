#include "daemon/code/name/split.h"

#include "daemon/code/bytes.h"
#include "daemon/code/name/die.h"
#include "proto/base/text.h"

#include <dwarf.h>

struct split_unit {
    struct split_file file; /* unless it is in the package */
    struct dwarf_view view;
    Dwarf *dwarf;
};

/* How .debug_cu_index begins. Then come the slots' ids and rows, and tables of offsets and sizes.
 */
struct package_index {
    uint32_t version;
    uint32_t n_columns;
    uint32_t n_rows;
    uint32_t n_slots;
};

static void close_split_file(struct splits *splits, struct split_file *file)
{
    inflated_unload(&file->inflated, &splits->naming->inflated_bytes);
    elf_end(TAKE(file->elf));
    image_unmap(&file->image);
}

static bool open_split_file(struct splits *splits, const char *path, bool in_host,
                            struct split_file *file)
{
    AUTO_CLOSE int fd = -1;
    naming_ask(splits->naming, LOOKUP_ALTERNATE, splits->module->file, path, in_host, &fd);
    file->image = image_map(fd);
    file->elf = image_open(&file->image);
    if (file->elf &&
        inflated_load(&file->inflated, file->elf, &splits->naming->inflated_bytes) == 0)
        return true;
    close_split_file(splits, file);
    return false;
}

static struct bytes slice(struct bytes whole, uint64_t offset, uint64_t size)
{
    if (!whole.data || offset > whole.size)
        return (struct bytes){0};
    return (struct bytes){whole.data + offset,
                          size < whole.size - offset ? size : whole.size - offset};
}

static int part_of_column(uint64_t column, uint32_t version)
{
    switch (column) {
    case DW_SECT_INFO:
        return PART_INFO;
    case DW_SECT_ABBREV:
        return PART_ABBREV;
    case DW_SECT_STR_OFFSETS:
        return PART_STR_OFFSETS;
    case DW_SECT_RNGLISTS:
        return version >= 5 ? PART_RNGLISTS : -1;
    default:
        return -1;
    }
}

/* Narrows the PARTS of a package to those of unit ID. */
static bool select_unit(struct bytes parts[PART_COUNT], uint64_t id)
{
    struct bytes table = parts[PART_CU_INDEX];
    struct package_index index = {0};
    if (table.size >= sizeof(index))
        memcpy(&index, table.data, sizeof(index));
    const uint64_t word = sizeof(uint32_t);
    uint64_t rows = sizeof(index) + index.n_slots * sizeof(id);
    uint64_t columns = rows + index.n_slots * word;
    uint64_t row = 0;
    if (columns + index.n_columns * word > table.size)
        return false;
    for (size_t slot = 0; slot < index.n_slots && row == 0; slot++)
        if (bytes_number(table, sizeof(index) + slot * sizeof(id), sizeof(id)) == id)
            row = bytes_number(table, rows + slot * word, word);
    for (size_t i = 0; i < index.n_columns; i++) {
        int part = part_of_column(bytes_number(table, columns + i * word, word), index.version);
        uint64_t offset = columns + (row * index.n_columns + i) * word;
        uint64_t size = offset + word * index.n_rows * index.n_columns;
        if (part >= 0)
            parts[part] = slice(parts[part], bytes_number(table, offset, word),
                                bytes_number(table, size, word));
    }
    return row != 0;
}

static uint64_t id_of(Dwarf_Die *unit)
{
    uint64_t id = 0;
    dwarf_cu_info(unit->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL);
    return id;
}

static uint64_t own_number(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Word number = 0;
    dwarf_formudata(dwarf_attr(die, attribute, &(Dwarf_Attribute){0}), &number);
    return number;
}

static void close_unit(struct splits *splits, struct split_unit *unit)
{
    dwarf_end(TAKE(unit->dwarf));
    dwarf_view_close(&unit->view);
    close_split_file(splits, &unit->file);
}

/* Addresses, and before DWARF 5 ranges, stay with the skeleton, which says where its own begin. */
static bool read_unit(struct splits *splits, const struct split_file *file, Dwarf_Die *skeleton,
                      struct split_unit *unit, Dwarf_Die *contents)
{
    struct bytes parts[PART_COUNT];
    memcpy(parts, file->inflated.parts, sizeof(parts));
    if (parts[PART_CU_INDEX].data && !select_unit(parts, id_of(skeleton)))
        return false;
    uint64_t addresses =
        own_number(skeleton, DW_AT_addr_base) ?: own_number(skeleton, DW_AT_GNU_addr_base);
    parts[PART_ADDR] = slice(splits->parts[PART_ADDR], addresses, UINT64_MAX);
    parts[PART_RANGES] =
        slice(splits->parts[PART_RANGES], own_number(skeleton, DW_AT_GNU_ranges_base), UINT64_MAX);
    dwarf_view_open(&unit->view, parts);
    unit->dwarf = dwarf_begin_elf(unit->view.elf, DWARF_C_READ, NULL);
    for (Dwarf_CU *each = NULL;
         dwarf_get_units(unit->dwarf, each, &each, NULL, NULL, contents, NULL) == 0;)
        if (contents->cu && id_of(contents) == id_of(skeleton))
            return true;
    return false;
}

static bool try_file(struct splits *splits, const char *path, Dwarf_Die *skeleton,
                     struct split_unit *unit, Dwarf_Die *contents)
{
    for (int in_host = 0; in_host <= 1; in_host++) {
        close_unit(splits, unit);
        if (open_split_file(splits, path, in_host, &unit->file) &&
            read_unit(splits, &unit->file, skeleton, unit, contents))
            return true;
    }
    return false;
}

static bool seek_unit(struct splits *splits, const char *name, Dwarf_Die *skeleton,
                      struct split_unit *unit, Dwarf_Die *contents)
{
    const char *program = splits->module->path;
    AUTO_FREE char *package = xasprintf("%s.dwp", program);
    for (int in_host = 0; in_host <= 1 && !splits->has_sought_package && !splits->package.elf;
         in_host++)
        open_split_file(splits, package, in_host, &splits->package);
    splits->has_sought_package = true;
    if (splits->package.elf && read_unit(splits, &splits->package, skeleton, unit, contents))
        return true;
    int folder = (int)(basename(program) - program);
    AUTO_FREE char *as_built = xasprintf("%.4096s/%.4096s", name[0] == '/' ? "" : die_string(skeleton, DW_AT_comp_dir) ?: "", name);
    AUTO_FREE char *moved = xasprintf("%.*s%.4096s", folder, program, name);
    AUTO_FREE char *beside = xasprintf("%.*s%.4096s", folder, program, basename(name));
    return try_file(splits, as_built, skeleton, unit, contents) ||
           try_file(splits, moved, skeleton, unit, contents) ||
           try_file(splits, beside, skeleton, unit, contents);
}

static const char *file_of(Dwarf_Die *skeleton)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr(skeleton, DW_AT_dwo_name, &attribute)
                                ?: dwarf_attr(skeleton, DW_AT_GNU_dwo_name, &attribute));
}

bool splits_has_other_half(Dwarf_Die *unit)
{
    return file_of(unit) != NULL;
}

bool splits_find(struct splits *splits, Dwarf_Die *skeleton, Dwarf_Die *contents)
{
    const char *name = file_of(skeleton);
    if (!name)
        return false;
    struct split_unit unit = {0};
    if (splits->n_units < SPLIT_UNITS_MAX && seek_unit(splits, name, skeleton, &unit, contents)) {
        *ARRAY_PUSH(splits->units, splits->n_units, splits->units_capacity) = unit;
        return true;
    }
    close_unit(splits, &unit);
    if (!splits->has_missed)
        notes_add(&splits->naming->notes,
                  "part of the debug information of %s is in .dwo files such as %.1000s, which is "
                  "missing, damaged or from another build, so inlined calls are missing; put those "
                  "files, or %s.dwp, beside it",
                  splits->module->path, name, splits->module->name);
    splits->has_missed = true;
    return false;
}

void splits_close(struct splits *splits)
{
    ARRAY_FOREACH (unit, splits->units, splits->n_units)
        close_unit(splits, unit);
    free(splits->units);
    close_split_file(splits, &splits->package);
    *splits = (struct splits){splits->naming, splits->module, splits->parts,
                              .has_missed = splits->has_missed};
}
