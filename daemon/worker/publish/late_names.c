/* Passes on the names that come after their frames, from a perf map or a fetched debug file, and
 * lets go of the modules that have ended. */
#include "daemon/code/name/namer.h"
#include "daemon/worker/publish/publisher.h"

#define UPDATE_INTERVAL (100 * MILLISECOND)

struct late_names {
    struct publisher *publisher;
    uint64_t next_update;
};

static void on_rename(void *user, uint32_t frame)
{
    struct late_names *late = user;
    struct output *output;
    LIST_FOREACH (output, &late->publisher->outputs.list, link)
        if (output->subscribed)
            output_put_rename(output, late->publisher->dictionary, frame);
}

static void forget_retired_modules(struct late_names *late)
{
    for (struct module *module; (module = STAILQ_FIRST(&late->publisher->retired));) {
        STAILQ_REMOVE_HEAD(&late->publisher->retired, retired);
        if (namer_conclude(late->publisher->namer, module))
            dictionary_refresh(late->publisher->dictionary, on_rename, late);
        namer_forget(module);
        module_drop_contents(module);
        module_release(module);
    }
}

static void on_tick(void *user)
{
    struct late_names *late = user;
    if (clock_now() < late->next_update)
        return;
    if (namer_update(late->publisher->namer, false))
        dictionary_refresh(late->publisher->dictionary, on_rename, late);
    forget_retired_modules(late);
    late->next_update = clock_now() + UPDATE_INTERVAL;
}

static void on_finish(void *user)
{
    struct late_names *late = user;
    if (namer_update(late->publisher->namer, true))
        dictionary_refresh(late->publisher->dictionary, on_rename, late);
}

static void on_request(void *user, const char *text, struct output *output)
{
    struct late_names *late = user;
    namer_attach_fetcher(late->publisher->namer, take_fd(&output->fd));
    output_free(output);
}

const struct observer late_names_observer = {sizeof(struct late_names), .on_tick = on_tick,
                                             .on_finish = on_finish, .serves = OUTPUT_DEBUG,
                                             .on_request = on_request};
