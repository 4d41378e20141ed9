#include "daemon/code/name/kernel.h"

#include "daemon/code/name/ask.h"
#include "daemon/code/notes.h"
#include "proto/base/file.h"
#include "proto/base/table.h"
#include "proto/base/text.h"

#include <inttypes.h>

#define KALLSYMS_SIZE_MAX (128 * MIB)
#define KALLSYMS_CHUNK (4 * KIB)
#define BASE_LINE_END " _stext\n"
#define ADDRESSES_MAX 50000
/* A program, its subprograms and callbacks, and the tracepoint's glue. */
#define OWN_FRAMES_MAX 12

static int source = -1;
static struct buffer kallsyms;
static struct symbols listed;
static bool has_list;
static struct table asked; /* by address, a struct symbol; one without a name if there is none */
static struct table names;

void kernel_symbols_set_source(int fd)
{
    source = fd;
}

/* It is among the first lines. */
static uint64_t read_base(void)
{
    const char *end = NULL;
    for (size_t searched = 0; !end && kallsyms.length < MIB;) {
        ssize_t size = read(source, buffer_reserve(&kallsyms, KALLSYMS_CHUNK), KALLSYMS_CHUNK);
        if (size <= 0)
            return 0;
        kallsyms.length += size;
        end = strstr(buffer_string(&kallsyms) + searched, BASE_LINE_END);
        searched = kallsyms.length > KALLSYMS_CHUNK ? kallsyms.length - KALLSYMS_CHUNK : 0;
    }
    const char *newline = end ? memrchr(kallsyms.data, '\n', end - kallsyms.data) : NULL;
    return end ? strtoull(newline ?: kallsyms.data, NULL, 16) : 0;
}

uint64_t kernel_symbols_base(void)
{
    static uint64_t base;
    static bool has_base;
    if (!has_base)
        base = read_base();
    has_base = true;
    return base;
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
    /* These label the padding before a function. */
    if (!text_after(name, "__pfx_"))
        symbols_add(&listed, (struct symbol){address, UINT64_MAX, name, .is_sizeless = true});
}

static void read_list(void)
{
    has_list = true;
    if (kernel_symbols_base() == 0) {
        notes_add("the kernel hides its addresses from this user, so kernel frames have no names; "
                  "use the kperfd service, or see the sysctl kernel.kptr_restrict");
        return;
    }
    file_read_fd(source, KALLSYMS_SIZE_MAX, &kallsyms);
    close_fd(&source);
    char *rest = buffer_string(&kallsyms);
    for (char *line; (line = strsep(&rest, "\n"));)
        add_line(line);
    symbols_sort(&listed);
    if (listed.count > 0)
        listed.count--; /* nothing says where the last one ends */
}

static struct symbol parse_description(uint64_t address, const char *text)
{
    const char *plus = strchr(text, '+');
    uint64_t offset = 0;
    uint64_t size = 0;
    if (!plus || sscanf(plus, "+%" SCNx64 "/%" SCNx64, &offset, &size) != 2)
        return (struct symbol){0};
    return (struct symbol){address - offset, address - offset + size,
                           table_intern(&names, text, plus - text)};
}

static const struct symbol *ask(uint64_t address)
{
    AUTO_CLOSE int fd = -1;
    const struct lookup_result *result =
        ask_capturer(LOOKUP_KERNEL_SYMBOL, address, NULL, false, &fd);
    if (result->status != LOOKUP_FOUND)
        return NULL;
    if (table_count(&asked) >= ADDRESSES_MAX) {
        table_done(&asked);
        table_done(&names);
    }
    struct symbol *symbol = TABLE_INSERT(&asked, address, struct symbol, NULL);
    *symbol = parse_description(address, result->text);
    return symbol;
}

const struct symbol *kernel_symbols_find(uint64_t address)
{
    const struct symbol *symbol = TABLE_FIND(&asked, address);
    if (!symbol && !has_list)
        symbol = ask(address);
    if (symbol)
        return symbol->name ? symbol : NULL;
    if (!has_list)
        read_list();
    return symbols_find(&listed, address);
}

static bool is_tracing_glue(const char *name)
{
    static const char *const prefixes[] = {"bpf_",           "__bpf_",         "___bpf_",
                                           "trace_call_bpf", "perf_trace_",    "__traceiter_",
                                           "perf_tp_event",  "perf_call_bpf_", "perf_syscall_",
                                           "__probestub_",   "__get_perf_",    "get_perf_callchain",
                                           "trace_syscall_"};
    ARRAY_FOREACH (prefix, prefixes, ARRAY_LENGTH(prefixes))
        if (text_after(name, *prefix))
            return true;
    return false;
}

static bool enters_tracing(const char *name)
{
    return strstr(name, "_trace") != NULL || text_after(name, "trace_") ||
           text_after(name, "perf_");
}

/* Frames count only up to the last piece of glue that a tracepoint calls, since the traced code may
 * itself be the kernel's bpf() call. A program has no name unless net.core.bpf_jit_kallsyms is set.
 */
size_t kernel_count_own_frames(const struct callchain *stack)
{
    size_t count = 0;
    for (size_t i = 0; i < stack->n_locations && i < OWN_FRAMES_MAX; i++) {
        const struct symbol *symbol = kernel_symbols_find(stack->locations[i].address);
        if (symbol && !is_tracing_glue(symbol->name))
            break;
        if (symbol && enters_tracing(symbol->name) && !text_after(symbol->name, "bpf_prog_"))
            count = i + 1;
    }
    return count;
}
