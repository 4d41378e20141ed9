#include "daemon/code/runtime/v8/function.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#define ANONYMOUS "(anonymous)"
/* While a debugger or a coverage tool is at work, this is between a function and its script. */
#define DEBUG_INFO_SCRIPT 24
/* Indexes in a scope's description. From the first of the two on, its place in the script comes
 * before its locals, and not after its names. */
#define SCOPE_LOCAL_COUNT 2
#define SCOPE_POSITION 3
/* With this many locals, their names are in a table of their own. */
#define SCOPE_LISTED_NAMES_MAX 75

struct function_parts {
    uint64_t name; /* these two are strings, or else there is none */
    uint64_t inferred_name;
    int32_t position; /* negative if unknown */
};

static uint64_t scope_item(const struct v8_heap *heap, uint64_t scope, size_t index)
{
    return v8_field(heap, scope, (1 + index) * V8_WORD);
}

/* After the locals come its name and that name's slot, and then, unless it is a whole script's, the
 * name that was inferred from where it is assigned. */
static struct function_parts read_scope(const struct v8_heap *heap, uint64_t scope)
{
    size_t first_local = heap->build.constants[V8_SCOPE_FIRST_LOCAL];
    size_t n_locals = (uint32_t)v8_number(scope_item(heap, scope, SCOPE_LOCAL_COUNT));
    size_t at = first_local + n_locals + (n_locals < SCOPE_LISTED_NAMES_MAX ? n_locals : 1);
    struct function_parts parts = {scope_item(heap, scope, at), scope_item(heap, scope, at + 2)};
    at += v8_is_number(parts.inferred_name) ? 2 : 3;
    uint64_t position = scope_item(heap, scope, first_local > SCOPE_POSITION ? SCOPE_POSITION : at);
    parts.position = v8_is_number(position) ? v8_number(position) : -1;
    return parts;
}

/* 0 unless SHARED describes a function, and its script is of TYPE. */
static uint64_t find_script(const struct v8_heap *heap, uint64_t shared, enum v8_constant type)
{
    if (!v8_has_type(heap, shared, V8_TYPE_SHARED))
        return 0;
    uint64_t script = v8_field(heap, shared, heap->build.constants[V8_SHARED_SCRIPT]);
    if (!v8_has_type(heap, script, type) && v8_field(heap, script, V8_WORD) == shared)
        script = v8_field(heap, script, DEBUG_INFO_SCRIPT);
    return v8_has_type(heap, script, type) ? script : 0;
}

bool js_function_is_built_in(const struct v8_heap *heap, uint64_t shared)
{
    return find_script(heap, shared, V8_TYPE_ODDBALL) != 0;
}

uint32_t js_function_stamp(const struct v8_heap *heap, uint64_t shared)
{
    size_t offset = heap->build.constants[V8_SHARED_SCRIPT];
    return v8_stamp(v8_field(heap, v8_field(heap, shared, offset), V8_SCRIPT_ID),
                    v8_field(heap, shared, offset + V8_SHARED_NUMBER_FROM_SCRIPT));
}

static const struct language_frame *describe(const struct v8_heap *heap, struct scripts *scripts,
                                             uint64_t scope, uint64_t script,
                                             const struct language_frame *inlined_into,
                                             struct lexicon *lexicon)
{
    AUTO_BUFFER struct buffer name = {0};
    AUTO_BUFFER struct buffer file = {0};
    uint64_t n_failures = heap->remote->n_failures;
    if (!v8_has_type(heap, scope, V8_TYPE_SCOPE))
        return NULL;
    struct function_parts parts = read_scope(heap, scope);
    uint64_t string = v8_string_length(heap, parts.name) > 0 ? parts.name : parts.inferred_name;
    if ((v8_string_length(heap, string) > 0 && !v8_name_append(heap, string, &name)) ||
        !script_append_name(heap, script, &file))
        return NULL;
    int32_t line =
        parts.position < 0 ? 0 : scripts_find_line(scripts, heap, script, parts.position);
    /* Without its line, it would pass for a namesake of itself. */
    if (line < 0 || heap->remote->n_failures != n_failures)
        return NULL;
    return lexicon_add(lexicon, &(struct language_frame){
                                    .function = name.length > 0 ? buffer_string(&name) : ANONYMOUS,
                                    .file = buffer_string(&file),
                                    .first_line = line,
                                    .line = line,
                                    .inlined_into = inlined_into,
                                });
}

/* What is collected leaves its memory to the next function. Being compiled changes none of these.
 */
static bool may_be_another(const struct v8_heap *heap, uint64_t shared, uint64_t script)
{
    uint64_t field = shared - V8_OBJECT_TAG + heap->build.constants[V8_SHARED_SCRIPT];
    uint64_t number = field + V8_SHARED_NUMBER_FROM_SCRIPT + sizeof(uint32_t);
    remote_number(heap->remote, number, sizeof(uint32_t));
    return remote_is_in_flux(heap->remote, field, V8_WORD) ||
           remote_is_in_flux(heap->remote, number, sizeof(uint32_t)) ||
           remote_is_in_flux(heap->remote, script - V8_OBJECT_TAG + V8_SCRIPT_ID, V8_WORD);
}

const struct language_frame *js_function_describe(const struct v8_heap *heap,
                                                  struct scripts *scripts, uint64_t shared,
                                                  const struct language_frame *inlined_into,
                                                  struct lexicon *lexicon)
{
    uint64_t script = find_script(heap, shared, V8_TYPE_SCRIPT);
    uint64_t scope = v8_field(heap, shared, heap->build.constants[V8_SHARED_SCOPE]);
    const uint64_t traits[] = {heap->serial, shared, scope, v8_field(heap, script, V8_SCRIPT_ID)};
    if (script == 0 || may_be_another(heap, shared, script))
        return NULL;
    struct lexicon_key key = {XXH3_64bits(traits, sizeof(traits)), (uintptr_t)inlined_into};
    return lexicon_recall(lexicon, key)
               ?: lexicon_remember(lexicon, key,
                                   describe(heap, scripts, scope, script, inlined_into, lexicon));
}
