#include "daemon/code/unwind/unwind.h"

#include "daemon/code/elf/tables.h"
#include "daemon/code/unwind/code.h"
#include "daemon/code/unwind/expression.h"
#include "daemon/code/unwind/plain.h"
#include "daemon/code/unwind/splice.h"
#include "daemon/code/unwind/step.h"
#include "proto/base/memory.h"
#include "proto/base/text.h"

#include <sys/param.h>

/* The limits of a search past generated code. */
#define GAP_BYTES_MAX (64 * KIB)
#define GAP_TRIALS_MAX 16
#define START_UP_FRAMES_MAX 3
#define SAVED_WORDS_MAX (1 + ARCH_PRESERVED_COUNT)

/* The outermost frame so far that was interrupted: the leaf, or one under a signal's frame. */
struct interruption {
    struct cursor cursor;
    size_t n_locations; /* in the chain, with this frame's */
};

/* Whether the stack is no thread's own. */
static bool is_on_fiber(const struct cursor *cursor)
{
    return cursor->capture->raw->stack_top == 0 && cursor->capture->raw->signal_top == 0;
}

/* Whoever made the fiber put this address there, in code of its own that has no table. */
static bool is_planted_on_fiber(const struct cursor *cursor, struct location location)
{
    struct unwind_tables *tables = tables_of(location.module);
    return !cursor->interrupted && !cursor->inferred && tables->elf && is_on_fiber(cursor) &&
           !code_follows_call(tables, location.address + 1);
}

/* A planted return address looks like any pointer to a function, and a walk that began with a guess
 * may well land on one. Past a gap, only a fiber is expected to end so. */
static bool may_end_at_planted(const struct cursor *cursor)
{
    return !cursor->inferred && (!(cursor->flags & STACK_INFERRED) || is_on_fiber(cursor));
}

static enum step step_by_kind(struct cursor *cursor, struct location location,
                              const struct rule *rule)
{
    switch (rule->kind) {
    case RULE_ROOT:
        return STEP_ROOT;
    case RULE_PLANTED:
        return may_end_at_planted(cursor) ? STEP_ROOT : STEP_NO_INFO;
    case RULE_EXPRESSION:
    case RULE_SIGNAL:
        return expression_step(cursor, location);
    case RULE_RESTORER:
        return step_by_signal_context(cursor, rule);
    default:
        return is_planted_on_fiber(cursor, location) ? STEP_ROOT
                                                     : step_without_table(cursor, location);
    }
}

static enum step step_in_runtime(struct walk *walk, struct cursor *cursor)
{
    enum step result = STEP_NO_INFO;
    ARRAY_FOREACH (each, walk->space->attached, LANGUAGE_COUNT)
        if (*each && (*each)->hooks->step_generated &&
            walk_latest(walk)->module->kind == MODULE_ANONYMOUS)
            result = (*each)->hooks->step_generated((*each)->state, walk, cursor);
    return result;
}

/* Every frame but a plain one. */
static enum step step_slowly(struct walk *walk, struct cursor *cursor, const struct rule *rule)
{
    struct location *location = walk_latest(walk);
    enum rule_kind kind = rule->kind;
    if (kind >= RULE_RUNTIME) {
        const struct runtime *hooks = location->module->runtime.hooks;
        return hooks ? hooks->step(cursor, rule) : STEP_NO_INFO;
    }
    struct location native = *location;
    enum step by_runtime = step_in_runtime(walk, cursor);
    if (location->module != native.module || location->address != native.address) {
        cursor->interrupted = false;
        cursor->inferred = true;
        return by_runtime;
    }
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
    return cursor->registers[REGISTER_IP] == 0 && !cursor->inferred && is_on_fiber(cursor) &&
           cursor->registers[REGISTER_SP] % ARCH_STACK_ALIGNMENT == 0;
}

static enum step step(struct walk *walk, struct cursor *cursor, struct location location)
{
    const struct rule *rule = rule_at(cursor->rules, location, cursor->interrupted);
    if (rule->kind != RULE_SIMPLE)
        return step_slowly(walk, cursor, rule);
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

static struct location *add_frame(struct walk *walk, const struct cursor *cursor,
                                  struct location location)
{
    walk->places[walk->chain->n_locations] = (struct frame_place){
        cursor->registers[REGISTER_SP], cursor->registers[REGISTER_FP], location};
    walk->chain->locations[walk->chain->n_locations++] = location;
    return walk_latest(walk);
}

static void add_gap(struct unwinder *unwinder, struct cursor *cursor)
{
    add_frame(&unwinder->walk, cursor, (struct location){&unwinder->walk.modules->gap});
    cursor->flags |= STACK_INFERRED;
}

/* Generated code that keeps no frame pointer leaves its caller's, which then leads past that. */
static bool has_skipped_caller(const struct cursor *cursor, struct location location)
{
    if (!cursor->inferred || location.module->kind != MODULE_ANONYMOUS ||
        (location.address & ADDRESS_IS_MACHINERY))
        return false;
    const struct mapping *mapping = space_find(cursor->space, cursor_code_address(cursor));
    return mapping && step_handover(cursor, cursor->registers[REGISTER_IP]) == HANDOVER_NONE &&
           code_follows_call(tables_of(mapping->module),
                             cursor->registers[REGISTER_IP] - mapping->bias);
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

        struct location native = {mapping ? mapping->module : &unwinder->walk.modules->unknown,
                                  address - (mapping ? mapping->bias : 0)};
        const struct location *location = add_frame(&unwinder->walk, cursor, native);
        if (cursor->interrupted)
            *last = (struct interruption){*cursor, chain->n_locations};
        enum step result = step(&unwinder->walk, cursor, native);
        if (result != STEP_DONE)
            return end_of(cursor, result);
        cursor->registers[REGISTER_FP] &= ~ASYNC_FRAME_BIT;
        if (has_skipped_caller(cursor, *location) && chain->n_locations < USER_DEPTH_MAX)
            add_gap(unwinder, cursor);
        plain_walk(&unwinder->walk, cursor);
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

/* Whoever took the frame pointer for another use saved it below its return address, and a caller
 * that keeps one has it pointing a little above. */
static bool walk_with_any_frame_pointer(struct unwinder *unwinder, struct cursor *cursor,
                                        uint64_t bottom)
{
    struct callchain *chain = unwinder->walk.chain;
    size_t n_walked = chain->n_locations;
    uint64_t sp = cursor->registers[REGISTER_SP];
    for (size_t i = 0; i <= SAVED_WORDS_MAX; i++, chain->n_locations = n_walked) {
        struct cursor trial = *cursor;
        uint64_t slot = sp - (i + 1) * cursor->word_size;
        uint64_t *frame = &trial.registers[REGISTER_FP];
        if (i > 0 &&
            (slot < bottom || !cursor_read(&trial, slot, frame) || *frame - sp > GAP_BYTES_MAX))
            continue;
        if (walk(unwinder, &trial, &(struct interruption){0}) == STACK_END_ROOT) {
            *cursor = trial;
            return true;
        }
    }
    return false;
}

/* A stale return address often lies just where the live one of generated code completes its chain.
 * So CALLERS, innermost first, are doubted if they lead through such code, or start at one of the C
 * library's many calls through pointers, other than the one that starts a thread. */
static bool are_credible(const struct location *callers, size_t count)
{
    ARRAY_FOREACH (caller, callers, count)
        if (caller->module->kind == MODULE_ANONYMOUS)
            return false;
    const char *name = callers->module->name;
    return count <= START_UP_FRAMES_MAX ||
           !(text_after(name, "libc.so") || text_after(name, "libc-") || text_after(name, "ld-"));
}

/* Generated code may leave no way to its caller. The stack holds stale return addresses too, so one
 * is taken only if its call can have led to such code, and the walk from it reaches the root. */
static void walk_past_gap(struct unwinder *unwinder, struct cursor *cursor)
{
    struct callchain *chain = unwinder->walk.chain;
    size_t n_walked = chain->n_locations;
    uint64_t bottom = unwinder->walk.places[n_walked - 1].sp;
    uint64_t top = cursor->capture->raw->stack_top ?: UINT64_MAX;
    int n_trials = 0;
    for (uint64_t slot = bottom;
         slot < MIN(bottom + GAP_BYTES_MAX, top) && n_trials < GAP_TRIALS_MAX;
         slot += cursor->word_size) {
        uint64_t address = 0;
        if (!cursor_read(cursor, slot, &address) ||
            step_handover(cursor, address) != HANDOVER_POSSIBLE)
            continue;
        n_trials++;
        struct cursor trial = *cursor;
        trial.registers[REGISTER_IP] = address;
        trial.registers[REGISTER_SP] = slot + cursor->word_size;
        trial.interrupted = false;
        trial.inferred = true;
        add_gap(unwinder, &trial);
        if (walk_with_any_frame_pointer(unwinder, &trial, bottom) &&
            are_credible(&chain->locations[n_walked + 1], chain->n_locations - n_walked - 1)) {
            *cursor = trial;
            chain->end = STACK_END_ROOT;
            return;
        }
        chain->n_locations = n_walked;
    }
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
    unwinder->walk.modules = modules;
    unwinder->walk.chain = xmalloc(callchain_size(WALK_LOCATIONS_MAX));
    unwinder->walk.notes = notes;
    unwinder->rules.notes = notes;
    for (int language = 0; language < LANGUAGE_COUNT; language++)
        unwinder->walk.lexicons[language] = (struct lexicon){modules, language};
    return unwinder;
}

static void walk_by_all_means(struct unwinder *unwinder)
{
    struct callchain *chain = unwinder->walk.chain;
    *chain = (struct callchain){0};
    struct cursor cursor = cursor_at_leaf(unwinder);
    struct interruption last = {0};
    if (!walk_from_breakpoint(unwinder, &cursor, &last))
        chain->end = walk(unwinder, &cursor, &last);
    if (chain->end == STACK_END_NO_UNWIND_INFO && chain->n_locations == last.n_locations &&
        !cursor.inferred)
        walk_despite_table(unwinder, &cursor, &last);
    if (chain->end == STACK_END_NO_UNWIND_INFO && chain->n_locations < USER_DEPTH_MAX &&
        chain->locations[chain->n_locations - 1].module->pid != 0)
        walk_past_gap(unwinder, &cursor);
    chain->flags = cursor.flags;
    splice_runtimes(&unwinder->walk);
}

const struct callchain *unwind(struct unwinder *unwinder, const struct address_space *space,
                               const struct capture *capture)
{
    unwinder->walk.space = space;
    unwinder->walk.capture = capture;
    splice_prepare(&unwinder->walk);
    walk_by_all_means(unwinder);
    if (!splice_confirm(&unwinder->walk))
        walk_by_all_means(unwinder);
    return unwinder->walk.chain;
}
