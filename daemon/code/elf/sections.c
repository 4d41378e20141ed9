#include "daemon/code/elf/sections.h"

#include "proto/base/text.h"

#include <elfutils/libdwelf.h>

#define BUILD_ID_BYTES_MAX 64

bool section_next(Elf *elf, struct section *section)
{
    size_t names = 0;
    section->handle = elf ? elf_nextscn(elf, section->handle) : NULL;
    if (!section->handle || !gelf_getshdr(section->handle, &section->header)) {
        *section = (struct section){0};
        return false;
    }
    elf_getshdrstrndx(elf, &names);
    section->name = elf_strptr(elf, names, section->header.sh_name) ?: "";
    return true;
}

bool section_next_of_type(Elf *elf, uint32_t type, struct section *section)
{
    while (section_next(elf, section) && section->header.sh_type != type)
        continue;
    return section->handle != NULL;
}

const char *section_symbol(Elf *elf, const struct section *table, size_t index, GElf_Sym *symbol)
{
    if (index > INT32_MAX || !gelf_getsym(elf_getdata(table->handle, NULL), (int)index, symbol))
        return NULL;
    return elf_strptr(elf, table->header.sh_link, symbol->st_name) ?: "";
}

bool section_next_note(const struct section *section, struct note *note)
{
    Elf_Data *data = elf_getdata(section->handle, NULL);
    size_t name = 0;
    if (!data || !data->d_buf)
        return false;
    note->next = gelf_getnote(data, note->next, &note->header, &name, &note->offset);
    note->name = (const char *)data->d_buf + name;
    note->contents = (const char *)data->d_buf + note->offset;
    return note->next > 0;
}

struct section section_named(Elf *elf, const char *name)
{
    struct section section = {0};
    while (section_next(elf, &section))
        if (section.header.sh_type != SHT_NOBITS && text_equal(section.name, name))
            break;
    return section;
}

struct section section_at(Elf *elf, uint64_t address)
{
    struct section section = {0};
    const GElf_Shdr *header = &section.header;
    while (section_next(elf, &section))
        if (header->sh_type != SHT_NOBITS && (header->sh_flags & SHF_ALLOC) &&
            address - header->sh_addr < header->sh_size)
            break;
    return section;
}

struct bytes section_bytes(Elf *elf, const struct section *section)
{
    size_t size = 0;
    const char *file = section->handle ? elf_rawfile(elf, &size) : NULL;
    const GElf_Shdr *header = &section->header;
    if (!file || header->sh_offset > size || header->sh_size > size - header->sh_offset)
        return (struct bytes){0};
    return (struct bytes){(const uint8_t *)file + header->sh_offset, header->sh_size};
}

struct bytes bytes_at(Elf *elf, uint64_t address)
{
    struct section section = section_at(elf, address);
    struct bytes bytes = section_bytes(elf, &section);
    size_t offset = address - section.header.sh_addr;
    return bytes.data ? (struct bytes){bytes.data + offset, bytes.size - offset} : bytes;
}

bool sections_are_whole(Elf *elf)
{
    bool has_names = false;
    for (struct section section = {0}; section_next(elf, &section);) {
        if (section.header.sh_type != SHT_NOBITS && !section_bytes(elf, &section).data)
            return false;
        has_names |= section.name[0] != '\0';
    }
    return has_names;
}

char *build_id_format(const void *bytes, ssize_t size)
{
    if (size <= 0 || size > BUILD_ID_BYTES_MAX)
        return NULL;
    struct buffer hex = {0};
    for (ssize_t i = 0; i < size; i++)
        buffer_printf(&hex, "%02x", ((const unsigned char *)bytes)[i]);
    return buffer_string(&hex);
}

char *build_id_of(Elf *elf)
{
    const void *bytes = NULL;
    ssize_t size = elf ? dwelf_elf_gnu_build_id(elf, &bytes) : 0;
    return build_id_format(bytes, size);
}

bool section_find_export(Elf *elf, const char *name, GElf_Sym *symbol)
{
    struct section names = section_named(elf, ".dynstr");
    struct bytes text = section_bytes(elf, &names);
    struct section table = {0};
    if (text.size == 0 || !memmem(text.data, text.size, name, strlen(name) + 1) ||
        !section_next_of_type(elf, SHT_DYNSYM, &table))
        return false;
    const char *each = NULL;
    for (size_t i = 0; (each = section_symbol(elf, &table, i, symbol)); i++)
        if (symbol->st_shndx != SHN_UNDEF && strcmp(each, name) == 0)
            return true;
    return false;
}
