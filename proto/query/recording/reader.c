#include "proto/query/recording/reader.h"

#include "proto/base/duration.h"
#include "proto/base/text.h"
#include "proto/query/recording/unpacker.h"
#include "proto/query/stream/values.h"
#include "proto/wire/framing.h"

#include <fcntl.h>

struct reader {
    char *name;
    reader_voice *say;
    struct allowance allowance;
    struct unpacker unpacker;
    struct framing lines;
    size_t line_number;
    uint64_t total_weight;
    uint64_t deadline; /* 0 for none */
    struct decoder *decoder;
    struct quality quality;
    struct coverage coverage;
};

void reader_say_nothing(const char *format, ...)
{
}

int reader_open(const char *path, enum decoder_memory memory, reader_voice *say,
                struct reader **result, struct error *error)
{
    bool is_stdin = text_equal(path, "-");
    int fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_from_errno(error, errno, "cannot read %s (`kperfctl record` makes one)", path);
    struct reader *reader = XNEW(struct reader, .say = say);
    reader->name = xstrdup(is_stdin ? "standard input" : path);
    reader->unpacker.fd = fd;
    reader->lines = (struct framing){.style = FRAMING_LINES, .message_max = STREAM_LINE_MAX};
    reader->decoder = decoder_new(memory);
    if (!text_equal(getenv(STREAM_UNLIMITED_VARIABLE), "1")) {
        allowance_init(&reader->allowance);
        reader->unpacker.allowance = &reader->allowance;
        decoder_limit(reader->decoder, &reader->allowance);
    }
    *result = reader;
    return 0;
}

void reader_free(struct reader *reader)
{
    if (!reader)
        return;
    free(reader->name);
    unpacker_done(&reader->unpacker);
    framing_done(&reader->lines);
    decoder_free(reader->decoder);
    coverage_done(&reader->coverage);
    free(reader);
}

void reader_pace(struct reader *reader, uint64_t deadline, bool may_grow)
{
    reader->deadline = deadline;
    reader->unpacker.may_grow = may_grow;
}

static int next_line(struct reader *reader, struct span *line, struct error *error)
{
    for (;;) {
        int result = framing_next(&reader->lines, line, error);
        if (result < 0)
            return error_set(error, ERROR_LIMIT_EXCEEDED,
                             "%s: line %zu is longer than the limit of %zu bytes", reader->name,
                             reader->line_number + 1, STREAM_LINE_MAX);
        if (result > 0)
            return result;
        if (reader->deadline > 0 && clock_now() > reader->deadline)
            return -ETIME;
        result = unpacker_read(&reader->unpacker, &reader->lines.input, error);
        if (result < 0)
            return result == -EAGAIN ? result : error_prefix(error, "%s", reader->name);
        if (result > 0)
            continue;
        /* The last line counts without its newline, if it is whole. */
        *line = framing_rest(&reader->lines);
        reader->lines.consumed = reader->lines.input.length;
        reader->lines.searched = 0;
        return span_is_valid(*line);
    }
}

static int finish(struct reader *reader, struct error *error)
{
    const struct unpacker *unpacker = &reader->unpacker;
    const char *cause = unpacker->damage ? "it is another kind of file, or damaged from its start"
                                         : "it is empty, or cut before its first record";
    if (reader->line_number == 0)
        return error_set(error, ERROR_INVALID_CONFIG,
                         "%s holds no recording (%s); make one with `kperfctl record`",
                         reader->name, cause);
    reader->quality.is_damaged = unpacker->damage != NULL;
    if (unpacker->damage)
        reader->say("warning: %s is damaged (%s); using the %zu records before that", reader->name,
                    unpacker->damage, reader->line_number);
    else if (!reader->quality.has_summary)
        reader->say("warning: %s is truncated: it ends before its summary, because the recorder "
                    "was killed or the file was cut or damaged; using what it holds",
                    reader->name);
    else if (unpacker->state == UNPACKER_CUT)
        reader->say("warning: %s is truncated or damaged at its very end; using what it holds",
                    reader->name);
    return 0;
}

/* Views add these up, and take differences of the sums. */
static int check_totals(struct reader *reader, const struct stream_record *record,
                        struct error *error)
{
    reader->total_weight += record->weight;
    if (reader->total_weight <= STREAM_AMOUNT_MAX &&
        reader->quality.lost.count <= STREAM_AMOUNT_MAX)
        return 1;
    return error_set(error, ERROR_LIMIT_EXCEEDED,
                     "the %s add up to more than the limit of 2^63 - 1",
                     record->type == RECORD_LOST ? "lost counts" : "weights");
}

static int blame_line(const struct reader *reader, struct error *error)
{
    return error_prefix(error, "%s, line %zu", reader->name, reader->line_number);
}

/* As decoder_feed(). */
static int take_line(struct reader *reader, struct span line, struct stream_record *record,
                     struct error *error)
{
    struct allowance *allowance = reader_allowance(reader);
    int result = decoder_feed(reader->decoder, line, record, error);
    if (result < 0)
        return result;
    double size = (double)line.length * reader->unpacker.density;
    allowance_earn_line(allowance, size, result == 0);
    if (record->type == RECORD_STACK)
        allowance_earn_stack(allowance, size, line.length);
    if (!allowance_spend(allowance, ACCOUNT_LINES, 1) || result == 0)
        return allowance_check(allowance, error);
    quality_count_record(&reader->quality, record);
    coverage_take(&reader->coverage, record, allowance);
    return check_totals(reader, record, error);
}

int reader_next(struct reader *reader, struct stream_record *record, struct error *error)
{
    int result = reader_check(reader, error);
    while (result == 0) {
        struct span line;
        result = next_line(reader, &line, error);
        if (result <= 0)
            return result ?: finish(reader, error);
        reader->line_number++;
        /* Damage can look like a cut, and then turn a frame's last bytes into text. */
        if (reader->unpacker.state == UNPACKER_CUT && !span_is_valid(line)) {
            reader->line_number--;
            return finish(reader, error);
        }
        result = take_line(reader, line, record, error);
        if (result < 0)
            return blame_line(reader, error);
    }
    return result;
}

int reader_check(const struct reader *reader, struct error *error)
{
    return allowance_check(reader_allowance(reader), error) < 0
               ? error_prefix(error, "%s", reader->name)
               : 0;
}

int reader_check_encoding(const struct reader *reader, const struct stream_record *record,
                          struct error *error)
{
    return values_check_encoding(record->json, error) < 0 ? blame_line(reader, error) : 0;
}

struct allowance *reader_allowance(const struct reader *reader)
{
    return decoder_allowance(reader->decoder);
}

struct decoder *reader_decoder(const struct reader *reader)
{
    return reader->decoder;
}

const struct quality *reader_quality(const struct reader *reader)
{
    return &reader->quality;
}

const struct coverage *reader_coverage(const struct reader *reader)
{
    return &reader->coverage;
}

const char *reader_name(const struct reader *reader)
{
    return reader->name;
}
