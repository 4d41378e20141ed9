#include "daemon/code/probe/usdt.h"

#include "daemon/arch/instruction.h"
#include "daemon/arch/operands.h"
#include "daemon/code/elf/sections.h"
#include "proto/base/nearest.h"
#include "proto/base/text.h"

#define KPERF_KDEBUG_CONSTANTS_ONLY
#include "kperf/kdebug.h"

#define NOTE_TYPE_USDT 3
#define USDT_ADDRESSES 3 /* of the probe, of the section .stapsdt.base, and of the semaphore */

static bool is_marker_query(const struct search *search)
{
    return search->query->question == QUESTION_MARKER;
}

static uint64_t find_variable(const char *wanted, void *user)
{
    const struct search *search = user;
    GElf_Sym symbol;
    const char *name;
    for (struct section table = {0}; section_next(search->elf, &table);) {
        if (table.header.sh_type != SHT_SYMTAB && table.header.sh_type != SHT_DYNSYM)
            continue;
        for (size_t i = 0; (name = section_symbol(search->elf, &table, i, &symbol)); i++)
            if (symbol.st_shndx != SHN_UNDEF && text_equal(name, wanted))
                return symbol.st_value;
    }
    return 0;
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

static void consider_note(struct search *search, struct nearest *nearest, const char *at,
                          const char *end)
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
    if (name)
        nearest_offer(nearest, name);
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
        answer_add_place(search, addresses[0] + shift, emits ? ROLE_EMIT : ROLE_EVENT);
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

int usdt_find(struct search *search, struct error *error)
{
    struct nearest nearest = {.wanted = search->query->name};
    struct section section = section_named(search->elf, ".note.stapsdt");
    for (struct note note = {0}; section_next_note(&section, &note);)
        if (note.header.n_type == NOTE_TYPE_USDT)
            consider_note(search, &nearest, note.contents, note.contents + note.header.n_descsz);
    if (search->answer->n_places > 0 || is_marker_query(search))
        return 0;
    return error_set(error, ERROR_INVALID_CONFIG, "the file has no USDT probe \"%.200s\"; %s",
                     search->query->name, nearest_describe(&nearest));
}
