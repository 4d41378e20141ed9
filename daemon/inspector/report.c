#include "daemon/inspector/report.h"

#include "daemon/host/jit_advice.h"
#include "daemon/inspector/package.h"
#include "proto/base/text.h"

#include <stdarg.h>

#define ROW_FORMAT "%-15s %-9s %-6s %s"

static void print_line(const char *indent, const char *format, ...) PRINTF_LIKE(2);
static void print_line(const char *indent, const char *format, ...)
{
    char text[4 * ERROR_MESSAGE_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    AUTO_BUFFER struct buffer printable = {0};
    text_append_printable(&printable, text);
    printf("%s%s\n", indent, buffer_string(&printable));
    fflush(stdout);
}

#define print_row(...) print_line("", ROW_FORMAT, __VA_ARGS__)
#define advise(...) print_line("    ", __VA_ARGS__)

static void print_notes(const struct buffer *notes)
{
    for (size_t at = 0; at < notes->length; at += strlen(notes->data + at) + 1)
        advise("%s", notes->data + at);
}

static const char *word_for(enum extent extent, const char *some)
{
    return extent == EXTENT_ALL ? "yes" : extent == EXTENT_SOME ? some : "no";
}

void report_heading(pid_t pid, const struct inspected_process *process)
{
    print_line("", "Process %d (%s)", pid, process->site.process.program);
    print_row("UNWIND TABLES", "SYMBOLS", "LINES", "MODULE");
}

static void advise_on_names(struct inspected_process *process, const char *path,
                            const char *lacking, bool is_hosts)
{
    AUTO_FREE char *package = is_hosts ? package_of_file(&process->package_lists, path) : NULL;
    if (package)
        advise("for %s, install %s-%s, or set DEBUGINFOD_URLS", lacking, package,
               text_equal(package, "libc6") ? "dbg" : "dbgsym");
    else
        advise("for %s, build it with -g and do not strip it, install its debug file, or set "
               "DEBUGINFOD_URLS",
               lacking);
}

void report_file(struct inspected_process *process, struct module *module, bool is_hosts)
{
    struct findings findings = {0};
    AUTO_BUFFER struct buffer notes = {0};
    if (!module->name_image.bytes || !examine(process, module, &findings, &notes)) {
        print_row("unknown", "unknown", "no", module->path);
        print_notes(&notes);
        advise("%s", module->name_image.bytes
                         ? "it or its debug file could not be read; reinstall them"
                         : "it could not be opened; run this as root, or restart the process");
        return;
    }
    print_row(word_for(findings.unwind_tables, "partly"), word_for(findings.symbols, "exported"),
              word_for(findings.lines, "partly"), module->path);
    print_notes(&notes);
    if (findings.runtime.is_known)
        advise("it is %s, whose functions are found with no flags", findings.runtime.title);
    process->names_generated_code |= findings.runtime.is_known && findings.runtime.needs_reader;
    if (module->path[0] != '/')
        return;
    if (findings.unwind_tables != EXTENT_ALL)
        advise("for whole stacks, build it with -fasynchronous-unwind-tables or "
               "-fno-omit-frame-pointer");
    if (findings.lines != EXTENT_ALL)
        advise_on_names(process, module->path,
                        findings.symbols == EXTENT_ALL ? "lines" : "names and lines", is_hosts);
}

void report_generated_code(const struct inspected_process *process, struct module *module)
{
    const struct jit_process *jit = &process->site.process;
    const struct jit_advice *advice = jit_advice_for(jit);
    struct findings findings = {0};
    AUTO_BUFFER struct buffer notes = {0};
    if (process->names_generated_code) {
        print_row("yes", "yes", "yes", module->name);
        return;
    }
    examine(process, module, &findings, &notes);
    bool comes_later = findings.n_jit_names == 0 && jit->writes_map_at_exit;
    print_row(jit->lacks_stack_flag ? "no" : "frame pointers",
              findings.n_jit_names > 0 ? "yes"
              : comes_later            ? "at exit"
                                       : "no",
              findings.lines == EXTENT_ALL ? "yes" : "no", module->name);
    print_notes(&notes);
    if (jit->lacks_stack_flag)
        advise("for whole stacks, start it with %s", advice->stack_flag);
    if (findings.n_jit_names > 0)
        advise("its %s has %u name%s", jit->has_dump ? "jitdump" : "perf map", findings.n_jit_names,
               findings.n_jit_names == 1 ? "" : "s");
    else if (comes_later)
        advise("for names while it runs, run `jcmd PID Compiler.perfmap` before a recording ends");
    else
        advise("for names, %s", advice->map_advice);
}
