/* Collects the places of one probe. */
#pragma once

#include "daemon/code/notes.h"
#include "daemon/ipc/probes.h"

#include <libelf.h>

struct search {
    struct notes *notes;
    Elf *elf;
    const struct probe_query *query;
    struct probe_answer *answer;
    bool has_too_many;
};

/* The offset of ADDRESS in the file if a segment with PERMISSION holds it, else 0. */
uint64_t file_offset(Elf *elf, uint64_t address, uint32_t permission);
/* Null if ADDRESS is not in the file's code, or has a place with that ROLE already. */
struct probe_place *answer_add_place(struct search *search, uint64_t address, enum probe_role role);
