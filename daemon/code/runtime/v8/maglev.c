/* Maglev, the compiler that Node.js 24 uses before TurboFan, keeps no positions. But at each point
 * where its code may give up, it says how to rebuild the frames of every function under way. */
#include "daemon/code/bytes.h"
#include "daemon/code/runtime/landmark.h"
#include "daemon/code/runtime/v8/inlined.h"

#include <sys/param.h>

#define CODE_FLAGS 52
#define CODE_KIND_MASK 0xf
#define CODE_KIND_MAGLEV 11

/* Indexes in the code's tables. Each point has three items: the last is the offset of its exit. */
#define TABLE_RECIPES 0
#define TABLE_FIRST_EXIT 9
#define TABLE_FIRST_POINT 12
#define POINT_ITEMS 3
#define POINT_RECIPE 1
#define POINT_EXIT 2

/* It follows the instructions. Each entry has a return address, one more than its point's number,
 * another address, a byte, and a set of registers. */
struct call_table {
    uint32_t n_slots;
    uint32_t count;
    uint32_t has_points : 1;
    uint32_t register_bytes : 3;
    uint32_t address_bytes : 3;
    uint32_t point_bytes : 3;
    uint32_t n_tagged_slots;
};
#define CALLS_MAX 65536

/* A recipe is a list of steps, each a byte and its operands. */
enum {
    STEP_LAST_FRAME = 1, /* up to here: an interpreted frame. Its second operand is its function */
    STEP_BEGIN = 14,     /* and the next. Its first operand is how far back an earlier recipe is */
    STEP_REPEAT = 44,    /* so many steps of that one; any higher byte has the count in itself */
};
static const uint8_t operand_counts[STEP_REPEAT + 1] = {
    6, 4, 3, 3, 2, 1, 3, 4, 3, 3, 3, 1, 0, 0, 3, 3, 1, 1, 1, 0, 1, 1, 1,
    1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0, 1, 1, 1, 1, 1, 2, 1};

struct recipe_step {
    uint8_t kind;
    uint64_t operands[2];
};

struct points {
    const struct v8_heap *heap;
    const struct v8_code *code;
    uint64_t exits;
    size_t count;
    struct call_table calls;
};

bool maglev_made(const struct v8_heap *heap, const struct v8_code *code)
{
    return heap->build.code.has_maglev &&
           (v8_field(heap, code->owner, CODE_FLAGS) & CODE_KIND_MASK) == CODE_KIND_MAGLEV;
}

static int64_t point_item(const struct points *points, size_t point, int item)
{
    return v8_number(v8_item(points->heap, points->code->tables,
                             (int64_t)(TABLE_FIRST_POINT + point * POINT_ITEMS + item)));
}

static uint32_t point_of_exit(const struct points *points, int64_t offset)
{
    for (size_t low = 0, high = points->count; low < high;) {
        size_t middle = (low + high) / 2;
        int64_t found = point_item(points, middle, POINT_EXIT);
        if (found == offset)
            return middle + 1;
        if (found < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return 0;
}

static uint32_t point_of_return(const struct points *points, uint64_t offset)
{
    const struct call_table *calls = &points->calls;
    size_t size = 2 * calls->address_bytes + calls->point_bytes + 1 + calls->register_bytes;
    for (size_t low = 0, high = calls->has_points ? MIN(calls->count, CALLS_MAX) : 0; low < high;) {
        size_t middle = (low + high) / 2;
        uint64_t entry = points->code->end + sizeof(*calls) + middle * size;
        uint64_t found = remote_number(points->heap->remote, entry, calls->address_bytes);
        if (found == offset)
            return remote_number(points->heap->remote, entry + calls->address_bytes,
                                 calls->point_bytes);
        if (found < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return 0;
}

/* One more than the number of the point that a branch or a return to ADDRESS belongs to, or 0. */
static uint32_t point_at(const void *user, uint64_t address)
{
    const struct points *points = user;
    uint64_t offset = address - points->code->start;
    return address >= points->exits ? point_of_exit(points, (int64_t)offset)
                                    : point_of_return(points, offset);
}

/* The end of the text reads as the beginning of another recipe. */
static struct recipe_step take_step(struct bytes *text)
{
    struct recipe_step step = {text->size > 0 ? text->data[0] : STEP_BEGIN};
    *text = bytes_from(*text, 1);
    if (step.kind > STEP_REPEAT)
        return (struct recipe_step){STEP_REPEAT, {step.kind - STEP_REPEAT - 1}};
    for (size_t i = 0; i < operand_counts[step.kind]; i++) {
        uint64_t operand = bytes_take_varying(text);
        if (i < ARRAY_LENGTH(step.operands))
            step.operands[i] = operand;
    }
    return step;
}

static bool is_beginning(struct recipe_step step)
{
    return step.kind == STEP_BEGIN || step.kind == STEP_BEGIN + 1;
}

/* Frames come outermost first, so each goes in front. An operand has its sign in the lowest bit. */
static bool add_frame(struct recipe_step step, struct v8_inlined *frames)
{
    if (step.kind > STEP_LAST_FRAME)
        return !is_beginning(step);
    if (frames->count == V8_INLINED_MAX)
        return false;
    memmove(frames->literals + 1, frames->literals, frames->count++ * sizeof(*frames->literals));
    frames->literals[0] = (int32_t)(step.operands[1] / 2 & INT32_MAX);
    return true;
}

static bool read_recipe(struct bytes recipes, size_t start, struct v8_inlined *inlined)
{
    struct bytes text = bytes_from(recipes, start);
    struct recipe_step step = take_step(&text);
    struct bytes model = bytes_from(recipes, start - step.operands[0]);
    if (!is_beginning(step) || !is_beginning(take_step(&model)))
        return false;
    while (!is_beginning(step = take_step(&text))) {
        for (size_t i = 0; step.kind == STEP_REPEAT && i < step.operands[0]; i++)
            if (!add_frame(take_step(&model), inlined))
                return false;
        if (step.kind == STEP_REPEAT)
            continue;
        take_step(&model);
        if (!add_frame(step, inlined))
            return false;
    }
    /* The outermost is the optimised function itself. */
    inlined->count -= inlined->count > 0;
    return true;
}

bool maglev_find_inlined(const struct v8_heap *heap, const struct v8_code *code, uint64_t address,
                         struct v8_inlined *inlined)
{
    uint64_t n_failures = heap->remote->n_failures;
    size_t n_items = (uint32_t)v8_number(v8_field(heap, code->tables, V8_ARRAY_LENGTH));
    struct points points = {heap, code,
                            code->start +
                                (uint32_t)v8_number(v8_item(heap, code->tables, TABLE_FIRST_EXIT)),
                            (MAX(n_items, TABLE_FIRST_POINT) - TABLE_FIRST_POINT) / POINT_ITEMS};
    remote_read(heap->remote, code->end, &points.calls, sizeof(points.calls));
    uint32_t point = point_at(&points, address)
                         ?: landmark_find(&(struct landmarks){heap->remote, code->start, code->end,
                                                              point_at, &points, .are_exits = true},
                                          address);
    AUTO_BUFFER struct buffer recipes = {0};
    return heap->remote->n_failures == n_failures &&
           (point == 0 ||
            (v8_bytes_append(heap, v8_item(heap, code->tables, TABLE_RECIPES), &recipes) &&
             read_recipe(bytes_of(&recipes), point_item(&points, point - 1, POINT_RECIPE),
                         inlined)));
}
