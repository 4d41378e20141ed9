/* Chooses where to probe a function, so that its calls are seen to start and to end with no return
 * address replaced. */
#pragma once

#include "daemon/code/notes.h"
#include "daemon/code/probe/flow.h"
#include "daemon/ipc/kdebug.h"

struct call_probe {
    const struct code_file *file;
    const char *name;   /* as the user gave it */
    const char *symbol; /* null if it has none */
    bool wants_end;
    void (*add_place)(uint64_t address, enum probe_role role, void *user);
    void *user;
    struct notes *notes;
};

/* Gives the places for the function at ADDRESS, or says why it cannot be probed safely. */
int calls_find_places(const struct call_probe *probe, uint64_t address, struct error *error);
/* Whether the unwind table, or a call, shows that ADDRESS holds code. */
bool calls_show_code(const struct code_file *file, uint64_t address);
