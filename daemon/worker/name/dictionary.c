#include "daemon/worker/name/dictionary.h"

#include "daemon/code/name/shorten.h"
#include "daemon/host/budget.h"
#include "proto/base/text.h"
#include "proto/query/stream/resolve.h"

struct known_thread {
    struct stream_thread thread;
    uint32_t id;
};

struct frame_range {
    uint32_t first;
    uint32_t count;
};

struct dictionary *dictionary_new(struct namer *namer)
{
    struct dictionary *dictionary = XNEW(struct dictionary, namer);
    *ARRAY_PUSH(dictionary->nodes, dictionary->n_nodes, dictionary->nodes_capacity) =
        (struct stack_node){0};
    *ARRAY_PUSH(dictionary->frames.items, dictionary->frames.count, dictionary->frames.capacity) =
        NULL;
    *ARRAY_PUSH(dictionary->stacks, dictionary->n_stacks, dictionary->stacks_capacity) =
        (struct known_stack){0};
    dictionary->n_threads = 1;
    return dictionary_ref(dictionary);
}

struct dictionary *dictionary_ref(struct dictionary *dictionary)
{
    dictionary->n_references++;
    return dictionary;
}

void dictionary_unref(struct dictionary *dictionary)
{
    if (!dictionary || --dictionary->n_references > 0)
        return;
    ARRAY_FOREACH (frame, dictionary->frames.items, dictionary->frames.count)
        free(*frame);
    ARRAY_FOREACH (known, dictionary->stacks, dictionary->n_stacks)
        free(known->stack);
    free(dictionary->frames.items);
    free(dictionary->nodes);
    free(dictionary->stacks);
    free(dictionary->threads);
    TABLE_FOREACH (struct known_module, known, &dictionary->modules)
        module_release(known->held);
    table_done(&dictionary->modules);
    table_done(&dictionary->frame_ranges);
    table_done(&dictionary->stack_ids);
    table_done(&dictionary->thread_ids);
    table_done(&dictionary->visible_pids);
    table_done(&dictionary->strings);
    buffer_done(&dictionary->json);
    free(dictionary);
}

bool dictionary_is_full(const struct dictionary *dictionary)
{
    return dictionary->n_nodes > DICTIONARY_NODES_MAX ||
           dictionary->frames.count > DICTIONARY_FRAMES_MAX ||
           dictionary->n_stacks > DICTIONARY_FRAMES_MAX ||
           dictionary->n_threads > DICTIONARY_THREADS_MAX ||
           dictionary->string_bytes > DICTIONARY_STRING_BYTES_MAX ||
           dictionary->frame_bytes > budget_share(DICTIONARY_FRAME_BYTES_MAX);
}

const char *dictionary_add_string(struct dictionary *dictionary, const char *text)
{
    if (!text)
        return NULL;
    bool created = false;
    size_t length = strlen(text);
    const void *entry = table_insert(&dictionary->strings, text, length, 0, &created);
    dictionary->string_bytes += created ? length : 0;
    return table_key(entry);
}

/* A dictionary is replaced only between records, so what one stack or one refresh adds to it needs
 * a bound of its own. */
static const char *add_name(struct dictionary *dictionary, const char *name)
{
    bool has_room =
        dictionary->frame_bytes - dictionary->frame_bytes_before <= STACK_NEW_FRAME_BYTES_MAX &&
        dictionary->string_bytes <= 2 * DICTIONARY_STRING_BYTES_MAX;
    if (!name || has_room || strlen(name) <= SHORT_NAME_BYTES)
        return dictionary_add_string(dictionary, name);
    notes_add(&dictionary->namer->naming.notes,
              "too many long names came at once, so some were cut to %d bytes, and end in \"...#\" "
              "and a hash",
              SHORT_NAME_BYTES);
    AUTO_BUFFER struct buffer text = {0};
    shorten_append(&text, name, strlen(name), SHORT_NAME_BYTES);
    return dictionary_add_string(dictionary, buffer_string(&text));
}

static void keep_names(struct dictionary *dictionary, struct stream_frame *frame)
{
    frame->function = add_name(dictionary, frame->function);
    frame->suffix = add_name(dictionary, frame->suffix);
    frame->defined_in = add_name(dictionary, frame->defined_in);
    frame->file = add_name(dictionary, frame->file);
}

static void measure_frame(struct dictionary *dictionary, struct known_frame *known)
{
    buffer_clear(&dictionary->json);
    resolve_put_frame(&dictionary->json, &known->frame);
    dictionary->frame_bytes =
        dictionary->frame_bytes - known->json_length + dictionary->json.length;
    known->json_length = dictionary->json.length;
}

static const struct known_module *add_module(struct dictionary *dictionary, struct module *module)
{
    bool created = false;
    struct known_module *known =
        TABLE_INSERT(&dictionary->modules, module, struct known_module, &created);
    if (!created)
        return known;
    module_hold(module);
    const char *build_id =
        dictionary_add_string(dictionary, namer_build_id(dictionary->namer, module));
    *known = (struct known_module){
        {module->name, module->path, build_id}, table_count(&dictionary->modules), module};
    return known;
}

struct visit {
    struct dictionary *dictionary;
    struct location location;
};

static void add_frame(const struct stream_frame *frame, void *user)
{
    const struct visit *visit = user;
    struct dictionary *dictionary = visit->dictionary;
    struct frame_list *frames = &dictionary->frames;
    struct known_frame *known = XNEW(struct known_frame, *frame, visit->location);
    known->frame.index = frames->count;
    *ARRAY_PUSH(frames->items, frames->count, frames->capacity) = &known->frame;
    keep_names(dictionary, &known->frame);
    known->frame.module = &add_module(dictionary, visit->location.module)->module;
    measure_frame(dictionary, known);
}

static struct frame_range add_location(struct dictionary *dictionary, struct location location)
{
    bool created = false;
    struct frame_range *range =
        TABLE_INSERT(&dictionary->frame_ranges, location, struct frame_range, &created);
    if (created) {
        range->first = dictionary->frames.count;
        namer_name(dictionary->namer, location, add_frame, &(struct visit){dictionary, location});
        range->count = dictionary->frames.count - range->first;
    }
    return *range;
}

struct renaming {
    struct dictionary *dictionary;
    struct stream_frame outermost;
    uint32_t count;
};

static void keep_outermost(const struct stream_frame *frame, void *user)
{
    struct renaming *renaming = user;
    renaming->count++;
    renaming->outermost = *frame;
    keep_names(renaming->dictionary, &renaming->outermost);
}

/* Returns whether later stacks need new frames for the location. */
static bool refresh_range(struct dictionary *dictionary, struct frame_range range,
                          rename_consumer *on_rename, void *user)
{
    uint32_t id = range.first + range.count - 1;
    struct stream_frame *frame = &dictionary_frame(dictionary, id)->frame;
    struct location location = dictionary_frame(dictionary, id)->location;
    struct renaming renaming = {dictionary};
    dictionary->frame_bytes_before = dictionary->frame_bytes;
    namer_name(dictionary->namer, location, keep_outermost, &renaming);
    const struct stream_frame *fresh = &renaming.outermost;
    if (namer_is_placeholder(location.module, fresh->function) ||
        (text_equal(fresh->function, frame->function) && fresh->line == frame->line))
        return false;
    if (location.module->pid != 0 && !namer_is_placeholder(location.module, frame->function))
        return true;
    frame->function = fresh->function;
    frame->suffix = fresh->suffix;
    frame->defined_in = fresh->defined_in;
    frame->file = fresh->file;
    frame->line = fresh->line;
    measure_frame(dictionary, dictionary_frame(dictionary, id));
    on_rename(user, id);
    return renaming.count != range.count;
}

void dictionary_refresh(struct dictionary *dictionary, rename_consumer *on_rename, void *user)
{
    bool any_superseded = false;
    TABLE_FOREACH (struct frame_range, range, &dictionary->frame_ranges) {
        struct known_frame *first = dictionary_frame(dictionary, range->first);
        if (!namer_has_news(first->location.module) ||
            !refresh_range(dictionary, *range, on_rename, user))
            continue;
        any_superseded = first->is_superseded = true;
        table_remove(&dictionary->frame_ranges, range);
    }
    /* A node without a module matches no location again. */
    for (size_t i = 1; any_superseded && i < dictionary->n_nodes; i++)
        if (dictionary_frame(dictionary, dictionary->nodes[i].first_frame)->is_superseded)
            dictionary->nodes[i].location.module = NULL;
}

/* The child that was found moves to the front, so a hot path costs one comparison per frame. */
static uint32_t find_child(struct stack_node *nodes, uint32_t parent, struct location location)
{
    uint32_t *first = &nodes[parent].first_child;
    for (uint32_t *link = first; *link != 0; link = &nodes[*link].next_sibling) {
        uint32_t child = *link;
        if (nodes[child].location.address != location.address ||
            nodes[child].location.module != location.module)
            continue;
        if (link != first) {
            *link = nodes[child].next_sibling;
            nodes[child].next_sibling = *first;
            *first = child;
        }
        return child;
    }
    return 0;
}

static uint32_t add_child(struct dictionary *dictionary, uint32_t parent, struct location location)
{
    struct frame_range range = add_location(dictionary, location);
    struct stack_node node = {
        .location = location,
        .parent = parent,
        .next_sibling = dictionary->nodes[parent].first_child,
        .first_frame = range.first,
        .depth = dictionary->nodes[parent].depth + range.count,
        .first_stack = dictionary->n_stacks,
    };
    *ARRAY_PUSH(dictionary->nodes, dictionary->n_nodes, dictionary->nodes_capacity) = node;
    return dictionary->nodes[parent].first_child = dictionary->n_nodes - 1;
}

static uint32_t async_depth(const struct dictionary *dictionary, uint32_t node,
                            const struct callchain *chain)
{
    for (size_t i = chain->n_async; i < chain->n_locations; i++)
        node = dictionary->nodes[node].parent;
    return dictionary->nodes[node].depth;
}

/* The frames from NODE out to BASE are its own, and the rest are those of an earlier stack. */
static struct known_stack stack_new(const struct dictionary *dictionary, uint32_t node,
                                    uint32_t base)
{
    const struct stack_node *nodes = dictionary->nodes;
    size_t n_own = nodes[node].depth - nodes[base].depth;
    struct stream_stack *stack = xcalloc(1, sizeof(*stack) + n_own * sizeof(*stack->own));
    for (uint32_t *own = stack->own; node != base; node = nodes[node].parent)
        for (uint32_t i = 0; i < nodes[node].depth - nodes[nodes[node].parent].depth; i++)
            *own++ = nodes[node].first_frame + i;
    uint32_t earlier = nodes[base].first_stack;
    stack_attach(stack, &dictionary->frames, n_own, dictionary->stacks[earlier].stack,
                 nodes[base].depth);
    return (struct known_stack){stack, earlier};
}

uint32_t dictionary_add_stack(struct dictionary *dictionary, const struct callchain *chain)
{
    size_t left = chain->n_locations;
    uint32_t base = 0;
    for (uint32_t child; left > 0; left--, base = child) {
        child = find_child(dictionary->nodes, base, chain->locations[left - 1]);
        if (child == 0)
            break;
    }
    uint32_t node = base;
    dictionary->frame_bytes_before = dictionary->frame_bytes;
    for (; left > 0; left--)
        node = add_child(dictionary, node, chain->locations[left - 1]);

    uint32_t key[] = {node, chain->flags, chain->end, chain->n_async};
    uint32_t *id = TABLE_INSERT(&dictionary->stack_ids, key, uint32_t, NULL);
    if (*id != 0)
        return *id;
    struct known_stack known = stack_new(dictionary, node, base);
    known.stack->flags = chain->flags;
    known.stack->end = chain->end;
    if (chain->n_async > 0) {
        known.stack->n_async = async_depth(dictionary, node, chain);
        known.stack->async_index = known.stack->n_frames - known.stack->n_async;
    }
    *id = dictionary->n_stacks;
    *ARRAY_PUSH(dictionary->stacks, dictionary->n_stacks, dictionary->stacks_capacity) = known;
    return *id;
}

uint32_t dictionary_add_thread(struct dictionary *dictionary, const struct raw_thread *thread)
{
    struct known_thread *known =
        TABLE_INSERT(&dictionary->thread_ids, *thread, struct known_thread, NULL);
    if (known->id == 0) {
        const struct raw_thread *key = table_key(known);
        *known = (struct known_thread){{key->visible_pid, key->visible_tid, key->comm,
                                        key->process[0] ? key->process : key->comm},
                                       dictionary->n_threads};
        *ARRAY_PUSH(dictionary->threads, dictionary->n_threads, dictionary->threads_capacity) =
            &known->thread;
        *TABLE_INSERT(&dictionary->visible_pids, key->pid, uint32_t, NULL) = key->visible_pid;
    }
    return known->id;
}
