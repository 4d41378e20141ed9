#include "client/cli/writer.h"

#include <sys/param.h>
#include <zstd.h>

#define COMPRESSION_LEVEL 1
/* Small frames lose little to damage, and large ones compress well. So a frame holds a fixed share
 * of the text before it, within these bounds. */
#define FRAME_SHARE_DIVISOR 8
#define FRAME_TEXT_MIN (16 * KIB)
#define FRAME_TEXT_MAX (512 * KIB)

int writer_open(struct writer *writer, const char *path, struct error *error)
{
    struct destination *destination = &writer->destination;
    if (destination_open(destination, path, error) < 0)
        return error_code(error);
    if (isatty(destination->fd))
        return error_set(error, ERROR_INVALID_CONFIG,
                         "a recording is not text; redirect standard output, or name a file");
    if (destination_mixes_with(destination, STDERR_FILENO))
        return error_set(error, ERROR_INVALID_CONFIG,
                         "standard error goes to the same place as the recording, and would "
                         "damage it; send it elsewhere");
    writer->compressor = ZSTD_createCCtx();
    ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_checksumFlag, 1);
    return destination_claim(destination, error);
}

int writer_commit(struct writer *writer, struct error *error)
{
    return destination_commit(&writer->destination, error);
}

static int write_frame(struct writer *writer, struct error *error)
{
    size_t room = ZSTD_compressBound(writer->lines.length);
    char *frame = buffer_reserve(&writer->frame, room);
    size_t size =
        ZSTD_compress2(writer->compressor, frame, room, writer->lines.data, writer->lines.length);
    if (ZSTD_isError(size))
        return error_set(error, ERROR_INTERNAL, "zstd: %s", ZSTD_getErrorName(size));
    if (destination_write(&writer->destination, frame, size, error) < 0)
        return error_prefix(error, "the recording keeps what was written so far");
    writer->text_size += writer->lines.length;
    writer->size += size;
    writer->last_flush = clock_now();
    return 0;
}

static int flush(struct writer *writer, struct error *error)
{
    if (writer->lines.length > 0 && writer->failure.kind == ERROR_NONE)
        write_frame(writer, &writer->failure);
    buffer_clear(&writer->lines);
    if (writer->failure.kind == ERROR_NONE)
        return 0;
    *error = writer->failure;
    return error_code(error);
}

int writer_add(struct writer *writer, struct span line, struct error *error)
{
    buffer_append(&writer->lines, line.text, line.length);
    buffer_append_char(&writer->lines, '\n');
    size_t share = writer->text_size / FRAME_SHARE_DIVISOR;
    bool is_full = writer->lines.length >= MIN(MAX(share, FRAME_TEXT_MIN), FRAME_TEXT_MAX);
    /* The session record has a frame of its own, so that some of every recording opens. */
    bool is_first = writer->text_size == 0;
    return (is_full || is_first) && writer->destination.committed ? flush(writer, error) : 0;
}

int writer_tick(struct writer *writer, struct error *error)
{
    return clock_now() - writer->last_flush >= WRITER_FLUSH_INTERVAL ? flush(writer, error) : 0;
}

int writer_finish(struct writer *writer, struct error *error)
{
    return flush(writer, error) ?: destination_confirm(&writer->destination, error);
}

void writer_done(struct writer *writer)
{
    destination_done(&writer->destination);
    ZSTD_freeCCtx(writer->compressor);
    buffer_done(&writer->lines);
    buffer_done(&writer->frame);
    *writer = (struct writer){0};
}
