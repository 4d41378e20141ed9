#include "daemon/code/probe/places.h"

#include "daemon/code/elf/image.h"
#include "daemon/code/probe/function.h"
#include "daemon/code/probe/usdt.h"
#include <string.h>

static int find_places(struct search *search, struct naming *naming, const struct module *module,
                       struct error *error)
{
    GElf_Ehdr header;
    if (!search->elf || !gelf_getehdr(search->elf, &header) ||
        (header.e_machine != ARCH_ELF_MACHINE && header.e_machine != ARCH_ELF_MACHINE_32))
        return error_set(error, ERROR_INVALID_CONFIG,
                         "the file is not an " ARCH_FAMILY
                         " program or library; for a script, name its "
                         "interpreter");
    search->answer->word_size = gelf_fsize(search->elf, ELF_T_ADDR, 1, EV_CURRENT);
    uint32_t question = search->query->question;
    bool is_function = question == QUESTION_ENTRY || question == QUESTION_RETURN;
    if ((is_function ? function_find(search, naming, module, error) : usdt_find(search, error)) < 0)
        return error_code(error);
    if (search->has_too_many)
        return error_set(error, ERROR_LIMIT_EXCEEDED,
                         "it needs probes in more than %d places in the file%s", PROBE_PLACES_MAX,
                         question == QUESTION_RETURN ? "; add :start" : "");
    return 0;
}

void places_find(struct naming *naming, struct notes *notes, int fd,
                 const struct probe_query *query, struct probe_answer *answer)
{
    *answer = (struct probe_answer){.ticket = query->ticket};
    AUTO_FREE char *path = xstrndup(query->path, sizeof(query->path));
    struct module module = {.path = path, .name = basename(path), .name_image = image_map(fd)};
    struct image image = image_map(fd);
    struct search search = {notes, image_open(&image), query, answer};
    struct error error;
    unsigned n_faults = image_count_faults();
    if (find_places(&search, naming, &module, &error) < 0)
        answer->error = error;
    if (image_count_faults() != n_faults)
        error_format(&answer->error, ERROR_BUSY, "the file shrank while it was read; try again");
    image_unmap(&module.name_image);
    elf_end(search.elf);
    image_unmap(&image);
}
