#include "daemon/code/module/callchain.h"

/* Neighbours are mostly in one module, or take turns between two, and share one use of each. */
static inline bool changes_module(const struct callchain *chain, size_t index,
                                  const struct module *latest[2])
{
    const struct module *module = chain->locations[index].module;
    if (module == latest[0] || module == latest[1])
        return false;
    latest[1] = latest[0];
    latest[0] = module;
    return true;
}

struct callchain *callchain_keep(const struct callchain *chain)
{
    if (!chain)
        return NULL;
    const struct module *latest[2] = {0};
    for (size_t i = 0; i < chain->n_locations; i++)
        if (changes_module(chain, i, latest))
            module_use(chain->locations[i].module);
    return xcopy(chain, callchain_size(chain->n_locations));
}

void callchain_free(struct callchain *chain)
{
    const struct module *latest[2] = {0};
    for (size_t i = 0; chain && i < chain->n_locations; i++)
        if (changes_module(chain, i, latest))
            module_unuse(chain->locations[i].module);
    free(chain);
}
