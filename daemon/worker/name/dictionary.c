#include "daemon/worker/name/dictionary.h"

#include "daemon/code/name/shorten.h"
#include "daemon/host/budget.h"
#include "proto/base/text.h"
#include "proto/query/stream/resolve.h"

#include <sys/param.h>

struct known_thread {
    struct stream_thread thread;
    uint32_t id;
};

struct dictionary *dictionary_new(struct namer *namer)
{
    struct dictionary *dictionary = XNEW(struct dictionary, namer);
    *ARRAY_PUSH(dictionary->frames.items, dictionary->frames.count, dictionary->frames.capacity) =
        NULL;
    known_stacks_init(&dictionary->stacks, &dictionary->frames);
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
    free(dictionary->frames.items);
    known_stacks_done(&dictionary->stacks);
    free(dictionary->locations);
    slots_done(&dictionary->location_index);
    free(dictionary->path);
    free(dictionary->steps);
    free(dictionary->threads);
    TABLE_FOREACH (struct known_module, known, &dictionary->modules)
        module_release(known->held);
    table_done(&dictionary->modules);
    table_done(&dictionary->thread_ids);
    table_done(&dictionary->visible_pids);
    table_done(&dictionary->strings);
    buffer_done(&dictionary->json);
    free(dictionary);
}

bool dictionary_is_full(const struct dictionary *dictionary)
{
    return dictionary->stacks.n_frames > DICTIONARY_STACK_FRAMES_MAX ||
           dictionary->frames.count > DICTIONARY_FRAMES_MAX ||
           dictionary->stacks.count > DICTIONARY_FRAMES_MAX ||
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
    struct known_frame *known = XNEW(struct known_frame, *frame);
    known->frame.index = frames->count;
    known->numeral_length = snprintf(known->numeral, NUMERAL_SIZE, ",%u", known->frame.index);
    *ARRAY_PUSH(frames->items, frames->count, frames->capacity) = &known->frame;
    keep_names(dictionary, &known->frame);
    known->frame.module = &add_module(dictionary, visit->location.module)->module;
    measure_frame(dictionary, known);
}

static struct known_location *find_location(struct dictionary *dictionary, struct location location)
{
    struct slot_search start = slots_search_pair((uintptr_t)location.module, location.address);
    struct slot_search search = start;
    for (uint32_t index; slots_next(&dictionary->location_index, &search, &index);) {
        struct known_location *known = &dictionary->locations[index];
        if (known->location.address == location.address &&
            known->location.module == location.module)
            return known;
    }
    slots_add(&dictionary->location_index, start, dictionary->n_locations);
    struct known_location *added =
        ARRAY_PUSH(dictionary->locations, dictionary->n_locations, dictionary->locations_capacity);
    *added = (struct known_location){location};
    return added;
}

static const struct known_location *add_location(struct dictionary *dictionary,
                                                 struct location location)
{
    struct known_location *known = find_location(dictionary, location);
    if (known->count > 0)
        return known;
    uint32_t first = dictionary->frames.count;
    namer_name(dictionary->namer, location, add_frame, &(struct visit){dictionary, location});
    *known = (struct known_location){location, first, dictionary->frames.count - first};
    return known;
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
static bool refresh_location(struct dictionary *dictionary, const struct known_location *known,
                             rename_consumer *on_rename, void *user)
{
    uint32_t id = known->first + known->count - 1;
    struct stream_frame *frame = &dictionary_frame(dictionary, id)->frame;
    struct location location = known->location;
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
    return renaming.count != known->count;
}

void dictionary_refresh(struct dictionary *dictionary, rename_consumer *on_rename, void *user)
{
    ARRAY_FOREACH (known, dictionary->locations, dictionary->n_locations)
        if (known->count > 0 && namer_has_news(known->location.module) &&
            refresh_location(dictionary, known, on_rename, user))
            known->count = dictionary->n_steps = 0;
}

/* A stack often has many of the callers of the one before, and those need no lookup. */
static size_t count_same_callers(const struct dictionary *dictionary, const struct callchain *chain)
{
    size_t count = 0;
    for (const struct location *next = chain->locations + chain->n_locations - 1;
         count < MIN(dictionary->n_steps, chain->n_locations); count++, next--)
        if (next->address != dictionary->steps[count].location.address ||
            next->module != dictionary->steps[count].location.module)
            break;
    return count;
}

static size_t frames_of_steps(const struct dictionary *dictionary, size_t n_steps)
{
    return n_steps > 0 ? dictionary->steps[n_steps - 1].n_frames : 0;
}

uint32_t dictionary_add_stack(struct dictionary *dictionary, const struct callchain *chain)
{
    size_t n_steps = count_same_callers(dictionary, chain);
    size_t n_frames = frames_of_steps(dictionary, n_steps);
    ARRAY_RESERVE(dictionary->steps, dictionary->steps_capacity, chain->n_locations);
    dictionary->frame_bytes_before = dictionary->frame_bytes;
    for (; n_steps < chain->n_locations; n_steps++) {
        struct location location = chain->locations[chain->n_locations - 1 - n_steps];
        const struct known_location *known = add_location(dictionary, location);
        if (n_frames + known->count > dictionary->path_capacity)
            ARRAY_RESERVE(dictionary->path, dictionary->path_capacity, n_frames + known->count);
        for (uint32_t frame = known->first + known->count; frame > known->first;)
            dictionary->path[n_frames++] = --frame;
        dictionary->steps[n_steps] = (struct path_step){location, n_frames};
    }
    dictionary->n_steps = n_steps;
    struct stack_state state = {chain->flags, chain->end,
                                frames_of_steps(dictionary, chain->n_async)};
    return known_stacks_add(&dictionary->stacks, dictionary->path, n_frames, state);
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
