#include "daemon/worker/name/symbols.h"

#include "proto/util/memory.h"

#include <gelf.h>
#include <string.h>

void symbols_add(struct symbols *symbols, struct symbol symbol)
{
    *ARRAY_PUSH(symbols->items, symbols->count, symbols->capacity) = symbol;
}

/* The name that a programmer would have written: `write` rather than `__libc_write`. */
static int rank_of(const GElf_Sym *symbol, const char *name)
{
    return (int)strspn(name, "_") * 2 + (GELF_ST_BIND(symbol->st_info) == STB_LOCAL) +
           (strchr(name, '@') ? 8 : 0);
}

static void add_section(struct symbols *symbols, Elf *elf, Elf_Scn *section, size_t strings)
{
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Sym symbol;
    for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
        int type = GELF_ST_TYPE(symbol.st_info);
        if ((type != STT_FUNC && type != STT_GNU_IFUNC) || symbol.st_shndx == SHN_UNDEF ||
            symbol.st_size == 0)
            continue;
        const char *name = elf_strptr(elf, strings, symbol.st_name);
        if (name && name[0] != '\0')
            symbols_add(symbols, (struct symbol){symbol.st_value, symbol.st_value + symbol.st_size,
                                                 name, rank_of(&symbol, name)});
    }
}

void symbols_add_elf(struct symbols *symbols, Elf *elf)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) &&
            (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM))
            add_section(symbols, elf, section, header.sh_link);
}

static int compare_symbols(const void *left_pointer, const void *right_pointer)
{
    const struct symbol *left = left_pointer;
    const struct symbol *right = right_pointer;
    if (left->start != right->start)
        return left->start < right->start ? -1 : 1;
    return left->rank != right->rank ? left->rank - right->rank : strcmp(left->name, right->name);
}

void symbols_sort(struct symbols *symbols)
{
    if (symbols->count == 0)
        return;
    qsort(symbols->items, symbols->count, sizeof(struct symbol), compare_symbols);
    size_t kept = 1;
    for (size_t i = 1; i < symbols->count; i++) {
        struct symbol *previous = &symbols->items[kept - 1];
        if (symbols->items[i].start == previous->start)
            continue;
        if (previous->end == previous->start)
            previous->end = symbols->items[i].start;
        symbols->items[kept++] = symbols->items[i];
    }
    symbols->count = kept;
}

const struct symbol *symbols_find(const struct symbols *symbols, uint64_t address)
{
    size_t low = 0;
    for (size_t high = symbols->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (symbols->items[middle].start > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low > 0 && address < symbols->items[low - 1].end ? &symbols->items[low - 1] : NULL;
}
