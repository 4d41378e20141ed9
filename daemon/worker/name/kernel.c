#include "daemon/worker/name/kernel.h"

#include "proto/util/file.h"
#include "proto/util/text.h"

#define KALLSYMS_SIZE_MAX (128 * MIB)

static int source = -1;
static struct buffer text;
static struct symbols symbols;
static uint64_t base;

void kernel_symbols_set_source(int fd)
{
    source = fd;
}

/* "ffffffff81000000 T name", and perhaps a tab and "[module]". */
static void add_line(char *line)
{
    char *rest = NULL;
    uint64_t address = strtoull(line, &rest, 16);
    if (address == 0 || strnlen(rest, 4) < 4 || !strchr("tTwW", rest[1]))
        return;
    char *name = rest + 3;
    name[strcspn(name, "\t")] = '\0';
    if (text_equal(name, "_stext"))
        base = address;
    /* These label the padding before a function. */
    if (!text_after(name, "__pfx_"))
        symbols_add(&symbols, (struct symbol){address, address, name, (int)strspn(name, "_")});
}

static void load(void)
{
    if (source < 0)
        return;
    file_read_fd(source, KALLSYMS_SIZE_MAX, &text);
    close_fd(&source);
    char *rest = buffer_string(&text);
    for (char *line; (line = strsep(&rest, "\n"));)
        add_line(line);
    symbols_sort(&symbols);
}

const struct symbol *kernel_symbols_find(uint64_t address)
{
    load();
    return symbols_find(&symbols, address);
}

uint64_t kernel_symbols_base(void)
{
    load();
    return base;
}
