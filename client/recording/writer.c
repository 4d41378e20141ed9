#include "client/recording/writer.h"

#include "proto/util/text.h"

#include <zstd.h>

#define COMPRESSION_LEVEL 1
#define CHUNK_BYTES (128 * KIB)

int writer_open(struct writer *writer, const char *path, struct error *error)
{
    if (text_equal(path, "-") && isatty(STDOUT_FILENO))
        return error_set(error, ERROR_INVALID_CONFIG,
                         "a recording is not text; redirect standard output, or name a file");
    if (destination_open(&writer->destination, path, error) < 0)
        return error_code(error);
    writer->compressor = ZSTD_createCCtx();
    ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_checksumFlag, 1);
    return 0;
}

int writer_commit(struct writer *writer, struct error *error)
{
    return destination_commit(&writer->destination, error);
}

static int compress(struct writer *writer, ZSTD_EndDirective directive, struct error *error)
{
    static char chunk[CHUNK_BYTES];
    ZSTD_inBuffer input = {writer->lines.data, writer->lines.length, 0};
    buffer_clear(&writer->lines);
    for (bool done = false; !done;) {
        ZSTD_outBuffer output = {chunk, sizeof(chunk), 0};
        size_t left = ZSTD_compressStream2(writer->compressor, &output, &input, directive);
        if (ZSTD_isError(left))
            return error_set(error, ERROR_INTERNAL, "zstd: %s", ZSTD_getErrorName(left));
        if (destination_write(&writer->destination, chunk, output.pos, error) < 0)
            return error_prefix(error, "the recording keeps what was written so far");
        writer->size += output.pos;
        done = directive == ZSTD_e_end ? left == 0 : input.pos == input.size;
    }
    return 0;
}

int writer_add(struct writer *writer, struct span line, struct error *error)
{
    buffer_append(&writer->lines, line.text, line.length);
    buffer_append_char(&writer->lines, '\n');
    writer->frame_is_open = true;
    if (writer->lines.length < CHUNK_BYTES || !writer->destination.committed)
        return 0;
    return compress(writer, ZSTD_e_continue, error);
}

int writer_flush(struct writer *writer, struct error *error)
{
    if (!writer->frame_is_open)
        return 0;
    writer->frame_is_open = false;
    writer->last_flush = clock_now();
    return compress(writer, ZSTD_e_end, error);
}

int writer_tick(struct writer *writer, struct error *error)
{
    return clock_now() - writer->last_flush >= WRITER_FLUSH_INTERVAL ? writer_flush(writer, error)
                                                                     : 0;
}

void writer_done(struct writer *writer)
{
    destination_done(&writer->destination);
    ZSTD_freeCCtx(writer->compressor);
    buffer_done(&writer->lines);
    *writer = (struct writer){0};
}
