#include "daemon/code/unwind/unwind.h"

#include "daemon/code/elf/tables.h"
#include "daemon/code/unwind/expression.h"
#include "daemon/code/unwind/step.h"
#include "proto/base/memory.h"

/* Swift marks an async frame with this bit in the saved frame pointer. */
#define ASYNC_FRAME_BIT (1ULL << 60)

/* The outermost frame so far that was interrupted: the leaf, or one under a signal's frame. */
struct interruption {
    struct cursor cursor;
    size_t n_locations; /* in the chain, with this frame's */
};

static enum step step_by_kind(struct cursor *cursor, struct location location,
                              const struct rule *rule)
{
    switch (rule->kind) {
    case RULE_ROOT:
        return STEP_ROOT;
    case RULE_PLANTED:
        return cursor->inferred ? STEP_NO_INFO : STEP_ROOT;
    case RULE_EXPRESSION:
    case RULE_SIGNAL:
        return expression_step(cursor, location);
    case RULE_RESTORER:
        return step_by_signal_context(cursor, rule);
    default:
        return step_without_table(cursor, location);
    }
}

static enum step step_in_runtime(struct cursor *cursor, struct location *location)
{
    const struct module *runtime = cursor->space->runtime;
    if (!runtime || location->module->kind != MODULE_ANONYMOUS ||
        !runtime->runtime.hooks->step_generated)
        return STEP_NO_INFO;
    return runtime->runtime.hooks->step_generated(runtime->runtime.state, cursor, location);
}

/* Every frame but a plain one. */
static enum step step_slowly(struct cursor *cursor, struct location *location,
                             const struct rule *rule)
{
    enum rule_kind kind = rule->kind;
    if (kind >= RULE_RUNTIME) {
        const struct runtime *hooks = location->module->runtime.hooks;
        return hooks ? hooks->step(cursor, rule) : STEP_NO_INFO;
    }
    enum step by_runtime = step_in_runtime(cursor, location);
    if (by_runtime != STEP_NO_INFO)
        return by_runtime;
    bool is_signal = kind == RULE_SIGNAL || kind == RULE_RESTORER;
    enum step result = step_by_kind(cursor, *location, rule);
    /* No call comes before these, so the byte before them belongs to some other function. */
    if (!cursor->interrupted && (is_signal || kind == RULE_PLANTED))
        location->address++;
    cursor->interrupted = is_signal;
    cursor->inferred = kind == RULE_NONE;
    return result;
}

/* A fiber's first frame may return to address 0. On a thread's own stack that is a stray word. */
static bool is_end_of_fiber(const struct cursor *cursor)
{
    const struct raw_capture *raw = cursor->capture->raw;
    return cursor->registers[REGISTER_IP] == 0 && !cursor->inferred && raw->stack_top == 0 &&
           raw->signal_top == 0 && cursor->registers[REGISTER_SP] % ARCH_STACK_ALIGNMENT == 0;
}

static enum step step(struct cursor *cursor, struct location *location)
{
    const struct rule *rule = rule_at(cursor->rules, *location, cursor->interrupted);
    if (rule->kind != RULE_SIMPLE)
        return step_slowly(cursor, location, rule);
    cursor->interrupted = false;
    cursor->inferred = false;
    return step_by_rule(cursor, rule);
}

static enum stack_end end_of(const struct cursor *cursor, enum step result)
{
    if (result == STEP_ROOT)
        return STACK_END_ROOT;
    if (result == STEP_NO_INFO)
        return STACK_END_NO_UNWIND_INFO;
    return cursor->capture->raw->flags & CAPTURE_LIMITED ? STACK_END_STACK_LIMIT
                                                         : STACK_END_UNREADABLE;
}

static enum stack_end walk(struct unwinder *unwinder, struct cursor *cursor,
                           struct interruption *last)
{
    struct callchain *chain = unwinder->walk.chain;
    const struct mapping *mapping = NULL;
    while (chain->n_locations < USER_DEPTH_MAX) {
        uint64_t address = cursor_code_address(cursor);
        if (!mapping || address < mapping->start || address >= mapping->end)
            mapping = space_find(cursor->space, address);
        /* A return address outside all code is no caller: the table that gave it was wrong. */
        if (!mapping && !cursor->interrupted)
            return is_end_of_fiber(cursor) ? STACK_END_ROOT : STACK_END_NO_UNWIND_INFO;

        unwinder->walk.stack_pointers[chain->n_locations] = cursor->registers[REGISTER_SP];
        struct location *location = &chain->locations[chain->n_locations++];
        *location = mapping ? (struct location){mapping->module, address - mapping->bias}
                            : (struct location){&unwinder->modules->unknown, address};
        if (cursor->interrupted)
            *last = (struct interruption){*cursor, chain->n_locations};
        enum step result = step(cursor, location);
        if (result != STEP_DONE)
            return end_of(cursor, result);
        cursor->registers[REGISTER_FP] &= ~ASYNC_FRAME_BIT;
    }
    return STACK_END_DEPTH;
}

static struct cursor cursor_at_leaf(struct unwinder *unwinder)
{
    const struct capture *capture = unwinder->walk.capture;
    bool is_32bit = capture->raw->flags & CAPTURE_32BIT;
    struct cursor cursor = {.rules = &unwinder->rules,
                            .space = unwinder->walk.space,
                            .capture = capture,
                            .word_mask = is_32bit ? UINT32_MAX : UINT64_MAX,
                            .word_size = is_32bit ? sizeof(uint32_t) : sizeof(uint64_t),
                            .interrupted = true,
                            .flags = STACK_VALID | (is_32bit ? 0 : STACK_64BIT)};
    for (size_t reg = 0; reg < REGISTER_COUNT; reg++)
        cursor.registers[reg] = capture->raw->registers[reg] & cursor.word_mask;
    return cursor;
}

/* Assembly often has a table that says nothing of its pushes. */
static void walk_despite_table(struct unwinder *unwinder, struct cursor *cursor,
                               struct interruption *last)
{
    struct callchain *chain = unwinder->walk.chain;
    *cursor = last->cursor;
    enum step result = step_without_table(cursor, chain->locations[last->n_locations - 1]);
    if (result != STEP_DONE) {
        chain->end = end_of(cursor, result);
        return;
    }
    cursor->interrupted = false;
    cursor->inferred = true;
    chain->end = walk(unwinder, cursor, last);
}

/* A thread that has just hit a probe is one byte past the breakpoint, which its file does not have.
 * So is one that has run a probed instruction of one byte, and then this walk soon fails. */
static bool walk_from_breakpoint(struct unwinder *unwinder, struct cursor *cursor,
                                 struct interruption *last)
{
    struct callchain *chain = unwinder->walk.chain;
    const struct raw_capture *raw = cursor->capture->raw;
    uint64_t address = cursor->registers[REGISTER_IP] - 1;
    if (!(raw->flags & CAPTURE_HAS_CODE) || raw->code_before == 0 ||
        raw->code[raw->code_before - 1] != ARCH_BREAKPOINT)
        return false;
    const struct mapping *mapping = space_find(cursor->space, address);
    uint8_t original = ARCH_BREAKPOINT;
    if (!mapping ||
        !tables_read(tables_of(mapping->module), address - mapping->bias, &original, 1) ||
        original == ARCH_BREAKPOINT)
        return false;
    cursor->registers[REGISTER_IP] = address;
    chain->end = walk(unwinder, cursor, last);
    if (chain->end != STACK_END_NO_UNWIND_INFO)
        return true;
    chain->n_locations = 0;
    *cursor = cursor_at_leaf(unwinder);
    return false;
}

struct unwinder *unwinder_new(struct modules *modules, struct notes *notes)
{
    struct unwinder *unwinder = xcalloc(1, sizeof(*unwinder));
    unwinder->modules = modules;
    unwinder->walk.chain = xmalloc(callchain_size(WALK_LOCATIONS_MAX));
    unwinder->walk.notes = notes;
    return unwinder;
}

const struct callchain *unwind(struct unwinder *unwinder, const struct address_space *space,
                               const struct capture *capture)
{
    struct callchain *chain = unwinder->walk.chain;
    *chain = (struct callchain){0};
    unwinder->walk.space = space;
    unwinder->walk.capture = capture;
    struct cursor cursor = cursor_at_leaf(unwinder);
    struct interruption last = {0};
    if (!walk_from_breakpoint(unwinder, &cursor, &last))
        chain->end = walk(unwinder, &cursor, &last);
    if (chain->end == STACK_END_NO_UNWIND_INFO && chain->n_locations == last.n_locations &&
        !cursor.inferred)
        walk_despite_table(unwinder, &cursor, &last);
    chain->flags = cursor.flags;
    for (const struct runtime *const *each = unwinder->modules->runtimes; *each; each++)
        if ((*each)->splice)
            (*each)->splice(&unwinder->walk);
    return chain;
}
