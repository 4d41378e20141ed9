#include "daemon/code/module/excerpts.h"

#include "daemon/host/budget.h"

/* About what one takes, beside its bytes. */
#define EXCERPT_COST 256
#define EXCERPT_LIFE (2ULL << EXCERPT_PERIOD_BITS)

static void drop_part(struct excerpts *excerpts, struct bytes *part)
{
    excerpts->bytes -= part->size;
    free((void *)part->data);
}

static void drop(struct excerpts *excerpts, struct excerpt *excerpt)
{
    ARRAY_FOREACH (part, excerpt->parts, EXCERPT_PARTS_MAX)
        drop_part(excerpts, part);
    excerpts->bytes -= EXCERPT_COST;
    table_remove(&excerpts->by_key, excerpt);
}

static void make_room(struct excerpts *excerpts, uint64_t time, struct notes *notes)
{
    for (struct excerpt *oldest; (oldest = table_first(&excerpts->by_key));
         drop(excerpts, oldest)) {
        if (oldest->time + EXCERPT_LIFE < time)
            continue;
        if (excerpts->bytes <= budget_share(EXCERPTS_BYTES_MAX))
            return;
        notes_add(notes, "too much Python code ran at once, so some frames may be \"[unknown]\"; "
                         "narrow the target");
    }
}

void excerpts_add(struct excerpts *excerpts, const struct raw_excerpt *raw, struct notes *notes)
{
    if (raw->part >= EXCERPT_PARTS_MAX)
        return;
    make_room(excerpts, raw->header.time, notes);
    /* It moves to the end. */
    struct excerpt moved = {0};
    struct excerpt *known = TABLE_FIND(&excerpts->by_key, raw->key);
    if (known) {
        moved = *known;
        table_remove(&excerpts->by_key, known);
    }
    drop_part(excerpts, &moved.parts[raw->part]);
    moved.parts[raw->part] = (struct bytes){xcopy(raw->bytes, raw->length), raw->length};
    moved.time = raw->header.time;
    excerpts->bytes += raw->length + (known ? 0 : EXCERPT_COST);
    *TABLE_INSERT(&excerpts->by_key, raw->key, struct excerpt, NULL) = moved;
}

const struct excerpt *excerpts_find(const struct excerpts *excerpts, uint64_t key)
{
    return TABLE_FIND(&excerpts->by_key, key);
}

void excerpts_done(struct excerpts *excerpts)
{
    TABLE_FOREACH (struct excerpt, excerpt, &excerpts->by_key)
        drop(excerpts, excerpt);
}
