#include "daemon/worker/publish/flight/save.h"

#define SAVE_BATCH_BYTES (512 * KIB)

struct sending {
    struct saves *saves;
    struct save *save;
    uint64_t n_skipped;
};

void save_remember_note(struct saves *saves, const struct entry *note)
{
    if (saves->n_notes == SAVED_NOTES_MAX || note->n_holes > 0)
        return;
    saves->notes[saves->n_notes++] = (struct entry){.facts = note->facts,
                                                    .text = xcopy(note->text, note->text_length),
                                                    .text_length = note->text_length};
}

void save_free(struct save *save)
{
    slice_done(&save->slice);
    free(save);
}

static void answer(struct output *output, const struct save *save, uint64_t n_skipped)
{
    save_put_result(&output->filling, save != NULL, save ? save->cause : "",
                    save ? save->cause_time : 0, n_skipped);
    output->closing = true;
}

void save_send_nothing(struct output *output, uint64_t n_skipped)
{
    answer(output, NULL, n_skipped);
}

int save_check_room(const struct saves *saves, struct error *error)
{
    return saves->n_sending < SAVES_AT_ONCE_MAX ? 0 : save_refuse_busy(SAVES_AT_ONCE_MAX, error);
}

static void refill(struct output *output)
{
    const struct sending *sending = output->user;
    struct entry entry;
    while (output_queued(output) < SAVE_BATCH_BYTES) {
        if (!slice_next(&sending->save->slice, &entry)) {
            output_end_stream(output, sending->save->slice.to);
            answer(output, sending->save, sending->n_skipped);
            return;
        }
        output_put(output, &entry);
    }
}

static void release(struct output *output)
{
    struct sending *sending = output->user;
    save_free(sending->save);
    sending->saves->n_sending--;
    free(sending);
}

static void put_earlier_notes(struct saves *saves, struct output *output, const struct slice *slice)
{
    struct buffer *out = &output->filling;
    ARRAY_FOREACH (note, saves->notes, saves->n_notes) {
        if (note->facts.time >= slice->from)
            break;
        buffer_append(out, note->text, note->text_length);
        buffer_append_char(out, '\n');
    }
    if (slice->is_cut)
        output_put_note(output, slice->from,
                        "the ring ran out of room, so this starts later than \"keep\" asks; raise "
                        "\"buffer_bytes\", or record less");
}

void save_send(struct saves *saves, struct save *save, struct output *output, const char *config,
               uint64_t n_skipped)
{
    output->user = XNEW(struct sending, saves, save, n_skipped);
    output->refill = refill;
    output->release = release;
    saves->n_sending++;
    output_begin_stream(output, config, save->slice.from);
    put_earlier_notes(saves, output, &save->slice);
    if (save->shortfall[0] != '\0')
        output_put_note(output, save->slice.from, save->shortfall);
}
