#include "daemon/inspector/examine.h"

#include "daemon/code/elf/sections.h"
#include "daemon/code/name/file_names.h"
#include "daemon/code/name/jit_names.h"
#include "daemon/code/notes.h"
#include "daemon/code/runtime/runtimes.h"
#include "daemon/host/debug_search.h"
#include "daemon/host/sandbox.h"
#include "daemon/ipc/channel.h"

#include <signal.h>
#include <sys/wait.h>

/* The C runtime's own few functions have no tables, and functions have padding between them. */
#define UNCOVERED_BYTES_ALLOWED 1024

enum {
    MESSAGE_NOTE = MESSAGE_LOOKUP_RESULT + 1,
    MESSAGE_FINDINGS,
};

static bool covers_most_symbols(const struct fde_index *table, const struct symbols *symbols)
{
    size_t n_uncovered = 0;
    ARRAY_FOREACH (symbol, symbols->items, symbols->count)
        n_uncovered += !symbol->is_sizeless && !fde_index_find(table, symbol->start);
    return n_uncovered <= symbols->count / 10;
}

static bool covers_most_code(const struct fde_index *table, Elf *elf)
{
    uint64_t size = section_named(elf, ".text").header.sh_size;
    uint64_t covered = UNCOVERED_BYTES_ALLOWED;
    ARRAY_FOREACH (function, table->items, table->count)
        covered += function->end - function->start;
    return covered >= size / 4 * 3;
}

static enum extent judge_unwind_tables(struct file_names *names)
{
    const struct fde_index *table = file_names_unwind_table(names);
    if (table->count == 0)
        return EXTENT_NONE;
    return covers_most_symbols(table, &names->symbols) && covers_most_code(table, names->elf)
               ? EXTENT_ALL
               : EXTENT_SOME;
}

static enum extent judge_lines(const struct file_names *names)
{
    if (!names->source || !source_check(names->source))
        return EXTENT_NONE;
    size_t n_uncovered = 0;
    ARRAY_FOREACH (symbol, names->symbols.items, names->symbols.count)
        n_uncovered += !symbol->is_sizeless && !source_covers(names->source, symbol->start);
    return n_uncovered <= names->symbols.count / 2 ? EXTENT_ALL : EXTENT_SOME;
}

static struct findings read_file(struct naming *naming, const struct module *module)
{
    struct file_names *names = file_names_new(naming, module);
    if (file_names_has_own_table(names))
        return (struct findings){EXTENT_ALL, EXTENT_ALL, EXTENT_ALL};
    bool has_all_symbols = names->debug.dwarf.elf || names->mini || names->debug.symbols.elf ||
                           section_named(names->elf, ".symtab").handle;
    struct findings findings = {.unwind_tables = judge_unwind_tables(names),
                                .lines = judge_lines(names)};
    if (runtime_facts(names->runtime))
        findings.runtime = *runtime_facts(names->runtime);
    if (names->symbols.count > 0)
        findings.symbols = has_all_symbols ? EXTENT_ALL : EXTENT_SOME;
    return findings;
}

static struct findings read_perf_map(struct naming *naming, const struct module *module)
{
    struct jit_names *names = jit_names_new(naming, module);
    uint64_t start = 0;
    jit_names_find(names, 0, &start);
    return (struct findings){.lines = names->dump.lines.n_entries > 0 ? EXTENT_ALL : EXTENT_NONE,
                             .n_jit_names = names->map.n_entries + names->dump.names.n_entries};
}

static _Noreturn void run_child(const struct module *module, int channel)
{
    struct error error;
    dup2(channel, HELPER_FD_FILES);
    close_range(0, HELPER_FD_FILES - 1, 0);
    close_range(HELPER_FD_FILES + 1, ~0U, 0);
    alarm(EXAMINE_SECONDS_MAX);
    if (sandbox_enter(&error) < 0) {
        channel_send_text(HELPER_FD_FILES, MESSAGE_NOTE, NULL, 0, error.message, -1);
        _exit(EXIT_FAILURE);
    }
    struct naming naming = {0};
    naming_init(&naming, runtimes, HELPER_FD_FILES);
    struct findings findings =
        module->pid != 0 ? read_perf_map(&naming, module) : read_file(&naming, module);
    for (const char *note; (note = notes_take(&naming.notes));)
        channel_send_text(HELPER_FD_FILES, MESSAGE_NOTE, NULL, 0, note, -1);
    channel_send(HELPER_FD_FILES, MESSAGE_FINDINGS, &findings, sizeof(findings), -1);
    _exit(EXIT_SUCCESS);
}

static void answer(const struct inspected_process *process, const struct module *module,
                   const struct lookup_request *request, int channel)
{
    struct lookup_result result = {.process = process->site.process};
    struct debug_search search = {module->path, {root_open}, process->root, process->host_root};
    AUTO_FREE char *path = NULL;
    AUTO_CLOSE int fd = -1;
    if (request->place == LOOKUP_PERF_MAP)
        result.status = perf_map_site_open(&process->site, process->tmp, &path, &fd);
    else if (request->place == LOOKUP_JIT_DUMP)
        fd = path_reopen(process->dump);
    else
        result.status = debug_search_find(&search, request, &path, &fd);
    channel_send_text(channel, MESSAGE_LOOKUP_RESULT, &result, sizeof(result), path, fd);
}

static bool serve_child(const struct inspected_process *process, const struct module *module,
                        int channel, struct findings *findings, struct buffer *notes)
{
    struct message message;
    while (channel_receive(channel, &message, true) > 0) {
        close_fd(&message.fd);
        if (message.type == MESSAGE_LOOKUP && message.size >= sizeof(struct lookup_request))
            answer(process, module, (const struct lookup_request *)message.data, channel);
        if (message.type == MESSAGE_NOTE && notes->length < MESSAGE_SIZE_MAX)
            buffer_append(notes, message.data, strlen(message.data) + 1);
        if (message.type == MESSAGE_FINDINGS && message.size >= sizeof(*findings)) {
            memcpy(findings, message.data, sizeof(*findings));
            findings->runtime.title[sizeof(findings->runtime.title) - 1] = '\0';
            return true;
        }
    }
    return false;
}

bool examine(const struct inspected_process *process, struct module *module,
             struct findings *findings, struct buffer *notes)
{
    int ends[2];
    if (channel_pair(ends) < 0)
        return false;
    AUTO_CLOSE int ours = ends[0];
    pid_t child = fork();
    if (child == 0)
        run_child(module, ends[1]);
    close(ends[1]);
    if (child < 0)
        return false;
    bool finished = serve_child(process, module, ours, findings, notes);
    kill(child, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    return finished;
}
