#include "daemon/code/module/runtime.h"

struct runtime_binding runtime_detect(const struct runtime *const *runtimes, Elf *elf,
                                      const char *path, struct notes *notes)
{
    for (; elf && *runtimes; runtimes++) {
        void *state = (*runtimes)->detect ? (*runtimes)->detect(elf, path, notes) : NULL;
        if (!state)
            continue;
        struct runtime_binding binding = {*runtimes, state};
        const struct runtime_facts *facts = runtime_facts(binding);
        if (facts && !facts->is_known)
            notes_add(notes, "%s is %s, so its stacks have only native frames; kperfd knows %s",
                      path, facts->title, binding.hooks->known_versions);
        return binding;
    }
    return (struct runtime_binding){0};
}

const struct runtime_facts *runtime_facts(struct runtime_binding binding)
{
    return binding.hooks && binding.hooks->language != LANGUAGE_NONE ? binding.state : NULL;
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
