/* Protocol Buffers allows fields in any order, so each string, mapping, function and location is
 * written when it is first needed. */
#include "proto/query/pprof/pprof.h"

#include "proto/base/text.h"
#include "proto/query/calltree.h"
#include "proto/query/pprof/protobuf.h"

#include <errno.h>
#include <libdeflate.h>
#include <sys/param.h>

#define GZIP_LEVEL 6
/* For the allowance: the bytes of a location's id in a sample, and the copies of a location. */
#define LOCATION_ID_BYTES 3
#define LOCATION_COPIES 3

#define PROGRAM_DEPTH_MAX 32

enum field {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_TIME = 9,
    PROFILE_DURATION = 10,
    PROFILE_PERIOD_TYPE = 11,
    PROFILE_PERIOD = 12,
    PROFILE_COMMENT = 13,
    PROFILE_DEFAULT_SAMPLE_TYPE = 14,
    VALUE_TYPE = 1,
    VALUE_UNIT = 2,
    SAMPLE_LOCATIONS = 1,
    SAMPLE_VALUES = 2,
    SAMPLE_LABEL = 3,
    LABEL_KEY = 1,
    LABEL_STRING = 2,
    MAPPING_ID = 1,
    MAPPING_LIMIT = 3,
    MAPPING_FILE = 5,
    MAPPING_BUILD_ID = 6,
    MAPPING_HAS_FUNCTIONS = 7,
    MAPPING_HAS_INLINE_FRAMES = 10,
    LOCATION_ID = 1,
    LOCATION_MAPPING = 2,
    LOCATION_ADDRESS = 3,
    LOCATION_LINE = 4,
    LINE_FUNCTION = 1,
    LINE_NUMBER = 2,
    FUNCTION_ID = 1,
    FUNCTION_NAME = 2,
    FUNCTION_FILE = 4,
};

/* Each is 0 until it is known. Finding one reads a name, which may be long. */
struct symbol_ids {
    uint32_t function;
    uint32_t mapping;
};

struct pprof {
    struct buffer out;
    struct measure *measures; /* by index */
    size_t n_measures;
    struct table strings; /* each of these four has its id as its value */
    struct table mappings;
    struct table functions;
    struct table locations;

    /* These last for one part. */
    struct calltree tree;   /* a path is a location: a frame, and those that it was inlined into */
    uint32_t *location_ids; /* by node; 0 until it is known */
    size_t n_location_ids, location_ids_capacity;
    struct symbol_ids *ids; /* by symbol */
    size_t n_ids, ids_capacity;
    struct symbol_path path;
};

void pprof_free(struct pprof *pprof)
{
    if (!pprof)
        return;
    buffer_done(&pprof->out);
    free(pprof->measures);
    free(pprof->location_ids);
    free(pprof->ids);
    free(pprof->path.symbols);
    table_done(&pprof->strings);
    table_done(&pprof->mappings);
    table_done(&pprof->functions);
    table_done(&pprof->locations);
    free(pprof);
}

/* Gives KEY an id from 1, and returns whether it is new. */
static bool number(struct table *table, const void *key, size_t size, uint32_t *id)
{
    bool created = false;
    uint32_t *stored = table_insert(table, key, size, sizeof(*stored), &created);
    if (created)
        *stored = table_count(table);
    *id = *stored;
    return created;
}

/* pprof prints names to a terminal as they are, so they are made printable here. */
static uint32_t string_index(struct pprof *pprof, const char *text)
{
    uint32_t id = 0;
    text = text ?: "";
    if (number(&pprof->strings, text, strlen(text), &id)) {
        AUTO_BUFFER struct buffer printable = {0};
        text_append_printable(&printable, text);
        protobuf_move(&pprof->out, PROFILE_STRING, &printable);
    }
    return id - 1;
}

static uint32_t mapping_id(struct pprof *pprof, const struct stream_module *module)
{
    const uint32_t key[] = {string_index(pprof, module->path ?: module->name),
                            string_index(pprof, module->build_id)};
    uint32_t id = 0;
    if (number(&pprof->mappings, key, sizeof(key), &id)) {
        AUTO_BUFFER struct buffer mapping = {0};
        protobuf_put_uint(&mapping, MAPPING_ID, id);
        protobuf_put_uint(&mapping, MAPPING_LIMIT, INT64_MAX);
        protobuf_put_uint(&mapping, MAPPING_FILE, key[0]);
        protobuf_put_uint(&mapping, MAPPING_BUILD_ID, key[1]);
        /* These tell readers not to look for the binary. */
        for (int field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINE_FRAMES; field++)
            protobuf_put_uint(&mapping, field, true);
        protobuf_move(&pprof->out, PROFILE_MAPPING, &mapping);
    }
    return id;
}

static uint32_t function_id(struct pprof *pprof, const struct stream_frame *frame)
{
    const uint32_t key[] = {string_index(pprof, frame_label(frame)),
                            string_index(pprof, frame->file)};
    uint32_t id = 0;
    if (number(&pprof->functions, key, sizeof(key), &id)) {
        AUTO_BUFFER struct buffer function = {0};
        protobuf_put_uint(&function, FUNCTION_ID, id);
        protobuf_put_uint(&function, FUNCTION_NAME, key[0]);
        protobuf_put_uint(&function, FUNCTION_FILE, key[1]);
        protobuf_move(&pprof->out, PROFILE_FUNCTION, &function);
    }
    return id;
}

static void put_line(struct pprof *pprof, uint32_t symbol, struct buffer *location)
{
    AUTO_BUFFER struct buffer line = {0};
    const struct stream_frame *frame = pprof->tree.symbols.items[symbol].frame;
    struct symbol_ids *ids = &pprof->ids[symbol];
    ids->function = ids->function ?: function_id(pprof, frame);
    protobuf_put_uint(&line, LINE_FUNCTION, ids->function);
    protobuf_put_uint(&line, LINE_NUMBER, frame->line);
    protobuf_move(location, LOCATION_LINE, &line);
}

/* SYMBOLS are its frames, outermost first. Returns its id. */
static uint32_t put_location(struct pprof *pprof, const uint32_t *symbols, size_t count)
{
    while (pprof->n_ids < pprof->tree.symbols.count)
        *ARRAY_PUSH(pprof->ids, pprof->n_ids, pprof->ids_capacity) = (struct symbol_ids){0};
    const struct frame_symbol *innermost = &pprof->tree.symbols.items[symbols[count - 1]];
    AUTO_BUFFER struct buffer location = {0};
    if (innermost->kind != SYMBOL_MADE_UP) {
        struct symbol_ids *ids = &pprof->ids[symbols[count - 1]];
        ids->mapping = ids->mapping ?: mapping_id(pprof, innermost->frame->module);
        protobuf_put_uint(&location, LOCATION_MAPPING, ids->mapping);
    }
    protobuf_put_uint(&location, LOCATION_ADDRESS, innermost->frame->address);
    while (count > 0)
        put_line(pprof, symbols[--count], &location);
    allowance_spend(pprof->tree.symbols.allowance, ACCOUNT_MEMORY,
                    (double)(LOCATION_COPIES * location.length));
    uint32_t id = 0;
    if (number(&pprof->locations, location.data, location.length, &id)) {
        protobuf_put_uint(&location, LOCATION_ID, id);
        protobuf_move(&pprof->out, PROFILE_LOCATION, &location);
    }
    return id;
}

static uint32_t location_id(struct pprof *pprof, const uint32_t *symbols, size_t count)
{
    uint32_t node = calltree_add_calls(&pprof->tree, CALLTREE_ROOT, symbols, count);
    while (pprof->n_location_ids <= node)
        *ARRAY_PUSH(pprof->location_ids, pprof->n_location_ids, pprof->location_ids_capacity) = 0;
    if (pprof->location_ids[node] == 0)
        pprof->location_ids[node] = put_location(pprof, symbols, count);
    return pprof->location_ids[node];
}

static void append_locations(struct pprof *pprof, const struct sample_key *key, struct buffer *out)
{
    frame_symbols_trace(&pprof->tree.symbols, key, &pprof->path);
    const struct frame_symbol *symbols = pprof->tree.symbols.items;
    const uint32_t *path = pprof->path.symbols;
    for (size_t end = pprof->path.length, first = 0; end > 0; end = first) {
        first = end - 1;
        while (first > 0 && symbols[path[first]].frame->inlined &&
               symbols[path[first - 1]].kind != SYMBOL_MADE_UP)
            first--;
        protobuf_append_varint(out, location_id(pprof, path + first, end - first));
    }
}

static void put_value_type(struct pprof *pprof, enum field field, const char *type,
                           const char *unit)
{
    AUTO_BUFFER struct buffer message = {0};
    protobuf_put_uint(&message, VALUE_TYPE, string_index(pprof, type));
    protobuf_put_uint(&message, VALUE_UNIT, string_index(pprof, unit));
    protobuf_move(&pprof->out, field, &message);
}

static const char *type_of(const struct measure *measure)
{
    if (!measure->is_time)
        return measure->name;
    return measure->off_cpu > 0 ? "wall" : "cpu";
}

/* Each measure has a column of values, and time that includes waiting has its two parts as well. */
static void put_sample_types(struct pprof *pprof)
{
    put_value_type(pprof, PROFILE_SAMPLE_TYPE, "samples", "count");
    ARRAY_FOREACH (measure, pprof->measures, pprof->n_measures) {
        if (measure->is_time && measure->off_cpu > 0) {
            put_value_type(pprof, PROFILE_SAMPLE_TYPE, "cpu", measure->unit->long_name);
            put_value_type(pprof, PROFILE_SAMPLE_TYPE, "off_cpu", measure->unit->long_name);
        }
        put_value_type(pprof, PROFILE_SAMPLE_TYPE, type_of(measure), measure->unit->long_name);
    }
}

static void append_values(const struct pprof *pprof, const struct bucket *bucket,
                          struct buffer *values)
{
    protobuf_append_varint(values, bucket->samples);
    ARRAY_FOREACH (measure, pprof->measures, pprof->n_measures) {
        uint64_t weight = measure->index == bucket->key.measure->index ? bucket->weight : 0;
        if (measure->is_time && measure->off_cpu > 0) {
            protobuf_append_varint(values, bucket->key.off_cpu ? 0 : weight);
            protobuf_append_varint(values, bucket->key.off_cpu ? weight : 0);
        }
        protobuf_append_varint(values, weight);
    }
}

void pprof_put_label(struct pprof *pprof, struct buffer *sample, const char *key, const char *text)
{
    AUTO_BUFFER struct buffer label = {0};
    protobuf_put_uint(&label, LABEL_KEY, string_index(pprof, key));
    protobuf_put_uint(&label, LABEL_STRING, string_index(pprof, text));
    protobuf_move(sample, SAMPLE_LABEL, &label);
}

static void put_sample(struct pprof *pprof, const struct pprof_part *part,
                       const struct bucket *bucket)
{
    AUTO_BUFFER struct buffer sample = {0};
    AUTO_BUFFER struct buffer packed = {0};
    append_locations(pprof, &bucket->key, &packed);
    protobuf_move(&sample, SAMPLE_LOCATIONS, &packed);
    append_values(pprof, bucket, &packed);
    protobuf_move(&sample, SAMPLE_VALUES, &packed);
    part->put_labels(pprof, &sample, &bucket->key);
    protobuf_move(&pprof->out, PROFILE_SAMPLE, &sample);
}

/* A thread begins in a library, and is in its program a few frames on. */
static const struct stream_module *program_of(const struct stream_stack *stack)
{
    const struct stream_module *program = NULL;
    struct stack_cursor at = stack_seek(stack, MIN(stack->n_frames, PROGRAM_DEPTH_MAX));
    for (const struct stream_frame *frame; (frame = stack_next(&at));)
        if (frame->module != program && frame->module->name[0] != '[' &&
            !strstr(frame->module->name, ".so"))
            program = frame->module;
    return program;
}

/* Readers take the first mapping for the program. */
static void put_main_mapping(struct pprof *pprof, const struct buckets *buckets)
{
    CLEANUP(table_done) struct table weights = {0};
    const struct stream_module *heaviest = NULL;
    uint64_t most = 0;
    FOREACH_BUCKET (bucket, buckets) {
        const struct stream_module *program =
            bucket->key.ustack ? program_of(bucket->key.ustack) : NULL;
        if (!program)
            continue;
        uint64_t *weight = TABLE_INSERT(&weights, program, uint64_t, NULL);
        *weight += bucket->weight;
        heaviest = *weight >= most ? program : heaviest;
        most = MAX(most, *weight);
    }
    if (heaviest)
        mapping_id(pprof, heaviest);
}

static double size_of_sample(const struct pprof *pprof, const struct sample_key *key)
{
    return (double)(LOCATION_ID_BYTES * sample_key_depth(key) + pprof->n_measures);
}

static uint64_t put_samples(struct pprof *pprof, const struct pprof_part *part)
{
    FOREACH_BUCKET (bucket, part->buckets)
        allowance_spend(part->allowance, ACCOUNT_MEMORY, size_of_sample(pprof, &bucket->key));
    uint64_t n_left_out = 0;
    FOREACH_BUCKET (bucket, part->buckets) {
        if (allowance_is_spent(part->allowance) || pprof->out.length >= part->bytes_max)
            n_left_out += bucket->samples;
        else
            put_sample(pprof, part, bucket);
    }
    return n_left_out;
}

struct pprof *pprof_new(const struct measure *measures, size_t n_measures)
{
    struct pprof *pprof = XNEW(struct pprof, .measures = xcalloc(n_measures, sizeof(*measures)),
                               .n_measures = n_measures);
    for (size_t i = 0; i < n_measures; i++)
        pprof->measures[i] = measures[i];
    /* The first string must be the empty one. */
    string_index(pprof, "");
    put_sample_types(pprof);
    return pprof;
}

uint64_t pprof_add(struct pprof *pprof, const struct pprof_part *part)
{
    if (table_count(&pprof->mappings) == 0)
        put_main_mapping(pprof, part->buckets);
    pprof->tree = (struct calltree){{GRAIN_ADDRESS, .allowance = part->allowance}};
    pprof->n_location_ids = 0;
    pprof->n_ids = 0;
    uint64_t n_left_out = put_samples(pprof, part);
    calltree_done(&pprof->tree);
    return n_left_out;
}

void pprof_put_times(struct pprof *pprof, uint64_t wall_start, uint64_t duration)
{
    protobuf_put_uint(&pprof->out, PROFILE_TIME, wall_start);
    protobuf_put_uint(&pprof->out, PROFILE_DURATION, duration);
}

void pprof_put_period(struct pprof *pprof, const struct measure *measure)
{
    struct buffer *out = &pprof->out;
    put_value_type(pprof, PROFILE_PERIOD_TYPE, type_of(measure), measure->unit->long_name);
    protobuf_put_uint(out, PROFILE_PERIOD, measure->divisor);
    protobuf_put_uint(out, PROFILE_DEFAULT_SAMPLE_TYPE, string_index(pprof, type_of(measure)));
}

void pprof_put_comment(struct pprof *pprof, const char *text)
{
    protobuf_put_uint(&pprof->out, PROFILE_COMMENT, string_index(pprof, text));
}

int pprof_finish(const struct pprof *pprof, struct buffer *out, struct error *error)
{
    const struct buffer *plain = &pprof->out;
    if (plain->length > INT32_MAX)
        return error_set(
            error, ERROR_LIMIT_EXCEEDED,
            "a pprof profile holds at most 2 GiB; export a part, with --from and --to");
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(GZIP_LEVEL);
    if (!compressor)
        return error_from_errno(error, ENOMEM, "cannot compress the profile");
    size_t room = libdeflate_gzip_compress_bound(compressor, plain->length);
    char *start = buffer_reserve(out, room);
    out->length += libdeflate_gzip_compress(compressor, plain->data, plain->length, start, room);
    libdeflate_free_compressor(compressor);
    return 0;
}
