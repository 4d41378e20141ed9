#include "daemon/code/name/namer.h"

#include "daemon/code/module/lexicon.h"
#include "daemon/code/name/fetch.h"
#include "daemon/code/name/file_names.h"
#include "daemon/code/name/jit_names.h"
#include "daemon/code/name/path.h"
#include "daemon/code/name/shorten.h"
#include "daemon/code/name/title.h"
#include "daemon/code/notes.h"
#include "daemon/host/budget.h"
#include "proto/base/text.h"

#include <malloc.h>

struct module_names {
    LIST_ENTRY(module_names) link;
    struct module *module;
    struct file_names *file; /* one of these two is set */
    struct jit_names *jit;
    uint64_t used_at;
    bool has_news;
};

struct namer *namer_new(const struct runtime *const *runtimes, int lookups, bool hides_kernel)
{
    struct namer *namer = xcalloc(1, sizeof(*namer));
    naming_init(&namer->naming, runtimes, lookups);
    namer->kernel.naming = &namer->naming;
    namer->hides_kernel = hides_kernel;
    namer->offered_fetcher = -1;
    return namer;
}

void namer_attach_fetcher(struct namer *namer, int socket)
{
    close_fd(&namer->offered_fetcher);
    namer->offered_fetcher = socket;
}

static struct namer *step_aside(struct namer *namer)
{
    if (namer->offered_fetcher >= 0)
        fetch_attach(&namer->naming.fetcher, take_fd(&namer->offered_fetcher));
    if (namer->callers_lock)
        pthread_mutex_unlock(namer->callers_lock);
    return namer;
}

static void step_back(struct namer **namer)
{
    if ((*namer)->callers_lock)
        pthread_mutex_lock((*namer)->callers_lock);
}

/* The rest of the scope runs without the caller's lock. */
#define MAY_BE_SLOW(namer) \
    CLEANUP(step_back) __attribute__((unused)) struct namer *aside = step_aside(namer)

static bool is_readable(struct namer *namer, const struct module *module)
{
    if (module->kind == MODULE_MISSING)
        notes_add(&namer->naming.notes,
                  "%s was gone before it could be opened, so its frames have no names",
                  module->path);
    if (module->rewritten)
        notes_add(&namer->naming.notes,
                  "%s was overwritten while in use, so some of its frames have no names",
                  module->path);
    return module->pid != 0 || (module->name_image.bytes && !module->rewritten);
}

/* Debug information is the largest thing that a session can do without. Once it has been let go it
 * stays so for a while, or each location would read it again. */
static bool may_read_source(struct namer *namer)
{
    if (clock_now() < namer->paused_until)
        return false;
    if (budget_has_room(0))
        return true;
    namer->paused_until = clock_now() + NAMES_IDLE_TIME;
    notes_add(&namer->naming.notes,
              "the session is short of memory, so source lines and inlined calls are "
              "missing; " BUDGET_ADVICE);
    struct module_names *names;
    LIST_FOREACH (names, &namer->all_names, link)
        if (names->file && names->file->source)
            source_sleep(names->file->source);
    malloc_trim(0);
    return false;
}

static bool has_room_for(struct namer *namer, const struct module *module)
{
    if (module->names || budget_has_room(0))
        return true;
    notes_add(&namer->naming.notes,
              "the session is short of memory, so frames in %s have no names; " BUDGET_ADVICE,
              module->name);
    return false;
}

static const struct module_names *names_of(struct namer *namer, struct module *module)
{
    static const struct module_names none;
    if (!is_readable(namer, module) || !has_room_for(namer, module))
        return &none;
    if (!module->names) {
        struct module_names *names = module->names = xcalloc(1, sizeof(*names));
        names->module = module;
        module_hold(module);
        LIST_INSERT_HEAD(&namer->all_names, names, link);
        if (module->pid != 0)
            names->jit = jit_names_new(&namer->naming, module);
        else
            names->file = file_names_new(&namer->naming, module);
    }
    module->names->used_at = clock_now();
    return module->names;
}

static struct function_name find_function(struct namer *namer, struct location location)
{
    struct function_name found = {.start = location.address};
    if (location.module->kind == MODULE_KERNEL) {
        const struct symbol *symbol = kernel_symbols_find(&namer->kernel, location.address);
        return symbol ? (struct function_name){symbol->name, symbol->start} : found;
    }
    const struct module_names *names = names_of(namer, location.module);
    if (names->file)
        return file_names_function(names->file, location.address);
    if (names->jit)
        found.name = jit_names_find(names->jit, location.address, &found.start);
    found.is_verbatim = true;
    return found;
}

/* A suffix may have taken the name, which OUT has from START on, over the limit again. */
static void finish_name(struct namer *namer, const struct module *module, struct buffer *out,
                        size_t start)
{
    shorten_in_place(out, start, NAME_BYTES_MAX);
    if (shorten_has_cut(buffer_string(out) + start))
        notes_add(
            &namer->naming.notes,
            "names in %s that are longer than %zu KiB were cut, and end in \"...#\" and a hash",
            module->name, NAME_BYTES_MAX / KIB);
}

bool namer_is_placeholder(const struct module *module, const char *function)
{
    const char *rest = text_after(function, module->name);
    return rest && text_after(rest, "+0x");
}

void namer_append_symbol(struct namer *namer, struct location location, bool with_offset,
                         struct buffer *out)
{
    MAY_BE_SLOW(namer);
    size_t start = out->length;
    struct function_name function = find_function(namer, location);
    if (!function.name && with_offset)
        function.start = location.address;
    CLEANUP(title_done) struct title title = {0};
    title_init(&title, location.module, names_of(namer, location.module)->file, &function,
               &(struct declared){0});
    buffer_append(out, title.name.data, title.name.length);
    if (function.name && with_offset) {
        buffer_append_char(out, '+');
        buffer_append_hex(out, location.address - function.start);
    }
    finish_name(namer, location.module, out, start);
}

size_t namer_count_own_frames(struct namer *namer, const struct callchain *stack)
{
    MAY_BE_SLOW(namer);
    return kernel_count_own_frames(&namer->kernel, stack);
}

static void set_address(struct namer *namer, struct stream_frame *frame, struct location location)
{
    bool is_kernel = location.module->kind == MODULE_KERNEL;
    uint64_t base = is_kernel && !namer->hides_kernel ? kernel_symbols_base(&namer->kernel) : 0;
    frame->has_address = is_kernel ? base != 0 : location.module->kind != MODULE_GAP;
    frame->address = frame->has_address ? location.address - base : 0;
}

static const char *text_or_null(struct buffer *text)
{
    return text->length > 0 ? buffer_string(text) : NULL;
}

static void put_frame(struct namer *namer, struct location location,
                      const struct function_name *function, const struct source_place *place,
                      struct stream_frame traits, frame_consumer *consume, void *user)
{
    CLEANUP(title_done) struct title title = {0};
    struct file_names *file = names_of(namer, location.module)->file;
    title_init(&title, location.module, file, function, &place->function);
    finish_name(namer, location.module, &title.name, 0);
    AUTO_BUFFER struct buffer path = {0};
    if (place->file)
        path_append(place->folder, place->file, &path);
    finish_name(namer, location.module, &path, 0);
    struct stream_frame frame = {.function = buffer_string(&title.name),
                                 .suffix = text_or_null(&title.suffix),
                                 .defined_in = text_or_null(&title.defined_in),
                                 .file = text_or_null(&path),
                                 .line = place->line,
                                 .inlined = traits.inlined,
                                 .is_machinery = traits.is_machinery};
    set_address(namer, &frame, location);
    step_back(&namer);
    consume(&frame, user);
    step_aside(namer);
}

static void put_language_frames(struct location location, frame_consumer *consume, void *user)
{
    for (const struct language_frame *each = language_frame_at(location); each;
         each = each->inlined_into) {
        AUTO_FREE char *defined_in = each->file && each->first_line > 0
                                         ? xasprintf("%s:%u", each->file, each->first_line)
                                         : NULL;
        consume(
            &(struct stream_frame){
                .function = each->function,
                .suffix = each->suffix,
                .defined_in = defined_in,
                .file = each->file,
                .line = each->line,
                .inlined = each->inlined_into != NULL,
                .language = each->role == ROLE_LANGUAGE ? location.module->language : LANGUAGE_NONE,
                .is_machinery = each->role == ROLE_MACHINERY,
            },
            user);
    }
}

void namer_name(struct namer *namer, struct location location, frame_consumer *consume, void *user)
{
    if (location.module->kind == MODULE_LANGUAGE) {
        put_language_frames(location, consume, user);
        return;
    }
    MAY_BE_SLOW(namer);
    bool is_machinery = location.module->pid != 0 && (location.address & ADDRESS_IS_MACHINERY);
    location.address &= is_machinery ? ~ADDRESS_IS_MACHINERY : UINT64_MAX;
    unsigned n_faults = image_count_faults();
    struct source_place places[INLINE_DEPTH_MAX + 1] = {0};
    bool reads_source = may_read_source(namer);
    const struct module_names *names = names_of(namer, location.module);
    struct file_names *file = names->file;
    size_t n_places = 0;
    if (file && (reads_source || file_names_has_own_table(file)))
        n_places = file_names_places(file, location.address, places);
    size_t n_inlined = n_places - (n_places > 0);
    struct function_name function = find_function(namer, location);
    if (names->jit) {
        jit_dump_find_line(&names->jit->dump, location.address, places);
        names->jit->wants_hints |= !is_machinery;
    }
    struct stream_frame traits = {
        .inlined = true, .is_machinery = is_machinery || (file && runtime_facts(file->runtime))};
    struct function_name call = {.start = function.start, .is_verbatim = function.is_verbatim};
    for (size_t i = 0; i < n_inlined; i++)
        put_frame(namer, location, &call, &places[i], traits, consume, user);
    traits.inlined = false;
    put_frame(namer, location, &function, &places[n_inlined], traits, consume, user);
    if (image_count_faults() != n_faults)
        notes_add(&namer->naming.notes,
                  "%s or its debug file was cut short while in use, so names are missing",
                  location.module->path);
}

const char *namer_build_id(struct namer *namer, struct module *module)
{
    const struct file_names *file = names_of(namer, module)->file;
    return file ? file->build_id : NULL;
}

static void sleep_if_idle(struct namer *namer, const struct module_names *names)
{
    uint64_t idle = clock_now() - names->used_at;
    if (names->file && names->file->source && idle > NAMES_IDLE_TIME)
        source_sleep(names->file->source);
    if (names->jit && !names->has_news && idle > NAMES_CROWDED_IDLE_TIME &&
        jit_names_are_crowded(&namer->naming))
        jit_names_sleep(names->jit);
}

static bool take_fetched_files(struct namer *namer)
{
    bool any = false;
    struct module_names *names;
    LIST_FOREACH (names, &namer->all_names, link)
        if (names->file && !names->module->rewritten && file_names_update(names->file))
            any = names->has_news = true;
    return any;
}

bool namer_update(struct namer *namer, bool last)
{
    MAY_BE_SLOW(namer);
    bool any = false;
    struct module_names *names;
    LIST_FOREACH (names, &namer->all_names, link) {
        names->has_news = names->jit && jit_names_update(names->jit, last);
        any |= names->has_news;
        sleep_if_idle(namer, names);
    }
    while (fetch_has_news(&namer->naming.fetcher))
        any |= take_fetched_files(namer);
    return any;
}

bool namer_conclude(struct namer *namer, struct module *module)
{
    MAY_BE_SLOW(namer);
    struct module_names *names = module->names;
    if (names)
        names->has_news = names->jit && jit_names_update(names->jit, true);
    return namer_has_news(module);
}

bool namer_has_news(const struct module *module)
{
    return module->names && module->names->has_news;
}

void namer_forget(struct module *module)
{
    struct module_names *names = TAKE(module->names);
    if (!names)
        return;
    LIST_REMOVE(names, link);
    file_names_free(names->file);
    jit_names_free(names->jit);
    free(names);
    module_release(module);
}
