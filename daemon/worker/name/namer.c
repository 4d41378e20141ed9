#include "daemon/worker/name/namer.h"

#include "daemon/worker/name/debug_file.h"
#include "daemon/worker/name/kernel.h"
#include "daemon/worker/name/source.h"
#include "daemon/worker/publish/notes.h"
#include "daemon/worker/worker.h"

#include <libiberty/demangle.h>

struct module_names {
    char *build_id;
    struct symbols symbols;
    struct source *source;
};

static struct module_names *names_of(struct module *module)
{
    if (module->names)
        return module->names;
    struct module_names *names = module->names = xcalloc(1, sizeof(*names));
    if (module->kind == MODULE_MISSING)
        notes_add("%s was gone before it could be opened, so its frames have no names",
                  module->path);
    Elf *elf = image_open(&module->name_image);
    if (!elf)
        return names;

    names->build_id = elf_build_id(elf);
    names->source = source_open(elf);
    Elf *debug = names->source ? NULL : debug_file_open(module, elf);
    if (debug)
        names->source = source_open(debug);
    symbols_add_elf(&names->symbols, elf);
    symbols_add_elf(&names->symbols, debug);
    symbols_sort(&names->symbols);
    return names;
}

static const struct symbol *find_symbol(struct location location)
{
    if (location.module->kind == MODULE_KERNEL)
        return kernel_symbols_find(location.address);
    return symbols_find(&names_of(location.module)->symbols, location.address);
}

static void append_function(struct location location, const char *name, struct buffer *out)
{
    if (name) {
        AUTO_FREE char *demangled = cplus_demangle(name, DMGL_AUTO);
        buffer_append_string(out, demangled ?: name);
        return;
    }
    buffer_append_string(out, location.module->name);
    if (location.module->kind != MODULE_KERNEL) {
        buffer_append_char(out, '+');
        buffer_append_hex(out, location.address);
    }
}

void namer_append_symbol(struct location location, bool with_offset, struct buffer *out)
{
    const struct symbol *symbol = find_symbol(location);
    append_function(location, symbol ? symbol->name : NULL, out);
    if (symbol && with_offset) {
        buffer_append_char(out, '+');
        buffer_append_hex(out, location.address - symbol->start);
    }
}

static void set_address(struct stream_frame *frame, struct location location)
{
    bool is_kernel = location.module->kind == MODULE_KERNEL;
    uint64_t base = is_kernel ? kernel_symbols_base() : 0;
    frame->has_address = !is_kernel || (base != 0 && !worker_setup.restricted);
    frame->address = frame->has_address ? location.address - base : 0;
}

void namer_name(struct location location, frame_consumer *consume, void *user)
{
    struct source_place places[INLINE_DEPTH_MAX + 1] = {0};
    size_t count = source_find(names_of(location.module)->source, location.address, places) ?: 1;
    const struct symbol *symbol = find_symbol(location);
    if (symbol)
        places[count - 1].function = symbol->name;

    for (size_t i = 0; i < count; i++) {
        const struct source_place *place = &places[i];
        AUTO_BUFFER struct buffer function = {0};
        append_function(location, place->function, &function);
        AUTO_FREE char *path = NULL;
        if (place->file && place->file[0] != '/' && place->folder && place->folder[0] == '/')
            path = xasprintf("%s/%s", place->folder, place->file);
        struct stream_frame frame = {.function = buffer_string(&function),
                                     .file = path ?: place->file,
                                     .line = place->line,
                                     .inlined = i + 1 < count};
        set_address(&frame, location);
        consume(&frame, user);
    }
}

struct stream_module namer_describe(struct module *module)
{
    return (struct stream_module){
        .name = module->name, .path = module->path, .build_id = names_of(module)->build_id};
}
