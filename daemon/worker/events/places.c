#include "daemon/worker/events/places.h"

#include "daemon/worker/analysis/outbox.h"
#include "daemon/worker/events/operands.h"
#include "proto/events/nearest.h"
#include "proto/util/text.h"

#include <gelf.h>

#define NOTE_TYPE_USDT 3
#define USDT_ADDRESSES 3 /* of the probe, of the section .stapsdt.base, and of the semaphore */

struct search {
    Elf *elf;
    const struct probe_query *query;
    struct probe_answer *answer;
    struct nearest *nearest; /* set for a second pass, after the first found nothing */
    const char *variable;    /* what find_variable() is looking for, and then its address */
    uint64_t variable_address;
    bool is_indirect;
    bool has_too_many;
};

typedef void symbol_visitor(struct search *search, const GElf_Sym *symbol, const char *name);

static void visit_symbols(struct search *search, symbol_visitor *visit)
{
    GElf_Shdr header;
    GElf_Sym symbol;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(search->elf, section));) {
        if (!gelf_getshdr(section, &header) ||
            (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
            const char *name = elf_strptr(search->elf, header.sh_link, symbol.st_name);
            if (name && symbol.st_shndx != SHN_UNDEF)
                visit(search, &symbol, name);
        }
    }
}

static Elf_Scn *find_section(Elf *elf, const char *name, GElf_Shdr *header)
{
    size_t names = 0;
    if (elf_getshdrstrndx(elf, &names) < 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, header) &&
            text_equal(elf_strptr(elf, names, header->sh_name), name))
            return section;
    return NULL;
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

/* Null if ADDRESS is not in the file's code, or has its place already. */
static struct probe_place *add_place(struct search *search, uint64_t address)
{
    struct probe_answer *answer = search->answer;
    uint64_t offset = file_offset(search->elf, address, PF_X);
    ARRAY_FOREACH (place, answer->places, answer->n_places)
        if (place->offset == offset)
            return NULL;
    search->has_too_many |= offset != 0 && answer->n_places == PROBE_PLACES_MAX;
    if (offset == 0 || search->has_too_many)
        return NULL;
    answer->places[answer->n_places] = (struct probe_place){.offset = offset};
    return &answer->places[answer->n_places++];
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
    struct probe_place *place = add_place(search, symbol->st_value);
    if (place)
        operands_of_call(place->arguments, search->answer->word_size,
                         search->query->question == QUESTION_RETURN);
}

/* A probe on a return replaces the return address, which trips whatever walks its own stack. */
static int check_return_probe(const struct search *search, struct error *error)
{
    GElf_Shdr header;
    if (find_section(search->elf, ".go.buildinfo", &header))
        return error_set(error, ERROR_UNSUPPORTED,
                         "a probe on a return would crash a Go program; add :start");
    if (text_after(search->query->name, "_Z"))
        outbox_note("the return of %.200s is probed, so an exception that leaves it will end the "
                    "program; add :start if it can throw",
                    search->query->name);
    return 0;
}

static int find_function(struct search *search, struct error *error)
{
    GElf_Shdr header;
    visit_symbols(search, consider_function);
    if (search->is_indirect)
        return error_set(error, ERROR_UNSUPPORTED,
                         "that symbol only picks an implementation when a program starts (it is an "
                         "IFUNC); probe an implementation or a caller");
    if (search->answer->n_places > 0)
        return search->query->question == QUESTION_RETURN ? check_return_probe(search, error) : 0;
    struct nearest nearest = {.wanted = search->query->name};
    search->nearest = &nearest;
    visit_symbols(search, consider_function);
    search->nearest = NULL;
    return error_set(error, ERROR_INVALID_CONFIG, "the file has no function \"%.200s\"%s; %s",
                     search->query->name,
                     find_section(search->elf, ".symtab", &header)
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
    if (!text_equal(name, search->query->name) ||
        (search->query->question == QUESTION_MARKER && search->answer->n_places > 0))
        return;

    /* A prelinker moves the sections without changing the note. */
    GElf_Shdr base;
    bool has_base = addresses[1] != 0 && find_section(search->elf, ".stapsdt.base", &base);
    uint64_t shift = has_base ? base.sh_addr - addresses[1] : 0;
    struct probe_place *place = add_place(search, addresses[0] + shift);
    if (!place)
        return;
    place->semaphore = addresses[2] ? file_offset(search->elf, addresses[2] + shift, PF_W) : 0;
    struct operand_context context = {addresses[0] + shift, find_variable, search};
    if (!operands_parse(operands, &context, place->arguments))
        outbox_note("the USDT probe %.200s has an argument that cannot be read (%.200s), so that "
                    "one is 0",
                    name, operands);
}

static void visit_notes(struct search *search)
{
    GElf_Shdr header;
    GElf_Nhdr note;
    size_t name = 0;
    size_t body = 0;
    Elf_Scn *section = find_section(search->elf, ".note.stapsdt", &header);
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    for (size_t at = 0; data && (at = gelf_getnote(data, at, &note, &name, &body)) > 0;) {
        const char *start = (const char *)data->d_buf + body;
        if (note.n_type == NOTE_TYPE_USDT)
            consider_note(search, start, start + note.n_descsz);
    }
}

static int find_usdt(struct search *search, struct error *error)
{
    visit_notes(search);
    if (search->answer->n_places > 0 || search->query->question == QUESTION_MARKER)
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
        (header.e_machine != EM_X86_64 && header.e_machine != EM_386))
        return error_set(error, ERROR_INVALID_CONFIG,
                         "the file is not an x86 program or library; for a script, name its "
                         "interpreter");
    search->answer->word_size = gelf_fsize(search->elf, ELF_T_ADDR, 1, EV_CURRENT);
    uint32_t question = search->query->question;
    bool is_function = question == QUESTION_ENTRY || question == QUESTION_RETURN;
    if ((is_function ? find_function(search, error) : find_usdt(search, error)) < 0)
        return error_code(error);
    if (search->has_too_many)
        return error_set(error, ERROR_LIMIT_EXCEEDED, "it is in more than %d places in the file",
                         PROBE_PLACES_MAX);
    return 0;
}

void places_on_message(struct message *message)
{
    static int answers = -1;
    static struct probe_answer answer;
    const struct probe_query *query = MESSAGE_BODY(message, struct probe_query);
    if (message->type == MESSAGE_PROBE_SOCKET)
        answers = take_fd(&message->fd);
    if (message->type != MESSAGE_PROBE_QUERY || !query)
        return;
    answer = (struct probe_answer){.ticket = query->ticket};
    /* It is read, not mapped, so that a file that shrinks meanwhile is only an error. */
    struct search search = {
        .elf = elf_begin(message->fd, ELF_C_READ, NULL), .query = query, .answer = &answer};
    if (find_places(&search, &answer.error) < 0)
        answer.n_places = 0;
    elf_end(search.elf);
    channel_send(answers, MESSAGE_PROBE_ANSWER, &answer,
                 offsetof(struct probe_answer, places) + answer.n_places * sizeof(answer.places[0]),
                 -1);
}
