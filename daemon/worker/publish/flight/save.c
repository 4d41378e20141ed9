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
    window_done(&save->window);
    free(save);
}

/* The answer has no newline, which is how the daemon tells it from a record. */
static void answer(struct output *output, const struct save *save, uint64_t n_skipped)
{
    struct buffer *out = &output->filling;
    json_open(out, NULL, '{');
    json_open(out, "result", '{');
    json_put_bool(out, "saved", save != NULL);
    if (save && save->cause[0] != '\0') {
        json_put_string(out, "cause", save->cause);
        json_put_uint(out, "time", save->cause_time);
    }
    json_put_uint(out, "skipped", n_skipped);
    buffer_append_string(out, "}}");
    output->closing = true;
}

void save_send_nothing(struct output *output, uint64_t n_skipped)
{
    answer(output, NULL, n_skipped);
}

bool save_may_begin(struct saves *saves, struct output *output)
{
    if (saves->n_sending < SAVES_AT_ONCE_MAX)
        return true;
    struct error error;
    error_format(&error, ERROR_BUSY,
                 "%d saves of this session are still being read; try again when one has finished",
                 SAVES_AT_ONCE_MAX);
    output_fail(output, &error);
    return false;
}

static void refill(struct output *output)
{
    const struct sending *sending = output->user;
    struct entry entry;
    while (output_queued(output) < SAVE_BATCH_BYTES) {
        if (!window_next(&sending->save->window, &entry)) {
            output_end_stream(output);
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

static void put_earlier_notes(struct saves *saves, struct output *output,
                              const struct window *window)
{
    struct buffer *out = &output->filling;
    ARRAY_FOREACH (note, saves->notes, saves->n_notes) {
        if (note->facts.time >= window->from)
            break;
        buffer_append(out, note->text, note->text_length);
        buffer_append_char(out, '\n');
    }
    if (window->is_cut)
        output_put_note(output, window->from,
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
    output_begin_stream(output, config);
    put_earlier_notes(saves, output, &save->window);
}
