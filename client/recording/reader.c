#include "client/recording/reader.h"

#include "client/cli/terminal.h"
#include "proto/rpc/framing.h"
#include "proto/util/text.h"

#include <fcntl.h>
#include <zstd.h>

#define CHUNK_BYTES (128 * KIB)

struct reader {
    char *name;
    int fd;
    enum {
        FORM_UNKNOWN,
        FORM_PLAIN,
        FORM_ZSTD
    } form;
    ZSTD_DCtx *decompressor;
    ZSTD_inBuffer input;
    bool may_have_output; /* the decompressor filled its last chunk */
    const char *damage;   /* why reading stopped early, or null */
    struct framing lines;
    size_t line_number;
    struct decoder *decoder;
    struct quality quality;
    char chunk[CHUNK_BYTES];
};

int reader_open(const char *path, enum decoder_memory memory, struct reader **result,
                struct error *error)
{
    bool is_stdin = text_equal(path, "-");
    int fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_from_errno(error, errno, "cannot read %s (`kperfctl record` makes one)", path);
    struct reader *reader = xcalloc(1, sizeof(*reader));
    reader->name = xstrdup(is_stdin ? "standard input" : path);
    reader->fd = fd;
    reader->decompressor = ZSTD_createDCtx();
    reader->lines = (struct framing){.style = FRAMING_LINES, .message_max = STREAM_LINE_MAX};
    reader->decoder = decoder_new(memory);
    *result = reader;
    return 0;
}

void reader_free(struct reader *reader)
{
    if (!reader)
        return;
    free(reader->name);
    close(reader->fd);
    ZSTD_freeDCtx(reader->decompressor);
    framing_done(&reader->lines);
    decoder_free(reader->decoder);
    free(reader);
}

/* Adds some text to the lines. Returns 0 when there is no more. */
static int fill(struct reader *reader, struct error *error)
{
    if (reader->input.pos == reader->input.size && !reader->may_have_output) {
        ssize_t size = TEMP_FAILURE_RETRY(read(reader->fd, reader->chunk, sizeof(reader->chunk)));
        if (size <= 0)
            return size < 0 ? error_from_errno(error, errno, "cannot read %s", reader->name) : 0;
        reader->input = (ZSTD_inBuffer){reader->chunk, size, 0};
    }
    if (reader->form == FORM_UNKNOWN)
        reader->form = reader->chunk[0] == '{' ? FORM_PLAIN : FORM_ZSTD;
    struct buffer *text = &reader->lines.input;
    if (reader->form == FORM_PLAIN) {
        buffer_append(text, reader->chunk, reader->input.size);
        reader->input.pos = reader->input.size;
        return 1;
    }
    ZSTD_outBuffer output = {buffer_reserve(text, CHUNK_BYTES), CHUNK_BYTES, 0};
    size_t status = ZSTD_decompressStream(reader->decompressor, &output, &reader->input);
    if (ZSTD_isError(status)) {
        reader->damage = ZSTD_getErrorName(status);
        return 0;
    }
    text->length += output.pos;
    reader->may_have_output = output.pos == output.size;
    return 1;
}

static int next_line(struct reader *reader, struct span *line, struct error *error)
{
    for (;;) {
        int result = framing_next(&reader->lines, line, error);
        if (result < 0)
            return error_set(error, ERROR_LIMIT_EXCEEDED,
                             "%s: line %zu is longer than the limit of %zu bytes", reader->name,
                             reader->line_number + 1, STREAM_LINE_MAX);
        if (result > 0 || (result = fill(reader, error)) < 0)
            return result;
        if (result > 0)
            continue;
        /* The last line counts without its newline, if it is whole. */
        *line = framing_rest(&reader->lines);
        reader->lines.consumed = reader->lines.input.length;
        reader->lines.searched = 0;
        return span_is_valid(*line);
    }
}

static int finish(const struct reader *reader, struct error *error)
{
    const char *cause = reader->damage ? "it is another kind of file, or damaged from its start"
                                       : "it is empty, or cut before its first record";
    if (reader->line_number == 0)
        return error_set(error, ERROR_INVALID_CONFIG,
                         "%s holds no recording (%s); make one with `kperfctl record`",
                         reader->name, cause);
    if (reader->damage)
        terminal_say("warning: %s is damaged (%s); using the %zu records before that", reader->name,
                     reader->damage, reader->line_number);
    else if (!reader->quality.has_summary)
        terminal_say("warning: %s is truncated: it ends before its summary, because the recorder "
                     "was killed or the file was cut; using what it holds",
                     reader->name);
    return 0;
}

int reader_next(struct reader *reader, struct stream_record *record, struct error *error)
{
    int result = 0;
    while (result == 0) {
        struct span line;
        result = next_line(reader, &line, error);
        if (result <= 0)
            return result ?: finish(reader, error);
        reader->line_number++;
        result = decoder_feed(reader->decoder, line, record, error);
    }
    if (result < 0)
        return error_prefix(error, "%s, line %zu", reader->name, reader->line_number);
    quality_count_record(&reader->quality, record);
    return 1;
}

struct decoder *reader_decoder(const struct reader *reader)
{
    return reader->decoder;
}

const struct quality *reader_quality(const struct reader *reader)
{
    return &reader->quality;
}
