#include "daemon/worker/publish/flight/past.h"

#include <sys/param.h>

/* Each stored entry is a struct entry without its unused holes, then its text, then padding. */
struct chunk {
    TAILQ_ENTRY(chunk) link;
    size_t n_references;
    struct dictionary *dictionary;
    uint64_t latest;
    size_t length;
    size_t capacity;
    _Alignas(struct entry) char data[];
};

static size_t head_size(const struct entry *entry)
{
    return offsetof(struct entry, holes) + entry->n_holes * sizeof(entry->holes[0]);
}

static size_t stored_size(const struct entry *entry)
{
    return roundup(head_size(entry) + entry->text_length, _Alignof(struct entry));
}

static void chunk_unref(struct chunk *chunk)
{
    if (!chunk || --chunk->n_references > 0)
        return;
    dictionary_unref(chunk->dictionary);
    free(chunk);
}

static void drop_oldest(struct past *past)
{
    struct chunk *oldest = TAILQ_FIRST(&past->chunks);
    const struct chunk *next = TAILQ_NEXT(oldest, link);
    TAILQ_REMOVE(&past->chunks, oldest, link);
    past->bytes -= oldest->capacity;
    past->n_dictionaries -= !next || next->dictionary != oldest->dictionary;
    chunk_unref(oldest);
}

static struct chunk *add_chunk(struct past *past, struct dictionary *dictionary, size_t capacity)
{
    const struct chunk *last = TAILQ_LAST(&past->chunks, chunk_list);
    past->n_dictionaries += !last || last->dictionary != dictionary;
    past->bytes += capacity;
    struct chunk *chunk = xmalloc(sizeof(*chunk) + capacity);
    *chunk = (struct chunk){
        .n_references = 1, .dictionary = dictionary_ref(dictionary), .capacity = capacity};
    TAILQ_INSERT_TAIL(&past->chunks, chunk, link);

    while (TAILQ_FIRST(&past->chunks) != chunk &&
           (past->bytes > past->bytes_max || past->n_dictionaries > PAST_DICTIONARIES_MAX)) {
        past->crowded_until = TAILQ_FIRST(&past->chunks)->latest + 1;
        drop_oldest(past);
    }
    return chunk;
}

void past_add(struct past *past, const struct entry *entry)
{
    size_t size = stored_size(entry);
    if (TAILQ_EMPTY(&past->chunks))
        TAILQ_INIT(&past->chunks);
    struct chunk *chunk = TAILQ_LAST(&past->chunks, chunk_list);
    if (!chunk || chunk->dictionary != entry->dictionary || chunk->length + size > chunk->capacity)
        chunk = add_chunk(past, entry->dictionary, MAX(size, PAST_CHUNK_BYTES));
    char *place = chunk->data + chunk->length;
    memcpy(place, entry, head_size(entry));
    memcpy(place + head_size(entry), entry->text, entry->text_length);
    chunk->length += size;
    chunk->latest = entry->facts.time;
}

void past_forget_before(struct past *past, uint64_t time)
{
    while (!TAILQ_EMPTY(&past->chunks) && TAILQ_FIRST(&past->chunks)->latest < time)
        drop_oldest(past);
}

void slice_init(struct slice *slice, const struct past *past, uint64_t from, uint64_t to)
{
    *slice = (struct slice){
        .from = MAX(from, past->crowded_until), .to = to, .is_cut = past->crowded_until > from};
    size_t capacity = 0;
    struct chunk *chunk;
    TAILQ_FOREACH (chunk, &past->chunks, link) {
        if (chunk->latest < slice->from)
            continue;
        chunk->n_references++;
        *ARRAY_PUSH(slice->chunks, slice->n_chunks, capacity) = chunk;
        slice->last_length = chunk->length;
    }
}

static void read_entry(const char *place, struct entry *entry)
{
    memcpy(entry, place, offsetof(struct entry, holes));
    memcpy(entry, place, head_size(entry));
    entry->text = place + head_size(entry);
}

bool slice_next(struct slice *slice, struct entry *entry)
{
    while (slice->index < slice->n_chunks) {
        const struct chunk *chunk = slice->chunks[slice->index];
        bool is_last = slice->index == slice->n_chunks - 1;
        if (slice->offset == (is_last ? slice->last_length : chunk->length)) {
            chunk_unref(TAKE(slice->chunks[slice->index]));
            slice->index++;
            slice->offset = 0;
            continue;
        }
        read_entry(chunk->data + slice->offset, entry);
        slice->offset += stored_size(entry);
        if (entry->facts.time >= slice->from)
            return entry->facts.time <= slice->to;
    }
    return false;
}

void slice_done(struct slice *slice)
{
    ARRAY_FOREACH (chunk, slice->chunks, slice->n_chunks)
        chunk_unref(*chunk);
    free(slice->chunks);
    *slice = (struct slice){0};
}
