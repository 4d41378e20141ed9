#include "daemon/arch/operands.h"

#include <string.h>
#include <sys/user.h>

#include "proto/base/memory.h"
#include "proto/base/text.h"

#define SAVED(name) offsetof(struct user_regs_struct, name)
#define SYMBOL_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.$"
#define REGISTER_WIDTHS 4

static const struct {
    uint16_t offset;
    const char *names[REGISTER_WIDTHS];
} registers[] = {
    {SAVED(rax), {"%rax", "%eax", "%ax", "%al"}},
    {SAVED(rbx), {"%rbx", "%ebx", "%bx", "%bl"}},
    {SAVED(rcx), {"%rcx", "%ecx", "%cx", "%cl"}},
    {SAVED(rdx), {"%rdx", "%edx", "%dx", "%dl"}},
    {SAVED(rsi), {"%rsi", "%esi", "%si", "%sil"}},
    {SAVED(rdi), {"%rdi", "%edi", "%di", "%dil"}},
    {SAVED(rbp), {"%rbp", "%ebp", "%bp", "%bpl"}},
    {SAVED(rsp), {"%rsp", "%esp", "%sp", "%spl"}},
    {SAVED(r8), {"%r8", "%r8d", "%r8w", "%r8b"}},
    {SAVED(r9), {"%r9", "%r9d", "%r9w", "%r9b"}},
    {SAVED(r10), {"%r10", "%r10d", "%r10w", "%r10b"}},
    {SAVED(r11), {"%r11", "%r11d", "%r11w", "%r11b"}},
    {SAVED(r12), {"%r12", "%r12d", "%r12w", "%r12b"}},
    {SAVED(r13), {"%r13", "%r13d", "%r13w", "%r13b"}},
    {SAVED(r14), {"%r14", "%r14d", "%r14w", "%r14b"}},
    {SAVED(r15), {"%r15", "%r15d", "%r15w", "%r15b"}},
    {SAVED(rip), {"%rip"}},
};

void operands_of_call(struct probe_argument arguments[EVENT_ARGUMENTS], size_t word_size,
                      enum calling_convention convention, bool at_return)
{
    static const uint16_t by_c[] = {SAVED(rdi), SAVED(rsi), SAVED(rdx), SAVED(rcx)};
    static const uint16_t by_go[] = {SAVED(rax), SAVED(rbx), SAVED(rcx), SAVED(rdi)};
    const uint16_t *passed_in = convention == CONVENTION_GO ? by_go : by_c;
    if (at_return) {
        arguments[0] = (struct probe_argument){
            .source = ARGUMENT_CONTEXT, .base = SAVED(rax), .size = word_size, .is_signed = true};
        return;
    }
    for (size_t i = 0; i < EVENT_ARGUMENTS; i++) {
        bool on_stack = word_size < sizeof(uint64_t);
        arguments[i] = (struct probe_argument){
            .source = on_stack ? ARGUMENT_MEMORY : ARGUMENT_CONTEXT,
            .base = on_stack ? SAVED(rsp) : passed_in[i],
            .displacement = (int64_t)((i + 1) * word_size),
            .size = word_size,
        };
    }
}

static bool parse_register(const char *name, __u16 *offset)
{
    ARRAY_FOREACH (known, registers, ARRAY_LENGTH(registers)) {
        if (text_find(name, known->names, REGISTER_WIDTHS) >= 0) {
            *offset = known->offset;
            return true;
        }
    }
    return false;
}

/* Adds up numbers and at most one symbol, whose address it gives apart. */
static bool parse_sum(const char *text, const struct operand_context *context, __s64 *sum,
                      uint64_t *symbol)
{
    uint64_t total = 0;
    while (*text != '\0') {
        bool subtracts = *text == '-';
        text += subtracts || *text == '+';
        AUTO_FREE char *word = xstrndup(text, strspn(text, SYMBOL_CHARACTERS));
        uint64_t value = 0;
        text += strlen(word);
        if (text_parse_uint(word, UINT64_MAX, &value) == 0) {
            total += subtracts ? -value : value;
            continue;
        }
        if (word[0] == '\0' || subtracts || *symbol != 0)
            return false;
        *symbol = context->find_symbol(word, context->user);
        if (*symbol == 0)
            return false;
    }
    *sum = (int64_t)total;
    return true;
}

/* DISPLACEMENT(BASE,INDEX,SCALE), of which only the base must be there. */
static bool parse_memory(char *text, const struct operand_context *context,
                         struct probe_argument *argument)
{
    const char *displacement = strsep(&text, "(");
    char *inside = strsep(&text, ")");
    const char *base = strsep(&inside, ",");
    const char *index = strsep(&inside, ",");
    uint64_t symbol = 0;
    uint64_t scale = index != NULL;
    if (!text || !parse_sum(displacement, context, &argument->displacement, &symbol) ||
        !parse_register(base, &argument->base) ||
        (index && !parse_register(index, &argument->index)) ||
        (inside && text_parse_uint(inside, sizeof(uint64_t), &scale) < 0))
        return false;
    /* While a probe's program runs, the instruction pointer is the probe's own address. */
    bool is_relative = argument->base == SAVED(rip);
    uint64_t start = symbol - (is_relative ? context->address : 0);
    argument->displacement = (int64_t)(start + argument->displacement);
    argument->scale = scale;
    argument->source = ARGUMENT_MEMORY;
    return !is_relative || symbol != 0;
}

static bool parse_operand(char *text, const struct operand_context *context,
                          struct probe_argument *argument)
{
    char *at_sign = strchr(text, '@');
    long size = at_sign ? strtol(text, NULL, 10) : (long)sizeof(uint64_t);
    if (size == 0 || size < -(long)sizeof(uint64_t) || size > (long)sizeof(uint64_t))
        return false;
    argument->size = labs(size);
    argument->is_signed = size < 0;
    text = at_sign ? at_sign + 1 : text;
    if (text[0] == '%') {
        argument->source = ARGUMENT_CONTEXT;
        return parse_register(text, &argument->base);
    }
    if (text[0] != '$')
        return parse_memory(text, context, argument);
    uint64_t symbol = 0;
    argument->source = ARGUMENT_CONSTANT;
    bool is_known = parse_sum(text + 1, context, &argument->displacement, &symbol);
    argument->displacement = (int64_t)(symbol + argument->displacement);
    return is_known;
}

bool operands_parse(const char *text, const struct operand_context *context,
                    struct probe_argument arguments[EVENT_ARGUMENTS])
{
    AUTO_FREE char *copy = xstrdup(text);
    char *rest = NULL;
    bool knew_all = true;
    for (size_t i = 0; i < EVENT_ARGUMENTS; i++) {
        char *operand = strtok_r(i == 0 ? copy : NULL, " ", &rest);
        if (!operand)
            break;
        if (!parse_operand(operand, context, &arguments[i])) {
            arguments[i] = (struct probe_argument){.source = ARGUMENT_NONE};
            knew_all = false;
        }
    }
    return knew_all;
}
