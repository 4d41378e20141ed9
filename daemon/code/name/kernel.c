#include "daemon/code/name/kernel.h"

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

/* It is among the first lines. */
static uint64_t read_base(struct kernel_symbols *kernel)
{
    const char *end = NULL;
    naming_ask(kernel->naming, LOOKUP_KALLSYMS, 0, NULL, false, &kernel->source);
    for (size_t searched = 0; !end && kernel->kallsyms.length < MIB;) {
        ssize_t size =
            read(kernel->source, buffer_reserve(&kernel->kallsyms, KALLSYMS_CHUNK), KALLSYMS_CHUNK);
        if (size <= 0)
            return 0;
        kernel->kallsyms.length += size;
        end = strstr(buffer_string(&kernel->kallsyms) + searched, BASE_LINE_END);
        searched =
            kernel->kallsyms.length > KALLSYMS_CHUNK ? kernel->kallsyms.length - KALLSYMS_CHUNK : 0;
    }
    const char *newline =
        end ? memrchr(kernel->kallsyms.data, '\n', end - kernel->kallsyms.data) : NULL;
    return end ? strtoull(newline ?: kernel->kallsyms.data, NULL, 16) : 0;
}

uint64_t kernel_symbols_base(struct kernel_symbols *kernel)
{
    if (!kernel->has_base)
        kernel->base = read_base(kernel);
    kernel->has_base = true;
    return kernel->base;
}

/* "ffffffff81000000 T name", and perhaps a tab and "[module]". */
static void add_line(struct kernel_symbols *kernel, char *line)
{
    char *rest = NULL;
    uint64_t address = strtoull(line, &rest, 16);
    if (address == 0 || strnlen(rest, 4) < 4 || !strchr("tTwW", rest[1]))
        return;
    char *name = rest + 3;
    name[strcspn(name, "\t")] = '\0';
    /* These label the padding before a function. */
    if (!text_after(name, "__pfx_"))
        symbols_add(&kernel->listed,
                    (struct symbol){address, UINT64_MAX, name, .is_sizeless = true});
}

static void read_list(struct kernel_symbols *kernel)
{
    kernel->has_list = true;
    if (kernel_symbols_base(kernel) == 0) {
        notes_add(&kernel->naming->notes,
                  "the kernel hides its addresses from this user, so kernel frames have no names; "
                  "use the kperfd service, or see the sysctl kernel.kptr_restrict");
        return;
    }
    file_read_fd(kernel->source, KALLSYMS_SIZE_MAX, &kernel->kallsyms);
    close_fd(&kernel->source);
    char *rest = buffer_string(&kernel->kallsyms);
    for (char *line; (line = strsep(&rest, "\n"));)
        add_line(kernel, line);
    symbols_sort(&kernel->listed);
    if (kernel->listed.count > 0)
        kernel->listed.count--; /* nothing says where the last one ends */
}

static struct symbol parse_description(struct kernel_symbols *kernel, uint64_t address,
                                       const char *text)
{
    const char *plus = strchr(text, '+');
    uint64_t offset = 0;
    uint64_t size = 0;
    if (!plus || sscanf(plus, "+%" SCNx64 "/%" SCNx64, &offset, &size) != 2)
        return (struct symbol){0};
    return (struct symbol){address - offset, address - offset + size,
                           table_intern(&kernel->names, text, plus - text)};
}

static const struct symbol *ask(struct kernel_symbols *kernel, uint64_t address)
{
    AUTO_CLOSE int fd = -1;
    const struct lookup_result *result =
        naming_ask(kernel->naming, LOOKUP_KERNEL_SYMBOL, address, NULL, false, &fd);
    if (result->status != LOOKUP_FOUND)
        return NULL;
    if (table_count(&kernel->asked) >= ADDRESSES_MAX) {
        table_done(&kernel->asked);
        table_done(&kernel->names);
    }
    struct symbol *symbol = TABLE_INSERT(&kernel->asked, address, struct symbol, NULL);
    *symbol = parse_description(kernel, address, result->text);
    return symbol;
}

const struct symbol *kernel_symbols_find(struct kernel_symbols *kernel, uint64_t address)
{
    const struct symbol *symbol = TABLE_FIND(&kernel->asked, address);
    if (!symbol && !kernel->has_list)
        symbol = ask(kernel, address);
    if (symbol)
        return symbol->name ? symbol : NULL;
    if (!kernel->has_list)
        read_list(kernel);
    return symbols_find(&kernel->listed, address);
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
size_t kernel_count_own_frames(struct kernel_symbols *kernel, const struct callchain *stack)
{
    size_t count = 0;
    for (size_t i = 0; i < stack->n_locations && i < OWN_FRAMES_MAX; i++) {
        const struct symbol *symbol = kernel_symbols_find(kernel, stack->locations[i].address);
        if (symbol && !is_tracing_glue(symbol->name))
            break;
        if (symbol && enters_tracing(symbol->name) && !text_after(symbol->name, "bpf_prog_"))
            count = i + 1;
    }
    return count;
}
