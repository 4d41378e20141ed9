#include "daemon/code/probe/places.h"

#include "daemon/arch/instruction.h"
#include "daemon/arch/operands.h"
#include "daemon/code/elf/image.h"
#include "daemon/code/probe/calls.h"
#include "proto/base/text.h"
#include "proto/config/events/nearest.h"

#define KPERF_KDEBUG_CONSTANTS_ONLY
#include "kperf/kdebug.h"

#define NOTE_TYPE_USDT 3
#define USDT_ADDRESSES 3 /* of the probe, of the section .stapsdt.base, and of the semaphore */

struct search {
    const struct runtime *const *runtimes;
    struct notes *notes;
    Elf *elf;
    const struct probe_query *query;
    struct probe_answer *answer;
    struct nearest *nearest; /* set for a second pass, after the first found nothing */
    const char *variable;    /* what find_variable() is looking for, and then its address */
    uint64_t variable_address;
    struct table functions; /* the addresses of those with the name */
    bool is_indirect;
    bool has_too_many;
};

typedef void symbol_visitor(struct search *search, const GElf_Sym *symbol, const char *name);

static void visit_symbols(struct search *search, symbol_visitor *visit)
{
    GElf_Sym symbol;
    const char *name;
    for (struct section table = {0}; section_next(search->elf, &table);) {
        if (table.header.sh_type != SHT_SYMTAB && table.header.sh_type != SHT_DYNSYM)
            continue;
        for (size_t i = 0; (name = section_symbol(search->elf, &table, i, &symbol)); i++)
            if (symbol.st_shndx != SHN_UNDEF)
                visit(search, &symbol, name);
    }
}

/* The offset of ADDRESS in the file if a segment with PERMISSION holds it, else 0. */
static uint64_t file_offset(Elf *elf, uint64_t address, uint32_t permission)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && (segment.p_flags & permission) &&
            address - segment.p_vaddr < segment.p_filesz)
            return address - segment.p_vaddr + segment.p_offset;
    return 0;
}

static bool is_marker_query(const struct search *search)
{
    return search->query->question == QUESTION_MARKER;
}

/* Null if ADDRESS is not in the file's code, or has a place with that ROLE already. */
static struct probe_place *add_place(struct search *search, uint64_t address, enum probe_role role)
{
    struct probe_answer *answer = search->answer;
    uint64_t offset = file_offset(search->elf, address, PF_X);
    ARRAY_FOREACH (place, answer->places, answer->n_places)
        if (place->role == role && (place->offset == offset || is_marker_query(search)))
            return NULL;
    search->has_too_many |= offset != 0 && answer->n_places == PROBE_PLACES_MAX;
    if (offset == 0 || search->has_too_many)
        return NULL;
    answer->places[answer->n_places] = (struct probe_place){.offset = offset, .role = role};
    return &answer->places[answer->n_places++];
}

static void add_call_place(uint64_t address, enum probe_role role, void *user)
{
    struct search *search = user;
    struct probe_place *place = add_place(search, address, role);
    if (place && role != ROLE_RESTART)
        operands_of_call(place->arguments, search->answer->word_size, search->answer->convention,
                         role != ROLE_CALL);
}

static void consider_function(struct search *search, const GElf_Sym *symbol, const char *name)
{
    int type = GELF_ST_TYPE(symbol->st_info);
    if (type != STT_FUNC && type != STT_GNU_IFUNC)
        return;
    if (search->nearest)
        nearest_offer(search->nearest, name);
    const char *version = text_after(name, search->query->name);
    if (!version || (version[0] != '\0' && version[0] != '@'))
        return;
    search->is_indirect |= type == STT_GNU_IFUNC;
    uint64_t address = symbol->st_value;
    if (file_offset(search->elf, address, PF_X) != 0)
        *TABLE_INSERT(&search->functions, address, uint64_t, NULL) = address;
}

static int add_function_places(struct search *search, struct error *error)
{
    struct code_file file = {.elf = search->elf};
    struct call_probe probe = {
        &file,  search->query->name, search->query->question == QUESTION_RETURN, add_call_place,
        search, search->notes};
    fde_index_init(&file.functions, file.elf);
    symbols_add_elf(&file.symbols, file.elf);
    symbols_sort(&file.symbols);
    for (const struct runtime *const *each = search->runtimes; *each; each++)
        if ((*each)->convention_of && search->answer->convention == CONVENTION_C)
            search->answer->convention = (*each)->convention_of(file.elf, search->query->name);
    int result = 0;
    TABLE_FOREACH (uint64_t, address, &search->functions)
        result = result ?: calls_find_places(&probe, *address, error);
    fde_index_done(&file.functions);
    free(file.symbols.items);
    return result;
}

static int find_function(struct search *search, struct error *error)
{
    visit_symbols(search, consider_function);
    if (search->is_indirect)
        return error_set(error, ERROR_UNSUPPORTED,
                         "that symbol only picks an implementation when a program starts (it is an "
                         "IFUNC); probe an implementation or a caller");
    if (table_count(&search->functions) > 0)
        return add_function_places(search, error);
    struct nearest nearest = {.wanted = search->query->name};
    search->nearest = &nearest;
    visit_symbols(search, consider_function);
    search->nearest = NULL;
    return error_set(error, ERROR_INVALID_CONFIG, "the file has no function \"%.200s\"%s; %s",
                     search->query->name,
                     section_named(search->elf, ".symtab").handle
                         ? ""
                         : " (it is stripped, so only its exported ones are known)",
                     nearest_describe(&nearest));
}

static void consider_variable(struct search *search, const GElf_Sym *symbol, const char *name)
{
    if (text_equal(name, search->variable))
        search->variable_address = symbol->st_value;
}

static uint64_t find_variable(const char *name, void *user)
{
    struct search *search = user;
    search->variable = name;
    search->variable_address = 0;
    visit_symbols(search, consider_variable);
    return search->variable_address;
}

/* Returns the string at *AT and steps over it; null if it does not end before END. */
static const char *take_string(const char **at, const char *end)
{
    const char *text = *at;
    const char *terminator = memchr(text, '\0', end - text);
    *at = terminator ? terminator + 1 : end;
    return terminator ? text : NULL;
}

static bool is_no_op(const struct search *search, uint64_t address)
{
    struct instruction instruction = instruction_decode(
        bytes_at(search->elf, address), address, search->answer->word_size == sizeof(uint32_t));
    return instruction.is_no_op && instruction.is_probeable;
}

static void consider_note(struct search *search, const char *at, const char *end)
{
    uint64_t addresses[USDT_ADDRESSES] = {0};
    size_t word_size = search->answer->word_size;
    if ((size_t)(end - at) < USDT_ADDRESSES * word_size)
        return;
    for (size_t i = 0; i < USDT_ADDRESSES; i++, at += word_size)
        memcpy(&addresses[i], at, word_size);
    const char *provider = take_string(&at, end);
    const char *probe = take_string(&at, end);
    const char *operands = take_string(&at, end);
    AUTO_FREE char *name = operands ? xasprintf("%s:%s", provider, probe) : NULL;
    if (name && search->nearest)
        nearest_offer(search->nearest, name);
    bool emits = is_marker_query(search) &&
                 text_equal(name, KPERF_KDEBUG_PROVIDER ":" KPERF_KDEBUG_EVENT_PROBE);
    if (!text_equal(name, search->query->name) && !emits)
        return;

    /* A prelinker moves the sections without changing the note. */
    struct section base = section_named(search->elf, ".stapsdt.base");
    uint64_t shift = addresses[1] != 0 && base.handle ? base.header.sh_addr - addresses[1] : 0;
    /* A stale note, as a tool that rewrites code may leave, could point into an instruction. */
    if (!is_no_op(search, addresses[0] + shift))
        return;
    struct probe_place *place =
        add_place(search, addresses[0] + shift, emits ? ROLE_EMIT : ROLE_EVENT);
    if (!place)
        return;
    place->semaphore = addresses[2] ? file_offset(search->elf, addresses[2] + shift, PF_W) : 0;
    struct operand_context context = {addresses[0] + shift, find_variable, search};
    if (!operands_parse(operands, &context, place->arguments))
        notes_add(search->notes,
                  "the USDT probe %.200s has an argument that cannot be read (%.200s), so that "
                  "one is 0",
                  name, operands);
}

static void visit_notes(struct search *search)
{
    struct section section = section_named(search->elf, ".note.stapsdt");
    for (struct note note = {0}; section_next_note(&section, &note);)
        if (note.header.n_type == NOTE_TYPE_USDT)
            consider_note(search, note.contents, note.contents + note.header.n_descsz);
}

static int find_usdt(struct search *search, struct error *error)
{
    visit_notes(search);
    if (search->answer->n_places > 0 || is_marker_query(search))
        return 0;
    struct nearest nearest = {.wanted = search->query->name};
    search->nearest = &nearest;
    visit_notes(search);
    search->nearest = NULL;
    return error_set(error, ERROR_INVALID_CONFIG, "the file has no USDT probe \"%.200s\"; %s",
                     search->query->name, nearest_describe(&nearest));
}

static int find_places(struct search *search, struct error *error)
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
    if ((is_function ? find_function(search, error) : find_usdt(search, error)) < 0)
        return error_code(error);
    if (search->has_too_many)
        return error_set(error, ERROR_LIMIT_EXCEEDED,
                         "it needs probes in more than %d places in the file%s", PROBE_PLACES_MAX,
                         question == QUESTION_RETURN ? "; add :start" : "");
    return 0;
}

void places_find(const struct runtime *const *runtimes, struct notes *notes, int fd,
                 const struct probe_query *query, struct probe_answer *answer)
{
    *answer = (struct probe_answer){.ticket = query->ticket};
    struct image image = image_map(fd);
    struct search search = {runtimes, notes, image_open(&image), query, answer};
    struct error error;
    unsigned n_faults = image_count_faults();
    if (find_places(&search, &error) < 0)
        answer->error = error;
    if (image_count_faults() != n_faults)
        error_format(&answer->error, ERROR_BUSY, "the file shrank while it was read; try again");
    table_done(&search.functions);
    elf_end(search.elf);
    image_unmap(&image);
}
