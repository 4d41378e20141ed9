/* `kperfctl export`: a recording in another tool's format. */
#include "proto/query/pprof/export.h"
#include "client/cli/terminal.h"
#include "client/commands/commands.h"
#include "client/views/formats.h"
#include "client/views/page/page.h"
#include "client/views/preview.h"
#include "client/views/source_files.h"
#include "proto/base/text.h"

#define FORMAT_NAMES "folded, html, pprof, perfetto or perf-script"

static int pprof_export(struct input *input, struct sink *sink, struct error *error)
{
    return input_read_all(input, error) ?: pprof_write(input, &sink->text, error);
}

static const struct format {
    const char *name;
    int (*write)(struct input *input, struct sink *sink,
                 struct error *error); /* null for the page */
    bool is_binary;
    bool shows_intervals; /* events or stalls, so it is of use without samples */
    bool writes_as_it_reads;
} formats[] = {
    {"folded", folded_export},
    {"html", .shows_intervals = true},
    {"pprof", pprof_export, .is_binary = true},
    {"perfetto", perfetto_export, .shows_intervals = true, .writes_as_it_reads = true},
    {"perf-script", perf_script_export},
};

static int choose_format(const struct arguments *arguments, const struct format **format,
                         struct error *error)
{
    const char *names[ARRAY_LENGTH(formats)];
    for (size_t i = 0; i < ARRAY_LENGTH(formats); i++)
        names[i] = formats[i].name;
    int index = 0;
    int found = arguments_choice(arguments, "format", names, ARRAY_LENGTH(names), &index, error);
    if (found == 0)
        return usage_error(error, "export needs --format " FORMAT_NAMES);
    *format = &formats[index];
    return found;
}

static int run(const struct arguments *arguments, struct error *error)
{
    const struct format *format = NULL;
    const char *sources = arguments_value(arguments, "source");
    struct filter filter;
    AUTO_INPUT struct input input = {0};
    if (choose_format(arguments, &format, error) < 0 ||
        filter_from_arguments(arguments, format->write != NULL, true, &filter, error) < 0 ||
        source_check_folder(sources, error) < 0)
        return USAGE_ERROR;
    if (sources && format->write)
        return usage_error(error, "only the html format can hold source; remove --source");
    const char *output = arguments_value(arguments, "output") ?: "-";
    if (format->is_binary && text_equal(output, "-") && isatty(STDOUT_FILENO))
        return usage_error(error, "%s is a binary format; give -o FILE, or a pipe", format->name);

    const char *path = arguments->operands[0] ?: DEFAULT_RECORDING;
    AUTO_DESTINATION struct destination destination = {0};
    AUTO_SINK struct sink sink = {.destination = &destination};
    bool previews = format->writes_as_it_reads && filter.needs_coverage;
    if ((previews && preview_make_possible(&path, error) < 0) ||
        input_open(&input, path, &filter, terminal_say, error) < 0 ||
        sink_open_destination(&destination, output, path, error) < 0 ||
        (previews && preview_read_window(&input.selection, path, error) < 0))
        return error_code(error);
    if (format->write)
        decoder_span_modules(reader_decoder(input.reader));
    int result = format->write ? format->write(&input, &sink, error)
                               : page_export(&input, sources, &sink, error);
    if (result < 0 || reader_check(input.reader, error) < 0 || sink_finish(&sink, error) < 0)
        return error_code(error);
    if (reader_quality(input.reader)->samples == 0 && !format->shows_intervals)
        input_explain_no_samples(&input);
    input_print_quality(&input);
    return EXIT_SUCCESS;
}

const struct command export_command = {
    .name = "export",
    .synopsis = "--format FORMAT [-o OUT] [FILTER...] [FILE]",
    .summary = "Convert a recording for a browser or another tool",
    .details = "folded       one line for each stack, for flame graph scripts and speedscope\n"
               "html         one offline page: flame graph, callers, lines, stalls and events\n"
               "pprof        for pprof, Pyroscope and Parca\n"
               "perfetto     Chrome trace events: samples, syscalls, signposts and stalls\n"
               "perf-script  the text of `perf script`, for the Firefox Profiler and speedscope\n",
    .examples = "kperfctl export --format html -o profile.html\n"
                "kperfctl export --format folded --queue app.db | flamegraph.pl > db.svg\n"
                "kperfctl export --format pprof -o cpu.pb.gz app.kperf\n",
    .options = {(const struct option_spec[]){
                    {"format", 'f', "FORMAT", FORMAT_NAMES},
                    {"output", 'o', "OUT", "where to write (default: standard output)"},
                    {"source", 0, "PATH", "put this folder's hot lines of source in the page"},
                    {0}},
                sample_options, stack_options, interval_options, window_options},
    .operands_max = 1,
    .run = run,
};
