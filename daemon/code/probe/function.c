#include "daemon/code/probe/function.h"

#include "daemon/arch/operands.h"
#include "daemon/code/probe/calls.h"
#include "daemon/code/probe/match.h"
#include "proto/base/text.h"

#define LABELS_SHOWN 4

struct function_probe {
    struct search *search;
    struct matches matches;
    struct code_file file;
    bool wants_end;
    bool knows_arguments; /* of the match that is being placed */
    size_t n_inlined;     /* that were placed */
};

static void add_call_place(uint64_t address, enum probe_role role, void *user)
{
    const struct function_probe *probe = user;
    const struct probe_answer *answer = probe->search->answer;
    struct probe_place *place = answer_add_place(probe->search, address, role);
    if (place && role != ROLE_RESTART && probe->knows_arguments)
        operands_of_call(place->arguments, answer->word_size, answer->convention,
                         role != ROLE_CALL);
}

static int place_function(struct function_probe *probe, uint64_t address, const char *symbol,
                          struct error *error)
{
    struct call_probe call = {&probe->file,        probe->matches.wanted, symbol,
                              probe->wants_end,    add_call_place,        probe,
                              probe->search->notes};
    return calls_find_places(&call, address, error);
}

/* glibc has two such resolvers. Their code names only a fallback, which never runs. */
static bool picks_the_vdso(const char *resolver)
{
    const char *name = resolver + strspn(resolver, "_");
    const char *rest = text_after(name, "gettimeofday") ?: text_after(name, "time");
    return rest && (*rest == '\0' || *rest == '@');
}

/* Any other resolver returns one of the functions whose addresses it takes. */
static int place_implementations(struct function_probe *probe, uint64_t resolver,
                                 struct error *error)
{
    CLEANUP(flow_done) struct flow flow = {&probe->file, resolver, .stays = true};
    size_t count = 0;
    flow_follow(&flow, resolver, error);
    ARRAY_FOREACH (address, flow.taken.items, flow.taken.count) {
        if (flow_function_at(&probe->file, *address) != *address ||
            file_offset(probe->file.elf, *address, PF_X) == 0)
            continue;
        const struct symbol *symbol = symbols_find(probe->file.symbols, *address);
        if (place_function(probe, *address, symbol ? symbol->name : NULL, error) < 0)
            return error_code(error);
        count++;
    }
    if (count == 0)
        return error_set(error, ERROR_UNSUPPORTED,
                         "that symbol only picks an implementation when a program starts (it is an "
                         "IFUNC), and its code names none; probe an implementation or a caller");
    notes_add(probe->search->notes,
              "%.200s picks an implementation when a program starts (it is an IFUNC), so each of "
              "them is probed; calls that reach one by another name count too",
              probe->matches.wanted);
    return 0;
}

static void place_inlined(struct function_probe *probe, uint64_t entry)
{
    uint64_t start = flow_function_at(&probe->file, entry);
    CLEANUP(flow_done) struct flow flow = {&probe->file, start, .stays = true};
    if (probe->wants_end || probe->search->answer->n_places == PROBE_PLACES_MAX ||
        flow_follow(&flow, start, &(struct error){0}) < 0)
        return;
    uint64_t address = flow_safe_place(&flow, entry);
    probe->n_inlined += address != 0 && answer_add_place(probe->search, address, ROLE_EVENT);
}

static int place(struct function_probe *probe, const struct match *match, struct error *error)
{
    probe->knows_arguments = match->kind != MATCH_CLONE;
    if (match->kind == MATCH_INLINED)
        place_inlined(probe, match->address);
    if (match->kind == MATCH_INLINED || match->kind == MATCH_PART ||
        file_offset(probe->file.elf, match->address, PF_X) == 0)
        return 0;
    if (match->kind == MATCH_RESOLVER && picks_the_vdso(match->symbol))
        return error_set(error, ERROR_UNSUPPORTED,
                         "its code is in the kernel's vDSO, where no probe can be set; probe a "
                         "caller, or NAME@plt in the program");
    if (match->kind == MATCH_RESOLVER)
        return place_implementations(probe, match->address, error);
    if (match->kind == MATCH_UNTYPED && !calls_show_code(&probe->file, match->address))
        return error_set(error, ERROR_UNSUPPORTED,
                         "its symbol has no type and nothing calls it by name, so it may be data; "
                         "mark it with `.type NAME, @function`");
    return place_function(probe, match->address, match->symbol, error);
}

static void note_namesakes(const struct function_probe *probe)
{
    const struct table *labels = &probe->matches.labels;
    AUTO_BUFFER struct buffer list = {0};
    size_t n_shown = 0;
    for (void *label = table_first(labels); label && n_shown < LABELS_SHOWN;
         label = table_next(label))
        buffer_printf(&list, "%s\"%.200s\"", n_shown++ > 0 ? ", " : "",
                      (const char *)table_key(label));
    if (n_shown > 1)
        notes_add(probe->search->notes,
                  "%.200s names %zu functions, and all are probed; for one alone, give its longer "
                  "name: %s%s",
                  probe->matches.wanted, table_count(labels), buffer_string(&list),
                  table_count(labels) > n_shown ? ", ..." : "");
}

static void note_copies(const struct function_probe *probe)
{
    const struct matches *matches = &probe->matches;
    struct notes *notes = probe->search->notes;
    size_t n_unseen = matches->counts[MATCH_INLINED] - probe->n_inlined;
    if (matches->is_folded)
        notes_add(
            notes,
            "the linker gave %.200s the same code as other functions, so their calls count too",
            matches->wanted);
    if (matches->counts[MATCH_CLONE] > 0)
        notes_add(notes,
                  "the compiler made copies of %.200s with other parameters; their calls are seen, "
                  "with arguments and results of 0",
                  matches->wanted);
    if (probe->n_inlined > 0)
        notes_add(notes,
                  "%.200s is probed in %zu place%s where it is inlined, with arguments of 0; the "
                  "compiler may have merged or repeated those calls",
                  matches->wanted, probe->n_inlined, probe->n_inlined == 1 ? "" : "s");
    if (n_unseen > 0)
        notes_add(notes, "%.200s is inlined in %zu place%s where its calls are not seen; %s",
                  matches->wanted, n_unseen, n_unseen == 1 ? "" : "s",
                  probe->wants_end ? "add :start to see them"
                                   : "build it with __attribute__((noinline))");
    else if (matches->may_lack_inlined ||
             (matches->counts[MATCH_PART] > 0 && probe->n_inlined == 0))
        notes_add(notes, "%.200s may be inlined in places where its calls are not seen, as %s",
                  matches->wanted,
                  matches->may_lack_inlined ? "the debug information is too large to search"
                                            : "the compiler split it; build with -g");
}

static int refuse(struct function_probe *probe, struct error *error)
{
    struct matches *matches = &probe->matches;
    if (matches->counts[MATCH_INLINED] + matches->counts[MATCH_PART] > 0)
        return error_set(error, ERROR_UNSUPPORTED, "it is inlined wherever it is called, so %s",
                         probe->wants_end && matches->counts[MATCH_INLINED] > 0
                             ? "its calls have no end to probe; add :start"
                             : "it has no place to probe; build it with __attribute__((noinline))");
    struct nearest nearest = {.wanted = matches->wanted};
    matches_offer(matches, &nearest);
    const struct file_names *file = matches->file;
    bool is_stripped = !section_named(file->elf, ".symtab").handle && !file->debug.dwarf.elf &&
                       !file->debug.symbols.elf && !file_names_has_own_table(file);
    return error_set(
        error, ERROR_INVALID_CONFIG, "the file has no function \"%.200s\"%s; %s", matches->wanted,
        is_stripped ? " (it is stripped and has no debug file, so only its exported ones are known)"
                    : "",
        nearest_describe(&nearest));
}

static int place_all(struct function_probe *probe, const struct runtime *const *runtimes,
                     struct error *error)
{
    struct probe_answer *answer = probe->search->answer;
    TABLE_FOREACH (struct match, match, &probe->matches.found) {
        for (const struct runtime *const *each = runtimes; *each && match->symbol; each++)
            if ((*each)->convention_of && answer->convention == CONVENTION_C)
                answer->convention = (*each)->convention_of(probe->file.elf, probe->matches.wanted);
        if (place(probe, match, error) < 0)
            return error_code(error);
    }
    if (answer->n_places == 0)
        return refuse(probe, error);
    note_namesakes(probe);
    note_copies(probe);
    return 0;
}

int function_find(struct search *search, struct naming *naming, const struct module *module,
                  struct error *error)
{
    struct file_names *names = file_names_new(naming, module);
    struct function_probe probe = {search,
                                   {names, search->query->name},
                                   {search->elf, file_names_unwind_table(names), &names->symbols},
                                   search->query->question == QUESTION_RETURN};
    matches_find(&probe.matches);
    int result = place_all(&probe, naming->runtimes, error);
    matches_done(&probe.matches);
    file_names_free(names);
    return result;
}
