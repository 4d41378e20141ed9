#include "daemon/code/probe/answer.h"

#include <gelf.h>

uint64_t file_offset(Elf *elf, uint64_t address, uint32_t permission)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && (segment.p_flags & permission) &&
            address - segment.p_vaddr < segment.p_filesz)
            return address - segment.p_vaddr + segment.p_offset;
    return 0;
}

struct probe_place *answer_add_place(struct search *search, uint64_t address, enum probe_role role)
{
    struct probe_answer *answer = search->answer;
    uint64_t offset = file_offset(search->elf, address, PF_X);
    ARRAY_FOREACH (place, answer->places, answer->n_places)
        if (place->role == role &&
            (place->offset == offset || search->query->question == QUESTION_MARKER))
            return NULL;
    search->has_too_many |= offset != 0 && answer->n_places == PROBE_PLACES_MAX;
    if (offset == 0 || search->has_too_many)
        return NULL;
    answer->places[answer->n_places] = (struct probe_place){.offset = offset, .role = role};
    return &answer->places[answer->n_places++];
}
