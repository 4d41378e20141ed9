/* CPython. Its frames are on the heap, so the kernel side copies them at the sample. Each call of
 * the evaluator runs a few of them, and they go just inside that native frame. */
#include "daemon/code/bytes.h"
#include "daemon/code/elf/sections.h"
#include "daemon/code/runtime/python/code.h"
#include "daemon/code/unwind/step.h"
#include "daemon/code/unwind/walk.h"
#include "proto/base/text.h"

#define EVALUATOR "_PyEval_EvalFrameDefault"
#define GIL_WAIT "[waiting for the GIL]"

struct address_range {
    uint64_t start;
    uint64_t size;
};

struct python {
    struct runtime_facts facts;
    const struct python_version *version;
    struct address_range evaluator[2]; /* and the part of it that rarely runs, if it is known */
};

static bool exports(Elf *elf, const char *name)
{
    return section_find_export(elf, name, &(GElf_Sym){0});
}

/* Before 3.11 only the functions that a version added tell it. 0 for any before 3.9. */
static int find_minor(Elf *elf)
{
    GElf_Sym number;
    if (section_find_export(elf, "Py_Version", &number))
        return (int)bytes_number(bytes_at(elf, number.st_value), 2, 1);
    return exports(elf, "PyIter_Send") ? 10 : exports(elf, "PyFrame_GetBack") ? 9 : 0;
}

static struct address_range find_cold_part(Elf *elf)
{
    struct section table = {0};
    GElf_Sym symbol;
    const char *name = NULL;
    if (section_next_of_type(elf, SHT_SYMTAB, &table))
        for (size_t i = 0; (name = section_symbol(elf, &table, i, &symbol)); i++)
            if (text_after(name, EVALUATOR ".cold"))
                return (struct address_range){symbol.st_value, symbol.st_size};
    return (struct address_range){0};
}

static void *detect(Elf *elf, const char *path, struct notes *notes)
{
    GElf_Sym evaluator;
    if (!section_find_export(elf, EVALUATOR, &evaluator))
        return NULL;
    int minor = find_minor(elf);
    const char *oddity = gelf_getclass(elf) != ELFCLASS64   ? ", 32-bit"
                         : exports(elf, "_Py_DecRefShared") ? ", free-threaded"
                                                            : "";
    struct python *python = XNEW(struct python, .version = python_version_find(minor),
                                 .evaluator = {{evaluator.st_value, evaluator.st_size}});
    struct runtime_facts *facts = &python->facts;
    snprintf(facts->title, sizeof(facts->title), "CPython 3.%d%s%s", minor ?: 8,
             minor ? "" : " or older", oddity);
    facts->is_known = facts->needs_kernel = python->version && oddity[0] == '\0';
    if (facts->is_known)
        facts->kernel.python = python->version->kernel;
    if (facts->is_known && python->version->kernel.entry_min == 0)
        python->evaluator[1] = find_cold_part(elf);
    return python;
}

static void *attach(void *file_state, uint64_t bias, struct remote *remote)
{
    return xcopy(file_state, sizeof(struct python));
}

static bool is_in_python(struct location location)
{
    return module_runs(location.module, LANGUAGE_PYTHON);
}

static bool is_evaluator(const struct python *python, struct location location)
{
    ARRAY_FOREACH (range, python->evaluator, ARRAY_LENGTH(python->evaluator))
        if (location.address - range->start < range->size)
            return is_in_python(location);
    return false;
}

/* `-X perf` calls the evaluator through a trampoline, whose frame is one word: a gap, or the frame
 * pointer. Its code is too short to tell a leaf by, which the unwinder follows to its end. */
static enum step step_generated(void *state, struct walk *walk, struct cursor *cursor)
{
    uint64_t sp = cursor->registers[REGISTER_SP];
    struct rule rule = {RULE_SIMPLE, REGISTER_SP, .frame_offset = 2 * sizeof(sp)};
    rule.saved_at[RULE_SAVED_IP] = -(int16_t)sizeof(sp);
    rule.saved_at[RULE_SAVED_FP] = cursor->registers[REGISTER_FP] == sp ? -rule.frame_offset : 0;
    struct cursor caller = *cursor;
    bool is_done =
        cursor->interrupted
            ? step_without_table(&caller, *walk_latest(walk)) == STEP_DONE
            : is_in_python(walk_latest(walk)[-1]) && step_by_rule(&caller, &rule) == STEP_DONE;
    const struct mapping *mapping = space_find(walk->space, caller.registers[REGISTER_IP]);
    if (!is_done || !mapping || !module_runs(mapping->module, LANGUAGE_PYTHON) ||
        caller.registers[REGISTER_SP] - sp > (uint64_t)rule.frame_offset ||
        step_handover(&caller, caller.registers[REGISTER_IP]) != HANDOVER_POSSIBLE)
        return STEP_NO_INFO;
    *cursor = caller;
    walk_latest(walk)->address |= ADDRESS_IS_MACHINERY;
    return STEP_DONE;
}

static void insert_frame(const struct python *python, struct walk *walk, size_t before,
                         const struct raw_runtime_frame *copied)
{
    struct lexicon *lexicon = &walk->lexicons[LANGUAGE_PYTHON];
    struct lexicon_key key = {copied->code, copied->position};
    const struct language_frame *frame = lexicon_recall(lexicon, key);
    if (!frame)
        frame = lexicon_remember(lexicon, key,
                                 python_code_describe(python->version,
                                                      excerpts_find(&walk->excerpts, copied->code),
                                                      copied->position, lexicon));
    /* From 3.13 a made-up function checks what __init__ returns. */
    if (!frame || !text_equal(frame->file, "__init__"))
        walk_insert(walk, before, lexicon_locate(lexicon, frame));
}

/* Where the frames from INDEX on go, up to the one that has a mark on the native stack. */
static size_t find_marked(const struct walk *walk, size_t index, size_t first)
{
    struct raw_runtime_frame copied = {0};
    while (copied.anchor == 0)
        if (!walk_next_copied(walk, LANGUAGE_PYTHON, &index, &copied))
            return first;
    return walk_find_owner(walk, first, copied.anchor);
}

static size_t find_evaluator(const struct python *python, const struct walk *walk, size_t first)
{
    while (first < walk->chain->n_locations && !is_evaluator(python, walk->chain->locations[first]))
        first++;
    return first;
}

/* Before 3.11 each frame has an evaluator of its own, and no mark. They pair off from the root,
 * since the innermost of either may be just coming or going. Returns how many more evaluators
 * there are than frames. */
static ptrdiff_t count_spare_evaluators(const struct python *python, const struct walk *walk)
{
    ptrdiff_t count = 0;
    struct raw_runtime_frame copied = {0};
    ARRAY_FOREACH (location, walk->chain->locations, walk->chain->n_locations)
        count += is_evaluator(python, *location);
    for (size_t index = 0; walk_next_copied(walk, LANGUAGE_PYTHON, &index, &copied);)
        count--;
    return walk->chain->end == STACK_END_ROOT && copied.is_outermost ? count : 0;
}

static size_t find_first_in_python(const struct walk *walk)
{
    size_t index = 0;
    while (index < walk->chain->n_locations && !is_in_python(walk->chain->locations[index]))
        index++;
    return index;
}

/* The thread was caught between two links of the chain, or a frame's memory is not resident. */
static void mark_end(struct walk *walk, size_t n_frames, size_t owner)
{
    struct callchain *chain = walk->chain;
    if (n_frames < RUNTIME_FRAMES_MAX) {
        walk_insert(walk, owner, (struct location){&walk->modules->gap});
        chain->flags |= STACK_INFERRED;
        return;
    }
    chain->n_locations = owner;
    chain->end = STACK_END_DEPTH;
}

static void splice(void *state, struct walk *walk)
{
    const struct python *python = state;
    struct lexicon *lexicon = &walk->lexicons[LANGUAGE_PYTHON];
    bool has_marks = python->version->kernel.entry_min > 0;
    size_t owner = find_first_in_python(walk);
    if (walk->capture->raw->flags & CAPTURE_GIL_WAIT)
        walk_insert(walk, owner,
                    lexicon_locate(lexicon, lexicon_add_name(lexicon, GIL_WAIT, ROLE_REMARK)));

    ptrdiff_t n_spare = has_marks ? 0 : count_spare_evaluators(python, walk);
    owner = has_marks ? find_marked(walk, 0, owner) : find_evaluator(python, walk, owner);
    for (; n_spare > 0; n_spare--)
        owner = find_evaluator(python, walk, owner + 1);
    struct raw_runtime_frame copied = {.is_outermost = true};
    size_t n_frames = 0;
    for (size_t index = 0; walk_next_copied(walk, LANGUAGE_PYTHON, &index, &copied); n_frames++) {
        if (copied.code != 0)
            insert_frame(python, walk, owner, &copied);
        if (has_marks && copied.anchor != 0)
            owner = find_marked(walk, index, owner);
        else if (!has_marks && n_spare++ >= 0 && owner < walk->chain->n_locations)
            owner = find_evaluator(python, walk, owner + 1);
    }
    if (!copied.is_outermost || (has_marks && n_frames > 0 && copied.anchor == 0))
        mark_end(walk, n_frames, owner);
}

const struct runtime python_runtime = {
    .language = LANGUAGE_PYTHON,
    .known_versions = "64-bit CPython 3.9 to 3.14, with the GIL",
    .detect = detect,
    .release = free,
    .attach = attach,
    .detach = free,
    .step_generated = step_generated,
    .splice = splice,
};
