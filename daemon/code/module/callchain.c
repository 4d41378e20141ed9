#include "daemon/code/module/callchain.h"

/* Neighbours are mostly in one module, and share one use of it. */
static bool changes_module(const struct callchain *chain, size_t index)
{
    return index == 0 || chain->locations[index].module != chain->locations[index - 1].module;
}

struct callchain *callchain_keep(const struct callchain *chain)
{
    if (!chain)
        return NULL;
    for (size_t i = 0; i < chain->n_locations; i++)
        if (changes_module(chain, i))
            module_use(chain->locations[i].module);
    return xcopy(chain, callchain_size(chain->n_locations));
}

void callchain_free(struct callchain *chain)
{
    for (size_t i = 0; chain && i < chain->n_locations; i++)
        if (changes_module(chain, i))
            module_unuse(chain->locations[i].module);
    free(chain);
}
