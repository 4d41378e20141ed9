#include "daemon/code/module/runtime.h"

struct runtime_binding runtime_detect(const struct runtime *const *runtimes, Elf *elf,
                                      const char *path, struct notes *notes)
{
    for (; elf && *runtimes; runtimes++) {
        void *state = (*runtimes)->detect ? (*runtimes)->detect(elf, path, notes) : NULL;
        if (state)
            return (struct runtime_binding){*runtimes, state};
    }
    return (struct runtime_binding){0};
}

void runtime_unbind(struct runtime_binding *binding)
{
    if (binding->hooks && binding->hooks->release)
        binding->hooks->release(binding->state);
    *binding = (struct runtime_binding){0};
}

const char *runtime_find_function(struct runtime_binding binding, uint64_t address, uint64_t *start)
{
    bool knows = binding.hooks && binding.hooks->find_function;
    return knows ? binding.hooks->find_function(binding.state, address, start) : NULL;
}

size_t runtime_find_places(struct runtime_binding binding, uint64_t address,
                           struct source_place *places)
{
    bool knows = binding.hooks && binding.hooks->find_places;
    return knows ? binding.hooks->find_places(binding.state, address, places) : 0;
}
