#include "daemon/worker/name/namer.h"

#include "daemon/worker/name/demangle.h"
#include "daemon/worker/name/fetch.h"
#include "daemon/worker/name/file_names.h"
#include "daemon/worker/name/jit_names.h"
#include "daemon/worker/name/kernel.h"
#include "daemon/worker/publish/notes.h"
#include "daemon/worker/worker.h"
#include "proto/util/text.h"

struct module_names {
    LIST_ENTRY(module_names) link;
    struct module *module;
    struct file_names *file; /* one of these two is set */
    struct jit_names *jit;
    uint64_t used_at;
    bool has_news;
};

static LIST_HEAD(, module_names) all_names;

static bool is_readable(const struct module *module)
{
    if (module->kind == MODULE_MISSING)
        notes_add("%s was gone before it could be opened, so its frames have no names",
                  module->path);
    if (module->rewritten)
        notes_add("%s was overwritten while in use, so some of its frames have no names",
                  module->path);
    return module->pid != 0 || (module->name_image.bytes && !module->rewritten);
}

static const struct module_names *names_of(struct module *module)
{
    static const struct module_names none;
    if (!is_readable(module))
        return &none;
    if (!module->names) {
        struct module_names *names = module->names = xcalloc(1, sizeof(*names));
        names->module = module;
        module_hold(module);
        LIST_INSERT_HEAD(&all_names, names, link);
        if (module->pid != 0)
            names->jit = jit_names_new(module);
        else
            names->file = file_names_new(module);
    }
    module->names->used_at = clock_now();
    return module->names;
}

static struct function_name find_function(struct location location)
{
    struct function_name found = {.start = location.address};
    if (location.module->kind == MODULE_KERNEL) {
        const struct symbol *symbol = kernel_symbols_find(location.address);
        return symbol ? (struct function_name){symbol->name, symbol->start} : found;
    }
    const struct module_names *names = names_of(location.module);
    if (names->file)
        return file_names_function(names->file, location.address);
    if (names->jit)
        found.name = jit_names_find(names->jit, location.address, &found.start);
    found.is_verbatim = true;
    return found;
}

static void append_function(const struct module *module, const struct function_name *function,
                            struct buffer *out)
{
    if (!function->name || function->name[0] == '\0') {
        buffer_append_string(out, module->name);
        if (module->kind == MODULE_KERNEL)
            return;
        buffer_append_char(out, '+');
        buffer_append_hex(out, function->start);
    } else if (function->is_verbatim) {
        buffer_append(out, function->name, strnlen(function->name, FUNCTION_NAME_MAX));
    } else {
        demangle_append(function->name, out);
        buffer_append_string(out, function->is_stub ? "@plt" : "");
    }
}

bool namer_is_placeholder(const struct module *module, const char *function)
{
    const char *rest = text_after(function, module->name);
    return rest && text_after(rest, "+0x");
}

void namer_append_symbol(struct location location, bool with_offset, struct buffer *out)
{
    struct function_name function = find_function(location);
    if (!function.name && with_offset)
        function.start = location.address;
    append_function(location.module, &function, out);
    if (function.name && with_offset) {
        buffer_append_char(out, '+');
        buffer_append_hex(out, location.address - function.start);
    }
}

static void set_address(struct stream_frame *frame, struct location location)
{
    bool is_kernel = location.module->kind == MODULE_KERNEL;
    uint64_t base = is_kernel && !worker_setup.restricted ? kernel_symbols_base() : 0;
    frame->has_address = !is_kernel || base != 0;
    frame->address = frame->has_address ? location.address - base : 0;
}

static void put_frame(struct location location, const struct function_name *function,
                      const struct source_place *place, bool inlined, frame_consumer *consume,
                      void *user)
{
    AUTO_BUFFER struct buffer name = {0};
    append_function(location.module, function, &name);
    AUTO_FREE char *path = NULL;
    bool is_relative =
        place->file && place->file[0] != '/' && place->folder && place->folder[0] == '/';
    if (place->file)
        path = xasprintf("%.4096s%s%.4096s", is_relative ? place->folder : "",
                         is_relative ? "/" : "", place->file);
    struct stream_frame frame = {
        .function = buffer_string(&name), .file = path, .line = place->line, .inlined = inlined};
    set_address(&frame, location);
    consume(&frame, user);
}

void namer_name(struct location location, frame_consumer *consume, void *user)
{
    unsigned n_faults = image_count_faults();
    struct source_place places[INLINE_DEPTH_MAX + 1] = {0};
    struct file_names *file = names_of(location.module)->file;
    size_t n_inlined = file ? (file_names_places(file, location.address, places) ?: 1) - 1 : 0;
    struct function_name function = find_function(location);
    for (size_t i = 0; i < n_inlined; i++) {
        struct function_name call = {places[i].function, function.start,
                                     .is_verbatim = function.is_verbatim};
        put_frame(location, &call, &places[i], true, consume, user);
    }
    function.name = function.name ?: places[n_inlined].function;
    put_frame(location, &function, &places[n_inlined], false, consume, user);
    if (image_count_faults() != n_faults)
        notes_add("%s or its debug file was cut short while in use, so names are missing",
                  location.module->path);
}

const char *namer_build_id(struct module *module)
{
    const struct file_names *file = names_of(module)->file;
    return file ? file->build_id : NULL;
}

static void sleep_if_idle(const struct module_names *names)
{
    uint64_t idle = clock_now() - names->used_at;
    if (names->file && names->file->source && idle > NAMES_IDLE_TIME)
        source_sleep(names->file->source);
    if (names->jit && !names->has_news && idle > NAMES_CROWDED_IDLE_TIME && jit_names_are_crowded())
        jit_names_sleep(names->jit);
}

static bool take_fetched_files(void)
{
    bool any = false;
    struct module_names *names;
    LIST_FOREACH (names, &all_names, link)
        if (names->file && !names->module->rewritten && file_names_update(names->file))
            any = names->has_news = true;
    return any;
}

bool namer_update(bool last)
{
    bool any = false;
    struct module_names *names;
    LIST_FOREACH (names, &all_names, link) {
        names->has_news = names->jit && jit_names_update(names->jit, last);
        any |= names->has_news;
        sleep_if_idle(names);
    }
    while (fetch_has_news())
        any |= take_fetched_files();
    return any;
}

bool namer_conclude(struct module *module)
{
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
