#include "client/views/page/data.h"

#include "client/views/page/builder.h"
#include "proto/base/json/write.h"
#include "proto/base/text.h"

/* Its folder is named only where that tells it from OTHER, which may be null. */
static const char *name_of(const struct input *input, const struct input *other)
{
    const char *path = text_equal(input->path, "-") ? "profile" : input->path;
    const char *name = basename(path);
    if (!other || name == path || !text_equal(name, basename(other->path)))
        return name;
    const char *slash = memrchr(path, '/', name - 1 - path);
    return slash ? slash + 1 : path;
}

static void put_recording(struct page_builder *builder, const char *key, const struct input *input,
                          const struct input *other)
{
    struct buffer *out = builder->out;
    const struct quality *quality = reader_quality(input->reader);
    AUTO_BUFFER struct buffer text = {0};
    builder_turn_to(builder, input);
    json_open(out, key, '{');
    struct window window = input->selection.window;
    const struct chronology *chronology = &reader_coverage(input->reader)->chronology;
    json_put_string(out, "name", name_of(input, other));
    if (other && other->reader == input->reader)
        json_put_string(out, "window",
                        chronology_describe(chronology, window.from, window.to).text);
    quality_describe(quality, &text);
    if (quality->is_damaged)
        buffer_append_string(&text, "; the recording is damaged, and this is the part before that");
    else if (!quality->has_summary)
        buffer_append_string(&text, "; the recording is truncated");
    json_put_string(out, "quality", buffer_string(&text));
    page_put_clock(builder, input);
    page_put_samples(builder, &input->store);
    json_close(out, '}');
}

static void put_window(struct buffer *out, const struct filter *filter)
{
    const struct moment moments[] = {filter->start, filter->end};
    ARRAY_FOREACH (moment, moments, ARRAY_LENGTH(moments))
        if (moment->text)
            json_put_string(out, text_after(moment->name, "--"), moment->text);
}

/* By the names of the options. One that takes no value has "". */
static void put_filter(struct buffer *out, const struct page_content *content)
{
    const struct filter *filter = &content->input->selection.filter;
    json_open(out, "filter", '{');
    json_put_string(out, "pid", filter->pid);
    json_put_string(out, "process", filter->process);
    json_put_string(out, "thread", filter->thread);
    json_put_string(out, "queue", filter->queue);
    json_put_string(out, "measure", filter->measure);
    json_put_string(out, "focus", filter->focus);
    json_put_string(out, "ignore", filter->ignore);
    json_put_string(out, "during", filter->during);
    if (content->before && content->before->reader == content->input->reader)
        put_window(out, &content->before->selection.filter);
    put_window(out, filter);
    json_put_string(out, "on-cpu", filter->state == FILTER_ON_CPU ? "" : NULL);
    json_put_string(out, "off-cpu", filter->state == FILTER_OFF_CPU ? "" : NULL);
    json_put_string(out, "no-inline", filter->frames.hides_inlined ? "" : NULL);
    json_close(out, '}');
}

static bool has_language(const struct input *input)
{
    return input && decoder_has_language(reader_decoder(input->reader));
}

void page_data_build(struct page_data *data, const struct page_content *content)
{
    struct buffer *out = &data->json;
    const struct input *input = content->input;
    CLEANUP(builder_done)
    struct page_builder builder = {out,
                                   {{GRAIN_LINE, .across_modules = content->before != NULL}},
                                   has_language(input) || has_language(content->before)};
    json_open(out, NULL, '{');
    put_filter(out, content);
    json_put_key(out, "scale");
    buffer_printf(out, "%.9g", content->scale > 0 ? content->scale : 1);
    json_put_string(out, "shown", frames_shown_names[input->selection.filter.frames.shown]);
    json_put_flags(out, "choices", (1U << builder_count_choices(&builder)) - 1, frames_shown_names,
                   FRAMES_COUNT);
    if (content->before)
        put_recording(&builder, "before", content->before, input);
    put_recording(&builder, "recording", input, content->before);
    page_put_stalls(&builder, &input->store);
    page_put_events(&builder, &input->store);
    if (content->source_folder)
        page_put_sources(&builder, content->source_folder, input_wall_start(input));
    builder_finish(&builder, &data->nodes_offset);
    data->nodes = TAKE(builder.tree.nodes);
    data->n_nodes = builder.tree.n_nodes;
    json_open(out, "notes", '[');
    FOREACH_MESSAGE (warning, content->warnings)
        json_put_string(out, NULL, warning);
    TABLE_FOREACH (void, note, &content->notes)
        json_put_string(out, NULL, table_key(note));
    json_close(out, ']');
    json_close(out, '}');
}

/* Without a "<", no name can close the script element or open a comment in it. */
static void write_json(const char *json, const char *end, struct sink *sink)
{
    for (const char *bracket; (bracket = memchr(json, '<', end - json)); json = bracket + 1) {
        buffer_append(&sink->text, json, bracket - json);
        buffer_append_string(&sink->text, "\\u003c");
        sink_drain(sink);
    }
    buffer_append(&sink->text, json, end - json);
}

void page_data_write(const struct page_data *data, struct sink *sink)
{
    const char *json = data->json.data;
    write_json(json, json + data->nodes_offset, sink);
    for (size_t node = CALLTREE_ROOT + 1; node < data->n_nodes; node++) {
        json_put_uint(&sink->text, NULL, node - data->nodes[node].parent);
        json_put_uint(&sink->text, NULL, data->nodes[node].symbol);
        sink_drain(sink);
    }
    write_json(json + data->nodes_offset, json + data->json.length, sink);
}

void page_data_done(struct page_data *data)
{
    buffer_done(&data->json);
    free(data->nodes);
}
