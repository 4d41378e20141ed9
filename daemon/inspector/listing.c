#include "daemon/inspector/listing.h"

#include "daemon/arch/instruction.h"
#include "daemon/code/elf/plt.h"
#include "daemon/code/elf/symbols.h"
#include "daemon/code/elf/tables.h"
#include "daemon/code/name/demangle.h"
#include "daemon/host/sandbox.h"
#include "daemon/inspector/examine.h"
#include "proto/base/file.h"
#include "proto/base/text.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/param.h>

struct listing {
    struct unwind_tables tables;
    struct symbols symbols;
    struct buffer text;
    uint64_t listed_until;
    size_t n_bytes;
};

static void append_target(struct listing *listing, uint64_t target, struct buffer *line)
{
    struct plt_stub stub = {0};
    const struct symbol *symbol = symbols_find(&listing->symbols, target);
    if (!(symbol && symbol->start == target) &&
        !(plt_find(listing->tables.elf, target, &stub) && stub.symbol))
        return;
    buffer_append_string(line, " <");
    demangle_append(stub.symbol ?: symbol->name, line);
    buffer_append_string(line, stub.symbol ? "@plt>" : ">");
}

static void list_range(struct listing *listing, uint64_t start, uint64_t end)
{
    AUTO_BUFFER struct buffer line = {0};
    bool is_32bit = listing->tables.is_32bit;
    for (uint64_t at = start; at < end && listing->n_bytes < LISTING_BYTES_MAX;) {
        struct bytes code = {0};
        code.data = tables_bytes(&listing->tables, at, &code.size);
        if (!code.data)
            break;
        struct instruction instruction = instruction_decode(code, at, is_32bit);
        size_t length = MAX(instruction.length, 1);
        buffer_clear(&line);
        instruction_append_text(code, at, is_32bit, &line);
        if (instruction.target != 0)
            append_target(listing, instruction.target, &line);
        buffer_printf(&listing->text, "0x%" PRIx64 " %zu ", at, length);
        text_append_printable(&listing->text, line.length > 0 ? buffer_string(&line) : "(bad)");
        buffer_append_char(&listing->text, '\n');
        at += length;
        listing->n_bytes += length;
    }
    listing->listed_until = end;
}

static void list_function(struct listing *listing, uint64_t address)
{
    const struct fde *entry = tables_find_function(&listing->tables, address);
    const struct symbol *symbol = symbols_find(&listing->symbols, address);
    if (entry || symbol)
        list_range(listing, MAX(entry ? entry->start : symbol->start, listing->listed_until),
                   entry ? entry->end : symbol->end);
}

int listing_print(const char *path, char *const *addresses, struct error *error)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return error_from_errno(error, errno, "cannot read %s", path);
    struct listing listing = {.tables.image = image_map(fd)};
    close_fd(&fd);
    alarm(EXAMINE_SECONDS_MAX);
    if (sandbox_enter(error) < 0)
        return error_code(error);
    tables_open(&listing.tables);
    if (!listing.tables.elf)
        return error_set(error, ERROR_UNSUPPORTED, "%s is no ELF file now", path);
    symbols_add_elf(&listing.symbols, listing.tables.elf);
    symbols_sort(&listing.symbols);
    AUTO_FREE char *build_id = build_id_of(listing.tables.elf);
    buffer_printf(&listing.text, "%s\n", build_id ?: "");
    for (uint64_t address = 0; *addresses; addresses++)
        if (text_parse_uint(*addresses, UINT64_MAX, &address) == 0 &&
            address >= listing.listed_until)
            list_function(&listing, address);
    int result = file_write_all(STDOUT_FILENO, listing.text.data, listing.text.length);
    return result < 0 ? error_from_errno(error, result, "cannot write the listing") : 0;
}
