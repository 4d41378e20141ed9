#include "daemon/code/elf/symbols.h"

#include "daemon/code/elf/sections.h"
#include "daemon/host/budget.h"
#include "proto/base/text.h"

#include <errno.h>
#include <sys/param.h>

/* How many functions inside another, such as its other entry points, are looked past. */
#define NESTED_MAX 8
#define SMALL_TABLE_MAX (256 * KIB)
#define SYMBOLS_PER_MEMORY_CHECK ((size_t)16384)

void symbols_add(struct symbols *symbols, struct symbol symbol)
{
    *ARRAY_PUSH(symbols->items, symbols->count, symbols->capacity) = symbol;
}

/* Assembly often leaves out a function's type and size. It ends with its section at the latest. */
static uint64_t code_end(Elf *elf, const GElf_Sym *symbol)
{
    int type = GELF_ST_TYPE(symbol->st_info);
    bool is_function = type == STT_FUNC || type == STT_GNU_IFUNC;
    if (symbol->st_shndx == SHN_UNDEF || (!is_function && type != STT_NOTYPE))
        return 0;
    if (is_function && symbol->st_size > 0)
        return symbol->st_value + symbol->st_size;
    GElf_Shdr header;
    if (!gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &header) ||
        !(header.sh_flags & SHF_EXECINSTR) || symbol->st_value < header.sh_addr)
        return 0;
    return symbol->st_size > 0 ? symbol->st_value + symbol->st_size
                               : header.sh_addr + header.sh_size;
}

/* Sorting takes as much again. */
static bool has_room_for_more(const struct symbols *symbols)
{
    return symbols->count % SYMBOLS_PER_MEMORY_CHECK != 0 || symbols->count == 0 ||
           budget_has_room((symbols->count + 2 * SYMBOLS_PER_MEMORY_CHECK) * sizeof(struct symbol));
}

static int add_table(struct symbols *symbols, Elf *elf, const struct section *table)
{
    if (table->header.sh_size > (size_t)SYMBOL_ENTRIES_MAX * sizeof(GElf_Sym))
        return -EFBIG;
    Elf_Data *data = elf_getdata(table->handle, NULL);
    int result = data ? 0 : -EINVAL;
    GElf_Sym symbol;
    const char *file = NULL;
    for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
        if (GELF_ST_TYPE(symbol.st_info) == STT_FILE)
            file =
                symbol.st_name != 0 ? elf_strptr(elf, table->header.sh_link, symbol.st_name) : NULL;
        uint64_t end = code_end(elf, &symbol);
        if (end <= symbol.st_value || symbol.st_name == 0)
            continue;
        if (symbols->count >= SYMBOLS_MAX || !has_room_for_more(symbols))
            return symbols->count >= SYMBOLS_MAX ? -EFBIG : -ENOMEM;
        const char *name = elf_strptr(elf, table->header.sh_link, symbol.st_name);
        if (!name) {
            result = -EINVAL;
            continue;
        }
        int binding = GELF_ST_BIND(symbol.st_info);
        ptrdiff_t distance = file && binding == STB_LOCAL ? file - name : 0;
        symbols_add(
            symbols,
            (struct symbol){.start = symbol.st_value,
                            .end = end,
                            .name = name,
                            .file_distance = labs(distance) <= INT32_MAX ? (int32_t)distance : 0,
                            .is_local = binding == STB_LOCAL,
                            .is_weak = binding == STB_WEAK,
                            .is_indirect = GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC,
                            .is_untyped = GELF_ST_TYPE(symbol.st_info) == STT_NOTYPE,
                            .is_sizeless = symbol.st_size == 0});
    }
    return result;
}

/* A full table repeats the exported symbols unless it has been thinned out, so where that saves
 * time they are not read twice. */
int symbols_add_elf(struct symbols *symbols, Elf *elf)
{
    struct section full = {0};
    struct section exported = {0};
    int result = section_next_of_type(elf, SHT_SYMTAB, &full) ? add_table(symbols, elf, &full) : 0;
    if (!section_next_of_type(elf, SHT_DYNSYM, &exported) ||
        (result == 0 && full.header.sh_size > MAX(exported.header.sh_size, SMALL_TABLE_MAX)))
        return result;
    return add_table(symbols, elf, &exported) ?: result;
}

static int compare_starts(const void *left_pointer, const void *right_pointer)
{
    const struct symbol *left = left_pointer;
    const struct symbol *right = right_pointer;
    return compare_numbers(left->start, right->start);
}

/* Lowest for the name that a programmer would have written: `write` rather than `__libc_write`.
 * The vDSO's long names are kept, which tells its functions from the C library's wrappers. */
static size_t rank_of(const struct symbol *symbol)
{
    return text_after(symbol->name, "__vdso_")
               ? 0
               : 1 + strspn(symbol->name, "_") * 2 + symbol->is_local;
}

static bool is_better_alias(const struct symbol *one, const struct symbol *other)
{
    if (one->is_sizeless != other->is_sizeless)
        return other->is_sizeless;
    if (rank_of(one) != rank_of(other))
        return rank_of(one) < rank_of(other);
    size_t one_length = strcspn(one->name, "@");
    size_t other_length = strcspn(other->name, "@");
    if (one_length != other_length)
        return one_length < other_length;
    return strcmp(one->name, other->name) < 0;
}

static void pass_over(struct symbols *symbols, const struct symbol *symbol)
{
    *ARRAY_PUSH(symbols->aliases, symbols->n_aliases, symbols->aliases_capacity) = *symbol;
}

static void add_alias(struct symbols *symbols, struct symbol *kept, const struct symbol *other)
{
    bool is_better = is_better_alias(other, kept);
    if (!text_equal(kept->name, other->name))
        pass_over(symbols, is_better ? kept : other);
    if (is_better)
        *kept = *other;
}

void symbols_sort(struct symbols *symbols)
{
    if (symbols->count == 0)
        return;
    qsort(symbols->items, symbols->count, sizeof(struct symbol), compare_starts);
    size_t kept = 1;
    for (size_t i = 1; i < symbols->count; i++) {
        struct symbol *previous = &symbols->items[kept - 1];
        const struct symbol *symbol = &symbols->items[i];
        if (symbol->start == previous->start) {
            add_alias(symbols, previous, symbol);
            continue;
        }
        if (previous->is_sizeless)
            previous->end = MIN(previous->end, symbol->start);
        bool is_inner_label = symbol->is_sizeless && symbol->start < previous->end;
        if (is_inner_label)
            pass_over(symbols, symbol);
        else
            symbols->items[kept++] = *symbol;
    }
    symbols->count = kept;
    symbols->capacity = kept;
    symbols->items = xrealloc(symbols->items, kept * sizeof(struct symbol));
}

const struct symbol *symbols_find(const struct symbols *symbols, uint64_t address)
{
    size_t low = ARRAY_COUNT_UP_TO(symbols->items, symbols->count, start, address);
    for (size_t back = 1; back <= MIN(low, NESTED_MAX + 1); back++)
        if (address < symbols->items[low - back].end)
            return &symbols->items[low - back];
    return NULL;
}

const struct symbol *symbols_aliases(const struct symbols *symbols, const struct symbol *symbol,
                                     size_t *count)
{
    size_t end = ARRAY_COUNT_UP_TO(symbols->aliases, symbols->n_aliases, start, symbol->start);
    for (*count = 0; *count < end && symbols->aliases[end - *count - 1].start == symbol->start;)
        ++*count;
    return *count > 0 ? &symbols->aliases[end - *count] : NULL;
}

void symbols_done(struct symbols *symbols)
{
    free(symbols->items);
    free(symbols->aliases);
    *symbols = (struct symbols){0};
}
