#include "daemon/code/elf/dwarf_view.h"

#include "proto/base/text.h"

#define NAME_SIZE 24
/* A null section and the names come before the parts. */
#define FIRST_PART 2

static const char *const part_names[PART_COUNT] = {
    [PART_INFO] = "info",         [PART_ABBREV] = "abbrev",
    [PART_LINE] = "line",         [PART_LINE_STR] = "line_str",
    [PART_STR] = "str",           [PART_ADDR] = "addr",
    [PART_ARANGES] = "aranges",   [PART_RANGES] = "ranges",
    [PART_RNGLISTS] = "rnglists", [PART_STR_OFFSETS] = "str_offsets",
    [PART_CU_INDEX] = "cu_index",
};

struct view_file {
    Elf64_Ehdr header;
    Elf64_Shdr sections[FIRST_PART + PART_COUNT];
    char names[1 + PART_COUNT][NAME_SIZE];
};

int dwarf_part_of(const char *section_name)
{
    const char *name = text_after(section_name, ".debug_") ?: text_after(section_name, ".zdebug_");
    for (int part = 0; name && part < PART_COUNT; part++) {
        const char *rest = text_after(name, part_names[part]);
        if (text_equal(rest, "") || text_equal(rest, ".dwo"))
            return part;
    }
    return -1;
}

static struct view_file *file_new(void)
{
    struct view_file *file = xcalloc(1, sizeof(*file));
    file->header = (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_DYN,
        .e_version = EV_CURRENT,
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_shoff = offsetof(struct view_file, sections),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = ARRAY_LENGTH(file->sections),
        .e_shstrndx = 1,
    };
    file->sections[1] = (Elf64_Shdr){.sh_type = SHT_STRTAB,
                                     .sh_offset = offsetof(struct view_file, names),
                                     .sh_size = sizeof(file->names)};
    /* The index is for us. A libdw that found it would take the view for a whole package. */
    for (size_t i = 0; i < PART_CU_INDEX; i++) {
        snprintf(file->names[1 + i], NAME_SIZE, ".debug_%s", part_names[i]);
        file->sections[FIRST_PART + i] =
            (Elf64_Shdr){.sh_name = (1 + i) * NAME_SIZE, .sh_type = SHT_PROGBITS, .sh_size = 1};
    }
    return file;
}

static void replace_data(Elf_Data *data, struct bytes part)
{
    if (!data)
        return;
    data->d_buf = (void *)part.data;
    data->d_size = part.size;
}

/* libelf lets a section's data be replaced, and gives libdw the replacement. Debian 12's libdw asks
 * for the converted data, and Debian 13's for the raw. */
void dwarf_view_open(struct dwarf_view *view, const struct bytes parts[PART_COUNT])
{
    view->file = file_new();
    view->elf = elf_memory((char *)view->file, sizeof(*view->file));
    for (size_t i = 0; i < PART_CU_INDEX; i++) {
        Elf_Scn *section = elf_getscn(view->elf, FIRST_PART + i);
        replace_data(elf_getdata(section, NULL), parts[i]);
        replace_data(elf_rawdata(section, NULL), parts[i]);
    }
}

void dwarf_view_close(struct dwarf_view *view)
{
    elf_end(TAKE(view->elf));
    free(TAKE(view->file));
}
