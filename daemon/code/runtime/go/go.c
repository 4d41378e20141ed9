/* Go. Its function table, which stripping keeps, gives each frame's size and name, and a few
 * functions of its runtime move between a goroutine's stack and the thread's. */
#include "daemon/code/runtime/go/table.h"
#include "daemon/code/unwind/step.h"
#include "daemon/code/unwind/unwind.h"
#include "proto/base/text.h"

/* A rule's members apply to these too, except that the first four may have changed stacks. */
enum {
    /* It runs something for a goroutine, which saved where it stopped. */
    RULE_GO_FOR_GOROUTINE = RULE_RUNTIME,
    RULE_GO_SCHEDULER,  /* it has left the goroutine for good */
    RULE_GO_MORE_STACK, /* either of those */
    RULE_GO_ALIGNED,    /* it calls C, and only its frame pointer leads back */
    RULE_GO_INJECTED,   /* its caller made no call */
};

static const struct {
    const char *name;
    uint8_t kind;
} special_functions[] = {
    {"runtime.goexit", RULE_ROOT},
    {"runtime.mstart", RULE_ROOT},
    {"runtime.rt0_go", RULE_ROOT},
    {"runtime.clone", RULE_NONE},
    {"runtime.sigreturn", RULE_NONE},
    {"runtime.sigreturn__sigaction", RULE_NONE},
    {"runtime.systemstack", RULE_GO_FOR_GOROUTINE},
    {"runtime.asmcgocall", RULE_GO_FOR_GOROUTINE},
    {"runtime.morestack", RULE_GO_MORE_STACK},
    {"runtime.mcall", RULE_GO_SCHEDULER},
    {"runtime.nanotime1", RULE_GO_ALIGNED},
    {"runtime.walltime", RULE_GO_ALIGNED},
    {"runtime.vgetrandom1", RULE_GO_ALIGNED},
    {"runtime.callCgoMmap", RULE_GO_ALIGNED},
    {"runtime.callCgoMunmap", RULE_GO_ALIGNED},
    {"runtime.callCgoSigaction", RULE_GO_ALIGNED},
    {"time.now", RULE_GO_ALIGNED},
    {"runtime.asyncPreempt", RULE_GO_INJECTED},
    {"runtime.sigtramp", RULE_GO_INJECTED},
};

static void *detect(Elf *elf, const char *path, struct notes *notes)
{
    struct go_table *table = go_table_open(elf);
    if (!table && notes && go_built(elf))
        notes_add(notes,
                  "%s has Go's table of functions in a layout that kperfd does not know, so its "
                  "stacks may be cut and its names missing; build it with Go 1.18 to 1.27, or "
                  "upgrade kperfd",
                  path);
    else if (table && !go_table_has_inlined_calls(table))
        notes_add(notes,
                  "%s has Go's inlined calls in a layout that kperfd does not know, so they count "
                  "as their callers, with no lines; upgrade kperfd",
                  path);
    return table;
}

static bool find_rule(void *table, uint64_t address, struct rule *rule)
{
    uint64_t start = 0;
    const char *name = go_table_function(table, address, &start);
    int32_t size = name ? go_table_frame_size(table, address) : -1;
    int16_t word = (int16_t)go_table_word_size(table);
    if (size < 0 || size > INT32_MAX - word)
        return false;

    *rule = (struct rule){RULE_SIMPLE, .frame_register = REGISTER_SP, .frame_offset = size + word};
    rule->saved_at[RULE_SAVED_IP] = (int16_t)-word;
    ARRAY_FOREACH (special, special_functions, ARRAY_LENGTH(special_functions))
        if (text_equal(name, special->name))
            rule->kind = special->kind;
    return rule->kind != RULE_NONE;
}

/* Go adds no frames, but this is where it learns that the kernel side found no goroutine. */
static void check_layout(void *state, struct walk *walk)
{
    const struct raw_capture *capture = walk->capture->raw;
    if (capture->flags & CAPTURE_ODD_GO)
        notes_add(walk->notes,
                  "process %u has a Go runtime whose threads are in a layout that kperfd does not "
                  "know, so its stacks may be cut; upgrade kperfd",
                  capture->header.thread.visible_pid);
}

static bool is_on_goroutine_stack(const struct cursor *cursor, uint64_t sp)
{
    const struct raw_goroutine *goroutine = &cursor->capture->raw->goroutine;
    return sp >= goroutine->low && sp < goroutine->high;
}

static enum step step_to_goroutine(struct cursor *cursor)
{
    const struct raw_goroutine *goroutine = &cursor->capture->raw->goroutine;
    if (!is_on_goroutine_stack(cursor, goroutine->sp))
        return STEP_NO_INFO;
    cursor->registers[REGISTER_IP] = goroutine->ip;
    cursor->registers[REGISTER_SP] = goroutine->sp;
    return STEP_DONE;
}

/* The thread's own stack starts afresh at each switch, so the function that made it is its root
 * unless a goroutine is waiting for it. */
static enum step step_on_thread_stack(struct cursor *cursor, const struct rule *rule)
{
    switch (rule->kind) {
    case RULE_GO_FOR_GOROUTINE:
        cursor->interrupted = true;
        return step_to_goroutine(cursor);
    case RULE_GO_MORE_STACK:
        return step_to_goroutine(cursor) == STEP_DONE ? STEP_DONE : STEP_ROOT;
    case RULE_GO_SCHEDULER:
        return STEP_ROOT;
    default:
        return step_by_frame_pointer(cursor, true);
    }
}

static enum step step(struct cursor *cursor, const struct rule *rule)
{
    cursor->interrupted = rule->kind == RULE_GO_INJECTED;
    cursor->inferred = false;
    /* With no frame yet, or none any more, a function has not moved the stack pointer. */
    bool is_bare = rule->kind == RULE_GO_ALIGNED && rule->frame_offset == cursor->word_size;
    if (cursor->interrupted || is_bare ||
        is_on_goroutine_stack(cursor, cursor->registers[REGISTER_SP]))
        return step_by_rule(cursor, rule);
    if (!(cursor->capture->raw->flags & CAPTURE_GO) && rule->kind != RULE_GO_ALIGNED)
        return STEP_NO_INFO;
    return step_on_thread_stack(cursor, rule);
}

/* A program in Go has C functions too, and their names have no package. */
static enum calling_convention convention_of(Elf *elf, const char *function)
{
    return go_built(elf) && strchr(function, '.') ? CONVENTION_GO : CONVENTION_C;
}

static const char *find_function(void *table, uint64_t address, uint64_t *start)
{
    return go_table_function(table, address, start);
}

static size_t find_places(void *table, uint64_t address, struct source_place *places)
{
    return go_table_find(table, address, places);
}

static void list_functions(void *table, struct symbols *symbols)
{
    go_table_list(table, symbols);
}

const struct runtime go_runtime = {
    .detect = detect,
    .release = free,
    .find_rule = find_rule,
    .step = step,
    .splice = check_layout,
    .find_function = find_function,
    .find_places = find_places,
    .list_functions = list_functions,
    .convention_of = convention_of,
};
