/* V8, as Node.js has it. Its frames keep a frame pointer, so the unwinder finds them all, and this
 * tells which function each runs. A function's frame takes the place of its generated code's, or
 * stands just outside that of the interpreter. */
#include "daemon/code/runtime/generated.h"
#include "daemon/code/runtime/v8/code.h"
#include "daemon/code/runtime/v8/function.h"
#include "daemon/code/unwind/walk.h"

#include <sys/random.h>

/* From the frame pointer, in a frame that is not optimised. */
#define FRAME_BYTECODE (-32)
#define FRAME_BYTECODE_OFFSET (-40)
#define VERDICTS 509
/* In place of a function's description that has gone. Nothing can be read there. */
#define SHARED_GONE V8_OBJECT_TAG

/* What a native frame was found to be, in one walk. */
struct verdict {
    uint64_t walk;
    uint64_t address;
    uint64_t shared;
    bool applies;
    const struct language_frame *frame;
};

struct v8 {
    struct runtime_facts facts;
    struct v8_heap heap;
    struct v8_codes codes;
    struct scripts scripts;
    uint64_t n_walks;
    struct verdict verdicts[VERDICTS];
};

/* The frames that the kernel side followed, in step with the walk. */
struct copies {
    size_t index;
    struct raw_runtime_frame next;
};

/* What a native frame holds, if it is built as JavaScript's are; else zeros. */
struct js_frame {
    uint64_t closure;
    uint64_t bytecode; /* if it has one */
    uint64_t shared;   /* at the time of the sample, if the kernel side got this far */
    uint32_t stamp;    /* that it had then */
    const struct raw_capture *raw;
    bool is_leaf;
    bool has_offset; /* in that bytecode */
    bool is_typed;   /* it is of another kind, and has a number that says which */
};

static void *detect(Elf *elf, const char *path, struct notes *notes)
{
    struct v8_build build;
    bool is_known = false;
    if (!v8_build_read(elf, &build, &is_known))
        return NULL;
    struct v8 *v8 =
        XNEW(struct v8, {.is_known = is_known, .needs_kernel = true, .needs_reader = true},
             {.build = build});
    snprintf(v8->facts.title, sizeof(v8->facts.title), "V8 %d.%d", build.major, build.minor);
    v8->facts.kernel.v8.function_shared = build.constants[V8_CLOSURE_SHARED];
    v8->facts.kernel.v8.shared_script = build.constants[V8_SHARED_SCRIPT];
    return v8;
}

static void *attach(void *file_state, uint64_t bias, struct remote *remote)
{
    struct v8 *v8 = xcopy(file_state, sizeof(*v8));
    v8->heap.remote = remote;
    getrandom(&v8->heap.serial, sizeof(v8->heap.serial), 0);
    return v8;
}

static void detach(void *state)
{
    struct v8 *v8 = state;
    table_done(&v8->codes.by_address);
    scripts_done(&v8->scripts);
    free(v8);
}

/* 0 for a slot that has not been pushed yet. */
static uint64_t slot_of(const struct walk *walk, size_t index, int offset)
{
    uint64_t word = 0;
    if (walk->places[index].fp + offset >= walk->places[index].sp)
        capture_read(walk->capture, walk->places[index].fp + offset, &word, sizeof(word));
    return word;
}

static struct js_frame read_frame(const struct walk *walk, size_t index, struct copies *copies)
{
    uint64_t fp = walk->places[index].fp;
    struct js_frame frame = {slot_of(walk, index, V8_FRAME_FUNCTION)};
    uint64_t context = slot_of(walk, index, V8_FRAME_CONTEXT);
    if (!walk_owns(walk, index, fp))
        return (struct js_frame){0};
    if (!v8_is_object(frame.closure) || !v8_is_object(context))
        return (struct js_frame){.is_typed = context != 0 && !v8_is_object(context)};
    uint64_t bytecode = slot_of(walk, index, FRAME_BYTECODE);
    uint64_t offset = slot_of(walk, index, FRAME_BYTECODE_OFFSET);
    frame.bytecode = v8_is_object(bytecode) ? bytecode : 0;
    frame.has_offset = offset != 0 && v8_is_number(offset);
    while (copies->next.anchor < fp &&
           walk_next_copied(walk, LANGUAGE_JS, &copies->index, &copies->next))
        continue;
    if (copies->next.anchor == fp) {
        frame.shared = copies->next.code;
        frame.stamp = copies->next.position;
    }
    return frame;
}

/* Native code may have kept the kernel side from the frame. By now another closure may be at that
 * address, so it counts only if its function has the frame's CODE, compiled or not. */
static uint64_t find_shared(const struct v8 *v8, const struct js_frame *frame, uint64_t code)
{
    const struct v8_heap *heap = &v8->heap;
    if (frame->stamp != 0 && frame->stamp != js_function_stamp(heap, frame->shared))
        return SHARED_GONE;
    if (frame->shared != 0)
        return frame->shared;
    uint64_t shared = v8_field(heap, frame->closure, heap->build.constants[V8_CLOSURE_SHARED]);
    uint64_t data = v8_field(heap, shared, V8_SHARED_DATA);
    return data != 0 && (data == code || data == frame->bytecode) ? shared : 0;
}

static const struct language_frame *describe_optimised(struct v8 *v8, const struct v8_code *code,
                                                       uint64_t address, bool is_leaf,
                                                       struct lexicon *lexicon)
{
    uint64_t inlined[V8_INLINED_MAX];
    size_t count = v8_code_find_inlined(&v8->codes, &v8->heap, code, address, is_leaf, inlined);
    const struct language_frame *frame =
        js_function_describe(&v8->heap, &v8->scripts, code->shared, NULL, lexicon);
    while (frame && count-- > 0)
        if (!js_function_is_built_in(&v8->heap, inlined[count]))
            frame = js_function_describe(&v8->heap, &v8->scripts, inlined[count], frame, lexicon);
    return frame;
}

/* Returns false for code that is not in the heap and has a frame of its own, as WebAssembly's. That
 * is left to a perf map. There is no telling once the process has gone. */
static bool describe_generated(struct v8 *v8, uint64_t address, const struct js_frame *frame,
                               struct lexicon *lexicon, const struct language_frame **found)
{
    struct v8_code code;
    if (!v8_code_find(&v8->codes, &v8->heap, address, &code) ||
        (code.shared != 0 &&
         generated_was_replaced(v8->heap.remote, frame->raw, address + !frame->is_leaf)))
        code = (struct v8_code){0};
    uint64_t shared = find_shared(v8, frame, code.owner);
    if (code.shared != 0 && (shared == 0 || shared == code.shared))
        *found = describe_optimised(v8, &code, address, frame->is_leaf, lexicon);
    else if (frame->closure != 0 && !js_function_is_built_in(&v8->heap, shared))
        *found = js_function_describe(&v8->heap, &v8->scripts, shared, NULL, lexicon);
    else
        *found = lexicon_add_name(lexicon, "[generated]", ROLE_MACHINERY);
    return code.owner != 0 || !frame->is_typed ||
           !remote_read(v8->heap.remote, address, &(char){0}, 1);
}

/* Returns false for a frame that runs no script. */
static bool describe_interpreted(struct v8 *v8, const struct js_frame *frame,
                                 struct lexicon *lexicon, const struct language_frame **found)
{
    uint64_t shared = find_shared(v8, frame, 0);
    *found = js_function_describe(&v8->heap, &v8->scripts, shared, NULL, lexicon);
    return *found || (frame->has_offset && !js_function_is_built_in(&v8->heap, shared));
}

/* ADDRESS is 0 in the interpreter. Deep stacks repeat a few frames many times. */
static const struct verdict *judge(struct v8 *v8, uint64_t address, const struct js_frame *frame,
                                   struct lexicon *lexicon)
{
    struct verdict *verdict = &v8->verdicts[(address ^ frame->shared) % VERDICTS];
    if (frame->shared != 0 && verdict->walk == v8->n_walks && verdict->address == address &&
        verdict->shared == frame->shared)
        return verdict;
    *verdict = (struct verdict){v8->n_walks, address, frame->shared};
    verdict->applies = address != 0
                           ? describe_generated(v8, address, frame, lexicon, &verdict->frame)
                           : describe_interpreted(v8, frame, lexicon, &verdict->frame);
    return verdict;
}

static void splice(void *state, struct walk *walk)
{
    struct v8 *v8 = state;
    struct lexicon *lexicon = &walk->lexicons[LANGUAGE_JS];
    struct copies copies = {0};
    v8->n_walks++;
    for (size_t i = 0; i < walk->chain->n_locations && v8->heap.remote->was_opened; i++) {
        struct location *location = &walk->chain->locations[i];
        struct js_frame frame = read_frame(walk, i, &copies);
        frame.raw = walk->capture->raw;
        frame.is_leaf = i == 0;
        bool is_generated =
            location->module->pid != 0 && !(location->address & ADDRESS_IS_MACHINERY);
        if (!is_generated && (frame.bytecode == 0 || !module_runs(location->module, LANGUAGE_JS)))
            continue;
        const struct verdict *verdict =
            judge(v8, is_generated ? location->address : 0, &frame, lexicon);
        if (verdict->applies && is_generated)
            *location = lexicon_locate(lexicon, verdict->frame);
        else if (verdict->applies)
            walk_insert(walk, i + 1, lexicon_locate(lexicon, verdict->frame));
    }
}

const struct runtime v8_runtime = {
    .language = LANGUAGE_JS,
    .known_versions = "that of Node.js 18, 20, 22 and 24",
    .detect = detect,
    .release = free,
    .attach = attach,
    .detach = detach,
    .splice = splice,
};
