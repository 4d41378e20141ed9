#include "daemon/code/runtime/go/go.h"

#include "daemon/code/elf/tables.h"
#include "daemon/code/runtime/go/table.h"
#include "daemon/code/unwind/step.h"
#include "daemon/worker/handoff/outbox.h"
#include "proto/base/text.h"

static const struct {
    const char *name;
    enum rule_kind kind;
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

enum rule_kind go_find_rule(struct location location, struct rule *rule)
{
    struct unwind_tables *tables = tables_of(location.module);
    if (!tables->tried_go && tables->elf)
        tables->go = go_table_open(tables->elf);
    tables->tried_go = true;
    uint64_t start = 0;
    const char *name = go_table_function(tables->go, location.address, &start);
    int32_t size = name ? go_table_frame_size(tables->go, location.address) : -1;
    int16_t word = tables->is_32bit ? sizeof(uint32_t) : sizeof(uint64_t);
    if (size < 0 || size > INT32_MAX - word)
        return RULE_NONE;

    *rule = (struct rule){.frame_register = REGISTER_SP, .frame_offset = size + word};
    rule->saved_at[RULE_SAVED_IP] = (int16_t)-word;
    ARRAY_FOREACH (special, special_functions, ARRAY_LENGTH(special_functions))
        if (text_equal(name, special->name))
            return special->kind;
    return RULE_SIMPLE;
}

void go_check_layout(const struct raw_capture *capture)
{
    static bool explained;
    if (explained || !(capture->flags & CAPTURE_ODD_GO))
        return;
    explained = true;
    outbox_note("process %u has a Go runtime whose threads are in a layout that kperfd does not "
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

enum step go_step(struct cursor *cursor, const struct rule *rule)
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
