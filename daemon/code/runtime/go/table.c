#include "daemon/code/runtime/go/table.h"

#include "daemon/code/bytes.h"
#include "daemon/code/elf/relocations.h"
#include "proto/base/memory.h"

#include <string.h>

#define MAGIC_1_18 0xfffffff0U
#define MAGIC_1_20 0xfffffff1U
#define HEADER_WORDS_AT 8
#define INDEX_ENTRY_SIZE 8
#define ABSENT UINT32_MAX

/* The pointer-sized words of the header. The last five are offsets from it. */
enum {
    HEADER_FUNCTION_COUNT,
    HEADER_TEXT = 2,
    HEADER_NAMES,
    HEADER_UNITS,
    HEADER_FILES,
    HEADER_VALUES,
    HEADER_FUNCTIONS,
};

/* Offsets in a function's record. */
enum {
    FUNCTION_NAME = 4,
    FUNCTION_FRAME_SIZES = 16,
    FUNCTION_FILES = 20,
    FUNCTION_LINES = 24,
    FUNCTION_TABLE_COUNT = 28,
    FUNCTION_UNIT = 32,
};
#define TABLE_OF_INLINED_CALLS 2
#define DATA_OF_INLINED_CALLS 3

/* Words of the runtime's moduledata. The one that points to all functions' data has moved between
 * releases that share a magic number, so it is searched for. */
#define MODULE_TEXT 22
#define MODULE_DATA_FIRST 32
#define MODULE_DATA_LAST 64
/* A layout is believed once this many functions agree with it, or all that there are. */
#define WITNESSES 64

/* What changed in Go 1.20. */
struct layout {
    size_t function_size; /* its last byte counts its data; its tables and data follow it */
    size_t call_size;
    size_t call_name;
    size_t call_site;
};
static const struct layout layout_1_18 = {40, 20, 12, 16};
static const struct layout layout_1_20 = {44, 16, 4, 8};

struct go_table {
    const struct layout *layout;
    size_t word_size;
    size_t n_functions;
    uint64_t text;
    struct bytes names;
    struct bytes units;
    struct bytes files;
    struct bytes values;
    struct bytes functions;
    struct bytes data; /* empty if it was not found */
};

struct function {
    struct bytes record;
    uint64_t start;
};

static uint32_t u32_at(struct bytes bytes, uint64_t offset)
{
    return (uint32_t)bytes_number(bytes, offset, sizeof(uint32_t));
}

static const char *string_at(struct bytes bytes, uint64_t offset)
{
    struct bytes rest = bytes_from(bytes, offset);
    return rest.data && rest.data[0] != '\0' && memchr(rest.data, '\0', rest.size)
               ? (const char *)rest.data
               : NULL;
}

static uint32_t take_varint(struct bytes *bytes)
{
    uint32_t value = 0;
    for (unsigned shift = 0; bytes->size > 0 && shift < 32; shift += 7) {
        uint8_t byte = bytes->data[0];
        *bytes = bytes_from(*bytes, 1);
        value |= (uint32_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            break;
    }
    return value;
}

/* A table of values is a run of pairs: a zigzag change of value, and a count of bytes of code. */
static uint32_t value_at(const struct go_table *table, uint32_t offset, uint64_t code_offset)
{
    struct bytes rest = offset != 0 ? bytes_from(table->values, offset) : (struct bytes){0};
    uint32_t value = ABSENT;
    for (uint64_t covered = 0; rest.size > 0;) {
        uint32_t change = take_varint(&rest);
        if (change == 0 && covered > 0)
            break;
        value += change & 1 ? ~(change >> 1) : change >> 1;
        covered += take_varint(&rest);
        if (code_offset < covered)
            return value;
    }
    return ABSENT;
}

static bool is_header(struct bytes bytes, size_t word_size)
{
    uint32_t magic = u32_at(bytes, 0);
    return (magic == MAGIC_1_18 || magic == MAGIC_1_20) &&
           u32_at(bytes, sizeof(magic)) == (word_size << 24 | 1U << 16);
}

bool go_built(Elf *elf)
{
    return section_named(elf, ".go.buildinfo").handle;
}

/* The C linker merges the table of a position-independent program into a larger section. */
static uint64_t find_header(Elf *elf, size_t word_size)
{
    static const char *const homes[] = {".gopclntab", ".data.rel.ro.gopclntab", ".data.rel.ro"};
    if (!go_built(elf))
        return 0;
    ARRAY_FOREACH (name, homes, ARRAY_LENGTH(homes)) {
        struct section section = section_named(elf, *name);
        struct bytes bytes = section_bytes(elf, &section);
        for (size_t at = 0; at < bytes.size; at += word_size)
            if (is_header(bytes_from(bytes, at), word_size))
                return section.header.sh_addr + at;
    }
    return 0;
}

/* Some linkers leave a pointer in a position-independent program to its relocation alone. */
static uint64_t pointer_at(Elf *elf, uint64_t address, size_t word_size)
{
    struct relocation relocation = {.addend = bytes_number(bytes_at(elf, address), 0, word_size)};
    if (relocation.addend == 0)
        relocation_of_slot(elf, address, &relocation);
    return relocation.addend;
}

/* The runtime's moduledata has no symbol in a stripped program. It starts with pointers to the
 * table's header and to its names. */
static uint64_t find_module_data(Elf *elf, uint64_t header, uint64_t names, size_t word_size)
{
    struct section section = section_named(elf, ".go.module");
    if (!section.handle)
        section = section_named(elf, ".noptrdata");
    struct bytes bytes = section_bytes(elf, &section);
    for (size_t at = 0; at < bytes.size; at += word_size)
        if (bytes_number(bytes, at, word_size) == header &&
            bytes_number(bytes, at + word_size, word_size) == names)
            return section.header.sh_addr + at;
    return 0;
}

size_t go_table_word_size(const struct go_table *table)
{
    return table->word_size;
}

/* The index holds a start and the offset of a record for each function, and then the end. */
static bool find_function(const struct go_table *table, uint64_t address, struct function *function)
{
    if (!table || address < table->text)
        return false;
    size_t low = 0;
    for (size_t high = table->n_functions + 1; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (u32_at(table->functions, middle * INDEX_ENTRY_SIZE) > address - table->text)
            high = middle;
        else
            low = middle + 1;
    }
    if (low == 0 || low > table->n_functions)
        return false;
    struct bytes entry = bytes_from(table->functions, (low - 1) * INDEX_ENTRY_SIZE);
    function->start = table->text + u32_at(entry, 0);
    function->record = bytes_from(table->functions, u32_at(entry, sizeof(uint32_t)));
    /* C code that was linked in between two Go functions has no lines. */
    return value_at(table, u32_at(function->record, FUNCTION_LINES), address - function->start) !=
           ABSENT;
}

const char *go_table_function(const struct go_table *table, uint64_t address, uint64_t *start)
{
    struct function function;
    if (!find_function(table, address, &function))
        return NULL;
    *start = function.start;
    return string_at(table->names, u32_at(function.record, FUNCTION_NAME));
}

void go_table_list(const struct go_table *table, struct symbols *symbols)
{
    for (size_t i = 0; i < table->n_functions && symbols->count < SYMBOLS_MAX; i++) {
        struct symbol symbol = {.end = table->text +
                                       u32_at(table->functions, (i + 1) * INDEX_ENTRY_SIZE)};
        symbol.name = go_table_function(
            table, table->text + u32_at(table->functions, i * INDEX_ENTRY_SIZE), &symbol.start);
        if (symbol.name && symbol.start < symbol.end)
            symbols_add(symbols, symbol);
    }
}

int32_t go_table_frame_size(const struct go_table *table, uint64_t address)
{
    struct function function;
    if (!find_function(table, address, &function))
        return -1;
    return (int32_t)value_at(table, u32_at(function.record, FUNCTION_FRAME_SIZES),
                             address - function.start);
}

static struct source_place place_at(const struct go_table *table, struct bytes record,
                                    uint64_t offset)
{
    uint32_t file = value_at(table, u32_at(record, FUNCTION_FILES), offset);
    uint32_t line = value_at(table, u32_at(record, FUNCTION_LINES), offset);
    if (file == ABSENT || line == ABSENT)
        return (struct source_place){0};
    uint64_t entry = ((uint64_t)u32_at(record, FUNCTION_UNIT) + file) * sizeof(uint32_t);
    return (struct source_place){.file = string_at(table->files, u32_at(table->units, entry)),
                                 .line = line};
}

/* Where the function's inlined calls start in all functions' data; ABSENT if it has none. */
static uint32_t inlined_calls(const struct go_table *table, struct bytes record)
{
    size_t size = table->layout->function_size;
    uint64_t n_tables = u32_at(record, FUNCTION_TABLE_COUNT);
    if (n_tables <= TABLE_OF_INLINED_CALLS ||
        bytes_number(record, size - 1, 1) <= DATA_OF_INLINED_CALLS)
        return ABSENT;
    return u32_at(record, size + (n_tables + DATA_OF_INLINED_CALLS) * sizeof(uint32_t));
}

/* The record of the innermost inlined call at OFFSET in the function; empty if there is none. */
static struct bytes inlined_call(const struct go_table *table, struct bytes record, uint64_t offset)
{
    size_t tables = table->layout->function_size;
    uint32_t indexes = u32_at(record, tables + TABLE_OF_INLINED_CALLS * sizeof(uint32_t));
    uint32_t calls = inlined_calls(table, record);
    uint32_t index = calls != ABSENT ? value_at(table, indexes, offset) : ABSENT;
    if (index == ABSENT)
        return (struct bytes){0};
    return bytes_from(table->data, calls + (uint64_t)index * table->layout->call_size);
}

size_t go_table_find(const struct go_table *table, uint64_t address,
                     struct source_place places[INLINE_DEPTH_MAX + 1])
{
    struct function function;
    if (!find_function(table, address, &function))
        return 0;
    uint64_t offset = address - function.start;
    for (size_t count = 1;; count++) {
        struct source_place *place = &places[count - 1];
        *place = place_at(table, function.record, offset);
        struct bytes call = inlined_call(table, function.record, offset);
        if (call.size > 0 && count <= INLINE_DEPTH_MAX)
            place->function.name = string_at(table->names, u32_at(call, table->layout->call_name));
        /* The line would be the inlined function's, under its caller's name. */
        if (!table->data.data && inlined_calls(table, function.record) != ABSENT)
            *place = (struct source_place){0};
        if (!place->function.name) {
            place->function.name = string_at(table->names, u32_at(function.record, FUNCTION_NAME));
            return count;
        }
        offset = u32_at(call, table->layout->call_site);
    }
}

static bool starts_name(const struct go_table *table, uint32_t offset)
{
    return string_at(table->names, offset) &&
           (offset == 0 || table->names.data[offset - 1] == '\0');
}

/* Each function's record must repeat its start and have a name. With DATA, its first inlined call
 * must have a name there too, and a call site within the function. */
static bool functions_agree(const struct go_table *table, const struct bytes *data)
{
    size_t count = 0;
    bool any_named = !data;
    for (size_t i = 0; i < table->n_functions && count < WITNESSES; i++) {
        struct bytes entry = bytes_from(table->functions, i * INDEX_ENTRY_SIZE);
        struct bytes record = bytes_from(table->functions, u32_at(entry, sizeof(uint32_t)));
        if (u32_at(record, 0) != u32_at(entry, 0) ||
            !starts_name(table, u32_at(record, FUNCTION_NAME)))
            return false;
        if (data && inlined_calls(table, record) == ABSENT)
            continue;
        count++;
        if (!data)
            continue;
        struct bytes call = bytes_from(*data, inlined_calls(table, record));
        uint32_t name = u32_at(call, table->layout->call_name);
        uint32_t size = u32_at(entry, INDEX_ENTRY_SIZE) - u32_at(entry, 0);
        if (!starts_name(table, name) || u32_at(call, table->layout->call_site) >= size)
            return false;
        any_named |= name != 0;
    }
    return any_named;
}

static bool is_code(Elf *elf, uint64_t address)
{
    return section_at(elf, address).header.sh_flags & SHF_EXECINSTR;
}

static void read_module_data(struct go_table *table, Elf *elf, uint64_t header, uint64_t names)
{
    size_t word_size = table->word_size;
    uint64_t module = find_module_data(elf, header, names, word_size);
    if (module == 0)
        return;
    /* The two words before the start of the code are the first function's and the last one's end.
     */
    uint64_t field = module + MODULE_TEXT * word_size;
    uint64_t text = pointer_at(elf, field, word_size);
    if (text + u32_at(table->functions, 0) == pointer_at(elf, field - 2 * word_size, word_size))
        table->text = table->text ?: text;
    for (size_t word = MODULE_DATA_FIRST; word <= MODULE_DATA_LAST && !table->data.data; word++) {
        struct bytes data = bytes_at(elf, pointer_at(elf, module + word * word_size, word_size));
        if (functions_agree(table, &data))
            table->data = data;
    }
}

struct go_table *go_table_open(Elf *elf)
{
    size_t word_size = elf && gelf_getclass(elf) == ELFCLASS32 ? 4 : 8;
    uint64_t address = find_header(elf, word_size);
    if (address == 0)
        return NULL;
    struct bytes header = bytes_at(elf, address);
    uint64_t words[HEADER_FUNCTIONS + 1];
    for (size_t i = 0; i < ARRAY_LENGTH(words); i++)
        words[i] = bytes_number(header, HEADER_WORDS_AT + i * word_size, word_size);
    struct go_table table = {
        .layout = u32_at(header, 0) == MAGIC_1_18 ? &layout_1_18 : &layout_1_20,
        .word_size = word_size,
        .n_functions = words[HEADER_FUNCTION_COUNT],
        .text = pointer_at(elf, address + HEADER_WORDS_AT + HEADER_TEXT * word_size, word_size),
        .names = bytes_from(header, words[HEADER_NAMES]),
        .units = bytes_from(header, words[HEADER_UNITS]),
        .files = bytes_from(header, words[HEADER_FILES]),
        .values = bytes_from(header, words[HEADER_VALUES]),
        .functions = bytes_from(header, words[HEADER_FUNCTIONS]),
    };
    if (table.n_functions >= table.functions.size / INDEX_ENTRY_SIZE ||
        !functions_agree(&table, NULL))
        return NULL;
    read_module_data(&table, elf, address, address + words[HEADER_NAMES]);
    return is_code(elf, table.text) ? xcopy(&table, sizeof(table)) : NULL;
}

bool go_table_has_inlined_calls(const struct go_table *table)
{
    return table->data.data;
}
