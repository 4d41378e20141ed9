/* Passes on the names that come after their frames, from a perf map or a fetched debug file, and
 * lets go of the modules that have ended. */
#include "daemon/code/name/fetch.h"
#include "daemon/code/name/namer.h"
#include "daemon/worker/publish/publisher.h"

#define UPDATE_INTERVAL (100 * MILLISECOND)

static uint64_t published;

static void on_rename(uint32_t frame)
{
    struct output *output;
    LIST_FOREACH (output, &outputs, link)
        if (output->subscribed)
            output_put_rename(output, publisher_dictionary, frame);
}

static void forget_retired_modules(void)
{
    for (struct module *module; (module = module_take_retired(published));) {
        if (namer_conclude(module))
            dictionary_refresh(publisher_dictionary, on_rename);
        namer_forget(module);
        image_unmap(&module->name_image);
        module_release(module);
    }
}

static void on_entry(const struct entry *entry)
{
    published = entry->facts.time;
}

static void on_tick(void)
{
    static uint64_t next_update;
    if (clock_now() < next_update)
        return;
    if (namer_update(false))
        dictionary_refresh(publisher_dictionary, on_rename);
    forget_retired_modules();
    next_update = clock_now() + UPDATE_INTERVAL;
}

static void on_finish(void)
{
    if (namer_update(true))
        dictionary_refresh(publisher_dictionary, on_rename);
}

static bool on_request(const struct output_request *request, struct output *output)
{
    if (request->kind != OUTPUT_DEBUG)
        return false;
    fetch_attach(take_fd(&output->fd));
    output_free(output);
    return true;
}

const struct observer late_names_observer = {
    .on_entry = on_entry, .on_tick = on_tick, .on_finish = on_finish, .on_request = on_request};
