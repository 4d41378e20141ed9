#include "proto/config/events/spec.h"

#include "proto/base/duration.h"
#include "proto/base/nearest.h"
#include "proto/base/text.h"
#include "proto/config/events/catalog.h"
#include "proto/config/events/condition.h"
#include "proto/config/events/counter.h"
#include "proto/config/events/syscalls.h"

#include <linux/hw_breakpoint.h>
#include <sys/param.h>

#define KPERF_KDEBUG_CONSTANTS_ONLY
#include "kperf/kdebug.h"

#define CLOCK_PERIOD_MIN (20 * MICROSECOND)
/* For a counter that is given no period. The other software events take each count. */
#define PERIOD_DEFAULT 1000000
#define TRACEPOINT_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

#define invalid(error, ...) error_set(error, ERROR_INVALID_CONFIG, __VA_ARGS__)

/* Ends TEXT at its last SEPARATOR, and returns what followed; null if it has none. */
static char *cut_last(char *text, char separator)
{
    char *found = strrchr(text, separator);
    if (found)
        *found++ = '\0';
    return found;
}

static void set_match(struct event_spec *spec, uint32_t mask, uint32_t value)
{
    spec->pattern.mask = mask;
    spec->pattern.values[0] = value;
    spec->pattern.values[1] = value;
}

static int parse_number(char *text, struct event_spec *spec, struct error *error)
{
    int shift = text[0] == 'C' ? 24 : (text[0] == 'S' ? 16 : 0);
    uint64_t number = 0;
    if (text_parse_uint(text + 1, UINT32_MAX >> shift, &number) < 0)
        return invalid(error,
                       "after %c comes a number up to 0x%x, as in C0x21, S0x2101 and "
                       "D0x21010004",
                       text[0], UINT32_MAX >> shift);
    uint32_t value = (uint32_t)number << shift;
    if ((value & DEBUGID_FUNCTION_MASK) >= EVENT_FUNCTION_COUNT)
        return invalid(error, "the low two bits are the function: 0 for any, 1 start or 2 end");
    uint32_t mask = value & DEBUGID_FUNCTION_MASK ? UINT32_MAX : DEBUGID_EVENT_MASK << shift;
    set_match(spec, shift > 0 ? UINT32_MAX << shift : mask, value);
    spec->hears_programs = (value & DEBUGID_CLASS_MASK) != CLASS_THREAD;
    return 0;
}

static bool find_syscall(const char *name, struct event_spec *spec)
{
    uint64_t given = 0;
    bool is_number = text_parse_uint(name, DEBUGID_CODE_MAX, &given) == 0;
    int wide = is_number ? (int)given : syscall_number(name, false);
    int narrow = is_number ? -1 : syscall_number(name, true);
    uint32_t narrow_id = SUBCLASS_SYSCALL_32 | (uint32_t)narrow << 2;
    set_match(spec, DEBUGID_EVENT_MASK,
              wide >= 0 ? SUBCLASS_SYSCALL | (uint32_t)wide << 2 : narrow_id);
    if (narrow >= 0)
        spec->pattern.values[1] = narrow_id;
    return wide >= 0 || narrow >= 0;
}

static int parse_signpost(const char *name, struct event_spec *spec, struct error *error)
{
    size_t length = strlen(name);
    if (length == 0 || length >= KPERF_SIGNPOST_NAME_MAX)
        return invalid(error,
                       "write signpost:NAME with a name of 1 to %d bytes, or signpost for any",
                       KPERF_SIGNPOST_NAME_MAX - 1);
    uint64_t hash = 0;
    for (size_t at = 0; at <= length; at += NAME_PIECE_LENGTH) {
        __u64 words[NAME_PIECE_WORDS] = {0};
        memcpy(words, name + at, MIN(length - at, NAME_PIECE_LENGTH));
        hash = name_hash_piece(hash, words);
    }
    set_match(spec, DEBUGID_EVENT_MASK, EVENT_SIGNPOST);
    spec->pattern.name_key = name_key_of_hash(hash);
    spec->member = xstrdup(name);
    spec->hears_programs = true;
    return 0;
}

static void offer_name(const char *name, const char *summary, void *nearest)
{
    nearest_offer(nearest, name);
}

static int parse_name(char *text, struct event_spec *spec, struct error *error)
{
    if (text[0] != '\0' && strchr("CSD", text[0]) && text[1] >= '0' && text[1] <= '9')
        return parse_number(text, spec, error);
    if (text_after(text, "signpost:"))
        return parse_signpost(text + strlen("signpost:"), spec, error);
    const char *call = text_after(text, "syscall:");
    if (call && find_syscall(call, spec))
        return 0;
    const struct catalog_entry *entry = catalog_find(text);
    if (entry) {
        set_match(spec, entry->mask, entry->value);
        spec->hears_programs = entry->from_programs;
        return 0;
    }
    if (text_after(text, "0x"))
        return invalid(error, "put C before a class, S before a subclass or D before a debug id");
    struct nearest nearest = {.wanted = text};
    catalog_visit(offer_name, &nearest);
    return invalid(error, "unknown event; %s. `kperfctl events` lists them all",
                   nearest_describe(&nearest));
}

/* The last colon before END that is not part of a name, as in ns::f[abi:cxx11]; or null. */
static char *last_separator(char *text, char *end)
{
    int depth = 0;
    for (char *at = end; at-- > text;) {
        depth += (*at == ')' || *at == ']') - (*at == '(' || *at == '[');
        if (*at == ':' && at > text && at[-1] == ':')
            at--;
        else if (*at == ':' && depth <= 0)
            return at;
    }
    return NULL;
}

static int parse_uprobe(char *text, struct event_spec *spec, struct error *error)
{
    const char *colon = last_separator(text, text + strlen(text));
    if (!colon || colon[1] == '\0' || colon == text)
        return invalid(error, "write a uprobe as uprobe:PATH:FUNCTION");
    spec->path = xstrndup(text, colon - text);
    spec->member = xstrdup(colon + 1);
    return 0;
}

static int parse_usdt(char *text, struct event_spec *spec, struct error *error)
{
    const char *name = cut_last(text, ':');
    const char *provider = cut_last(text, ':');
    if (!provider || provider[0] == '\0' || name[0] == '\0' || text[0] == '\0')
        return invalid(error, "write a USDT probe as usdt:PATH:PROVIDER:NAME");
    spec->path = xstrdup(text);
    spec->group = xstrdup(provider);
    spec->member = xstrdup(name);
    return 0;
}

static bool is_tracepoint_word(const char *word)
{
    return word && word[0] != '\0' && word[strspn(word, TRACEPOINT_CHARACTERS)] == '\0';
}

static int parse_tracepoint(char *text, struct event_spec *spec, struct error *error)
{
    const char *name = cut_last(text, ':');
    if (!is_tracepoint_word(text) || !is_tracepoint_word(name))
        return invalid(error, "write a tracepoint as tracepoint:SYSTEM:NAME, with no suffix");
    spec->group = xstrdup(text);
    spec->member = xstrdup(name);
    return 0;
}

static int parse_counter(char *text, struct event_spec *spec, struct error *error)
{
    const char *count = cut_last(text, '/');
    uint64_t config = 0;
    if (counter_parse(text, &spec->attr.type, &config, error) < 0)
        return error_code(error);
    bool is_software = spec->attr.type == PERF_TYPE_SOFTWARE;
    bool is_clock =
        is_software && (config == PERF_COUNT_SW_CPU_CLOCK || config == PERF_COUNT_SW_TASK_CLOCK);
    uint64_t period = is_software && !is_clock ? 1 : PERIOD_DEFAULT;
    uint64_t least = is_clock ? CLOCK_PERIOD_MIN : 1;
    if (count && (text_parse_uint(count, DURATION_MAX, &period) < 0 || period < least))
        return invalid(error, "after the / comes the count between samples, a number from %u up",
                       (unsigned)least);
    spec->attr.config = config;
    spec->attr.sample_period = period;
    return 0;
}

static int parse_watch(char *text, struct event_spec *spec, struct error *error)
{
    static const char *const accesses[] = {
        [HW_BREAKPOINT_W] = "w", [HW_BREAKPOINT_RW] = "rw", [HW_BREAKPOINT_X] = "x"};
    int access = text_find(cut_last(text, ':') ?: "w", accesses, ARRAY_LENGTH(accesses));
    const char *length_text = cut_last(text, '/');
    uint64_t address = 0;
    uint64_t length = sizeof(long);
    if (access < 0 || text_parse_uint(text, UINT64_MAX, &address) < 0)
        return invalid(error, "write a breakpoint as watch:ADDRESS/LENGTH:ACCESS, where ACCESS is "
                              "w, rw or x");
    if (length_text && (text_parse_uint(length_text, sizeof(long), &length) < 0 ||
                        __builtin_popcountll(length) != 1))
        return invalid(error, "a breakpoint's length is 1, 2, 4 or 8");
    if (access != HW_BREAKPOINT_X && address % length != 0)
        return invalid(error, "the address must be a multiple of the length; watch fewer bytes");

    spec->attr.type = PERF_TYPE_BREAKPOINT;
    spec->attr.bp_type = access;
    spec->attr.bp_addr = address;
    /* A CPU stops at an instruction whatever its length, and the kernel wants this one. */
    spec->attr.bp_len = access == HW_BREAKPOINT_X ? sizeof(long) : length;
    spec->attr.sample_period = 1;
    /* Otherwise exec's clearing of the variable would count as a store. */
    spec->attr.exclude_kernel = (int64_t)address >= 0;
    return 0;
}

static const struct form {
    const char *prefix;
    enum event_kind kind;
    int (*parse)(char *text, struct event_spec *spec, struct error *error);
} forms[] = {
    {"uprobe:", EVENT_KIND_UPROBE, parse_uprobe},
    {"usdt:", EVENT_KIND_USDT, parse_usdt},
    {"tracepoint:", EVENT_KIND_TRACEPOINT, parse_tracepoint},
    {"perf:", EVENT_KIND_COUNTER, parse_counter},
    {"watch:", EVENT_KIND_WATCH, parse_watch},
    {"", EVENT_KIND_DEBUGID, parse_name},
};

/* Cuts ":start" and the like from BODY, and returns its function; -1 if there is none. */
static int cut_suffix(char *body, enum event_kind kind)
{
    char *colon = last_separator(body, body + strlen(body));
    bool is_symbol = colon && kind == EVENT_KIND_UPROBE && !last_separator(body, colon);
    if (!colon || is_symbol || (kind != EVENT_KIND_DEBUGID && kind != EVENT_KIND_UPROBE))
        return -1;
    int function = text_find(colon + 1, event_function_names, EVENT_FUNCTION_COUNT);
    if (function >= 0)
        *colon = '\0';
    return function;
}

/* Cuts TEXT, and the blanks before it, at START. */
static void cut_at(const char *text, char *start)
{
    while (start > text && start[-1] == ' ')
        start--;
    *start = '\0';
}

/* Cuts " if CONDITION" and any blanks from the end of TEXT, and returns the condition. */
static const char *cut_condition(char *text)
{
    char *word = strstr(text, " if");
    while (word && word[3] != ' ' && word[3] != '\0')
        word = strstr(word + 1, " if");
    cut_at(text, word ?: text + strlen(text));
    return word ? word + strlen(" if") : NULL;
}

/* The same for " string=ARGUMENT". */
static char *cut_string(char *text)
{
    char *word = strstr(text, " string=");
    if (word)
        cut_at(text, word);
    return word ? word + strlen(" string=") : NULL;
}

static int apply_string(char *text, struct event_spec *spec, struct error *error)
{
    const char *length = cut_last(text, '/');
    if (!spec->path)
        return invalid(error, "only a uprobe or a USDT probe takes string=; the event `path` has a "
                              "syscall's paths");
    spec->extras.string = text_find(text, condition_field_names, EVENT_ARGUMENTS) + 1;
    spec->extras.string_length = text_find(length, condition_field_names, EVENT_ARGUMENTS) + 1;
    if (!spec->extras.string || (length && !spec->extras.string_length))
        return invalid(error, "write string=arg0, up to arg3; or string=arg0/arg1 where another "
                              "argument has the length");
    return 0;
}

static int apply_function(struct event_pattern *pattern, uint32_t function, struct error *error)
{
    if (!event_pattern_overlaps(pattern, DEBUGID_FUNCTION_MASK, function))
        return invalid(error, "the id's low two bits name another function; remove the suffix");
    pattern->mask |= DEBUGID_FUNCTION_MASK;
    pattern->values[0] |= function;
    pattern->values[1] |= function;
    return 0;
}

bool event_spec_may_be_end(const struct event_spec *spec)
{
    const struct catalog_entry *entry = catalog_find(spec->name ?: "");
    return spec->kind != EVENT_KIND_USDT && spec->kind != EVENT_KIND_TRACEPOINT &&
           (!entry || entry->has_ends) &&
           event_pattern_overlaps(&spec->pattern, DEBUGID_FUNCTION_MASK, EVENT_END);
}

static int apply_condition(const char *text, struct event_spec *spec, struct error *error)
{
    if (event_kind_counts(spec->kind))
        return invalid(error, "a counter or a breakpoint takes no condition; remove it");
    if (condition_parse(text, &spec->pattern, error) < 0)
        return error_code(error);
    if (!event_spec_may_be_end(spec) && condition_needs_end(&spec->pattern))
        return invalid(error, "only an end has ret and dur, and this event is never one; use :end, "
                              "or test arg0 to arg3");
    return 0;
}

static int parse(char *text, struct event_spec *spec, struct error *error)
{
    const char *condition = cut_condition(text);
    char *string = cut_string(text);
    const struct form *form = forms;
    while (!text_after(text, form->prefix))
        form++;
    char *body = text + strlen(form->prefix);
    int function = cut_suffix(body, form->kind);
    spec->kind = form->kind;
    spec->name = xstrdup(text);
    set_match(spec, DEBUGID_EVENT_MASK, 0);
    if (form->parse(body, spec, error) < 0 ||
        (function >= 0 && apply_function(&spec->pattern, function, error) < 0) ||
        (string && apply_string(string, spec, error) < 0))
        return error_code(error);
    return condition ? apply_condition(condition, spec, error) : 0;
}

int event_spec_parse(const char *text, struct event_spec *spec, struct error *error)
{
    *spec = (struct event_spec){.attr.size = sizeof(spec->attr)};
    if (strlen(text) > EVENT_TEXT_MAX)
        return invalid(error, "an event may take at most %d bytes", EVENT_TEXT_MAX);
    AUTO_FREE char *copy = xstrdup(text + strspn(text, " "));
    return parse(copy, spec, error) < 0 ? error_prefix(error, "\"%.300s\"", text) : 0;
}

int event_spec_weigh(struct event_spec *spec, enum condition_field field, struct error *error)
{
    struct event_pattern *pattern = &spec->pattern;
    spec->extras.weight = field + 1;
    if (event_kind_counts(spec->kind))
        return invalid(error, "a counter or a breakpoint weighs its count; remove the weight");
    if (field >= EVENT_ARGUMENTS && !event_spec_may_be_end(spec))
        return invalid(error, "only an end has ret and dur, and this event is never one; use :end, "
                              "or weigh arg0 to arg3");
    if (field >= EVENT_ARGUMENTS || condition_needs_end(pattern))
        return apply_function(pattern, EVENT_END, error);
    /* Unless a suffix has asked for the end, this leaves it out. */
    pattern->mask |= EVENT_END;
    return 0;
}

void event_spec_done(struct event_spec *spec)
{
    free(TAKE(spec->name));
    free(TAKE(spec->path));
    free(TAKE(spec->group));
    free(TAKE(spec->member));
}

bool event_pattern_overlaps(const struct event_pattern *pattern, __u32 mask, __u32 value)
{
    mask &= pattern->mask;
    return ((pattern->values[0] ^ value) & mask) == 0 || ((pattern->values[1] ^ value) & mask) == 0;
}

bool event_specs_overlap(const struct event_spec *left, const struct event_spec *right)
{
    const struct event_pattern *pattern = &right->pattern;
    if (left->kind != right->kind) {
        const struct event_spec *number = left->kind == EVENT_KIND_DEBUGID ? left : right;
        return number->kind == EVENT_KIND_DEBUGID &&
               event_pattern_overlaps(&number->pattern, DEBUGID_CLASS_MASK, CLASS_PROBE);
    }
    if (left->member && right->member && !text_equal(left->name, right->name))
        return false;
    return event_pattern_overlaps(&left->pattern, pattern->mask, pattern->values[0]) ||
           event_pattern_overlaps(&left->pattern, pattern->mask, pattern->values[1]);
}
