#include "daemon/worker/analyse/queue_file.h"

#include "daemon/code/elf/sections.h"
#include "daemon/code/elf/tables.h"

#include <string.h>

/* Only the layout is wanted here. */
#define KPERF_QUEUE_DISABLE
#include <kperf/queue.h>

#define OFFSETS_SYMBOL "dispatch_queue_offsets"

/* How that table begins. Later versions only add to it. */
struct dispatch_offsets {
    uint16_t version;
    struct {
        uint16_t offset;
        uint16_t size;
    } label, flags, serial;
};

/* The address that a note of <kperf/queue.h> in SECTION points to, or 0. */
static uint64_t find_note(const struct section *section)
{
    int32_t distance = 0;
    for (struct note note = {0}; section_next_note(section, &note);) {
        if (note.header.n_type != KPERF_QUEUE_NOTE_TYPE ||
            note.header.n_descsz != sizeof(distance) ||
            note.header.n_namesz != sizeof(KPERF_QUEUE_NOTE_NAME) ||
            memcmp(note.name, KPERF_QUEUE_NOTE_NAME, note.header.n_namesz) != 0)
            continue;
        memcpy(&distance, note.contents, sizeof(distance));
        return section->header.sh_addr + note.offset + distance;
    }
    return 0;
}

/* Where the loader writes the file's own TLS module id. Such a relocation names no symbol. */
static uint64_t find_module_id(Elf *elf)
{
    GElf_Rela relocation;
    for (struct section section = {0}; section_next_of_type(elf, SHT_RELA, &section);)
        for (int i = 0; gelf_getrela(elf_getdata(section.handle, NULL), i, &relocation); i++)
            if (relocation.r_info == GELF_R_INFO(0, ARCH_RELOCATION_TLS_MODULE))
                return relocation.r_offset;
    return 0;
}

static struct queue_source inspect_libdispatch(struct notes *notes, struct module *module, Elf *elf)
{
    GElf_Sym table;
    struct dispatch_offsets offsets;
    if (!section_find_export(elf, OFFSETS_SYMBOL, &table) ||
        GELF_ST_TYPE(table.st_info) != STT_OBJECT || table.st_value == 0)
        return (struct queue_source){0};
    uint64_t module_id = find_module_id(elf);
    if (module_id == 0 ||
        !tables_read(tables_of(module), table.st_value, &offsets, sizeof(offsets)) ||
        offsets.label.size != sizeof(uint64_t) || offsets.serial.size != sizeof(uint64_t)) {
        notes_add(notes,
                  "%s is a libdispatch whose queues cannot be read; use a shared build with "
                  "thread-local storage, or name the work with <kperf/queue.h>",
                  module->name);
        return (struct queue_source){0};
    }
    return (struct queue_source){.kind = QUEUE_SOURCE_LIBDISPATCH,
                                 .address = module_id,
                                 .serial_offset = offsets.serial.offset,
                                 .label_offset = offsets.label.offset};
}

struct queue_source queue_file_inspect(struct notes *notes, struct module *module)
{
    Elf *elf = tables_of(module)->elf;
    if (!elf || gelf_getclass(elf) != ELFCLASS64)
        return (struct queue_source){0};
    for (struct section section = {0}; section_next_of_type(elf, SHT_NOTE, &section);) {
        uint64_t address = find_note(&section);
        if (address != 0)
            return (struct queue_source){.kind = QUEUE_SOURCE_HEADER,
                                         .address = address,
                                         .serial_offset = offsetof(struct kperf_queue_slot, serial),
                                         .label_offset = offsetof(struct kperf_queue_slot, label)};
    }
    return inspect_libdispatch(notes, module, elf);
}
