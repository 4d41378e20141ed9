#include "client/views/page/page.h"

#include "client/cli/terminal.h"

extern const char page_template[];
extern const char page_style[];
extern const char page_script[];

/* Copies the template up to MARK, and returns what follows it. */
static const char *copy_until(const char *template, const char *mark, struct buffer *out)
{
    const char *found = strstr(template, mark);
    buffer_append(out, template, found - template);
    return found + strlen(mark);
}

static int assemble(const struct page_content *content, struct sink *sink, struct error *error)
{
    CLEANUP(page_data_done) struct page_data data = {0};
    page_data_build(&data, content);
    if (reader_check(content->input->reader, error) < 0 ||
        (content->before && reader_check(content->before->reader, error) < 0))
        return error_code(error);
    const char *rest = copy_until(page_template, "@STYLE@", &sink->text);
    buffer_append_string(&sink->text, page_style);
    rest = copy_until(rest, "@DATA@", &sink->text);
    page_data_write(&data, sink);
    rest = copy_until(rest, "@SCRIPT@", &sink->text);
    buffer_append_string(&sink->text, page_script);
    buffer_append_string(&sink->text, rest);
    return 0;
}

int page_export(struct input *input, const char *source_folder, struct sink *sink,
                struct error *error)
{
    CLEANUP(table_done) struct table notes = {0};
    AUTO_BUFFER struct buffer note = {0};
    struct stream_record record;
    int result;
    const struct filter *filter = &input->selection.filter;
    /* Stalls and events are left out where the filter could not be applied to them. */
    input->store.wants = (struct store_wants){.timeline = true,
                                              .events = !filter_needs_samples(filter) &&
                                                        !filter_needs_stacks(filter),
                                              .stalls = !filter_needs_samples(filter)};
    input_keep_all_frames(input);
    while ((result = input_next(input, &record, error)) > 0) {
        if (record_is_plain_note(&record) &&
            span_string(span_member(record.json, "message"), &note) &&
            allowance_keep_text(input->store.profile.allowance, note.data))
            table_intern(&notes, note.data, note.length);
    }
    return result
               ?: assemble(&(struct page_content){.input = input,
                                                  .warnings = &input->selection.remarks,
                                                  .notes = notes,
                                                  .source_folder = source_folder},
                           sink, error);
}

int page_write_recording(const char *path, struct destination *page, struct error *error)
{
    AUTO_INPUT struct input input = {0};
    const struct filter filter = {.frames.shown = FRAMES_LANGUAGE};
    AUTO_SINK struct sink sink = {.destination = page};
    if (input_open(&input, path, &filter, terminal_say, error) < 0 ||
        page_export(&input, NULL, &sink, error) < 0)
        return error_code(error);
    return sink_finish(&sink, error);
}

int page_write_difference(const struct page_content *content, struct destination *page,
                          struct error *error)
{
    AUTO_SINK struct sink sink = {.destination = page};
    return assemble(content, &sink, error) ?: sink_finish(&sink, error);
}
