#include "proto/query/recording/unpacker.h"

#include <poll.h>
#include <sys/param.h>
#include <zstd.h>

#define READ_BYTES (128 * KIB)
/* A frame with more text than this is decompressed twice, so that its text need not be held. */
#define PIECE_BYTES MIB
/* Text that is not compressed, or hardly, earns the allowance that a real recording's would. */
#define DENSITY_MAX (1.0 / 16)

/* Drops what is before the position, and returns how many bytes it added. */
static ssize_t read_more(struct unpacker *unpacker, struct error *error)
{
    struct buffer *input = &unpacker->input;
    buffer_consume(input, unpacker->position);
    unpacker->position = 0;
    ssize_t size;
    while ((size = read(unpacker->fd, buffer_reserve(input, READ_BYTES), READ_BYTES)) < 0) {
        if (errno != EINTR && errno != EAGAIN)
            return error_from_errno(error, errno, "cannot read it");
        poll(&(struct pollfd){unpacker->fd, POLLIN, 0}, 1, -1);
    }
    input->length += size;
    return size == 0 && unpacker->may_grow ? -EAGAIN : size;
}

/* Makes sure of a byte that is OFFSET past the position. Returns 0 if the file has none. */
static int reach(struct unpacker *unpacker, size_t offset, struct error *error)
{
    if (unpacker->position + offset < unpacker->input.length)
        return 1;
    ssize_t size = read_more(unpacker, error);
    return (int)MIN(size, 1);
}

/* A pass over the frame at the position. */
struct check {
    ZSTD_outBuffer output;
    size_t n_read;
    size_t n_written;
};

/* Returns 1 while there is more of the frame. */
static int check_piece(struct unpacker *unpacker, struct check *check, struct error *error)
{
    bool was_full = check->output.pos == check->output.size;
    int result = was_full ? 1 : reach(unpacker, check->n_read, error);
    if (result == 0)
        unpacker->state = UNPACKER_CUT;
    if (result <= 0)
        return result;
    check->output.pos = was_full ? 0 : check->output.pos;
    size_t before = check->output.pos;
    size_t start = unpacker->position + check->n_read;
    ZSTD_inBuffer input = {unpacker->input.data + start, unpacker->input.length - start, 0};
    size_t status = ZSTD_decompressStream(unpacker->decompressor, &check->output, &input);
    if (ZSTD_isError(status)) {
        unpacker->state = UNPACKER_DAMAGED;
        unpacker->damage = ZSTD_getErrorName(status);
        return 0;
    }
    check->n_read += input.pos;
    check->n_written += check->output.pos - before;
    allowance_earn(unpacker->allowance, ACCOUNT_TEXT, (double)input.pos);
    /* The text is paid for as it is passed on, but one that can never be is refused here. */
    double least = (double)check->n_written / ALLOWANCE_CUT_DIVISOR;
    if (least > allowance_left(unpacker->allowance, ACCOUNT_TEXT))
        allowance_spend(unpacker->allowance, ACCOUNT_TEXT, least);
    return allowance_check(unpacker->allowance, error) ?: status != 0;
}

static int check_frame(struct unpacker *unpacker, struct buffer *text, struct error *error)
{
    struct check check = {.output = {buffer_reserve(text, PIECE_BYTES), PIECE_BYTES, 0}};
    int result;
    while ((result = check_piece(unpacker, &check, error)) > 0)
        ;
    ZSTD_DCtx_reset(unpacker->decompressor, ZSTD_reset_session_only);
    if (result < 0 || unpacker->state == UNPACKER_DAMAGED)
        return result;
    unpacker->density = MIN((double)check.n_read / (double)MAX(check.n_written, 1), DENSITY_MAX);
    if (check.n_written == check.output.pos) {
        text->length += check.n_written;
        unpacker->position += check.n_read;
    } else {
        unpacker->frame_end = unpacker->position + check.n_read;
    }
    return 1;
}

static int pass_on_piece(struct unpacker *unpacker, struct buffer *text)
{
    ZSTD_outBuffer output = {buffer_reserve(text, PIECE_BYTES), PIECE_BYTES, 0};
    ZSTD_inBuffer input = {unpacker->input.data, unpacker->frame_end, unpacker->position};
    size_t status = ZSTD_decompressStream(unpacker->decompressor, &output, &input);
    text->length += output.pos;
    unpacker->position = input.pos;
    if (status == 0 || output.pos < output.size) {
        unpacker->position = unpacker->frame_end;
        unpacker->frame_end = 0;
    }
    return 1;
}

static int read_piece(struct unpacker *unpacker, struct buffer *text, struct error *error)
{
    if (unpacker->frame_end > 0)
        return pass_on_piece(unpacker, text);
    int result = unpacker->state == UNPACKER_SOUND ? reach(unpacker, 0, error) : 0;
    if (result <= 0)
        return result;
    if (!unpacker->has_started && unpacker->input.data[0] != '{')
        unpacker->decompressor = ZSTD_createDCtx();
    unpacker->has_started = true;
    if (unpacker->decompressor)
        return check_frame(unpacker, text, error);
    unpacker->density = DENSITY_MAX;
    buffer_append(text, unpacker->input.data, unpacker->input.length);
    buffer_clear(&unpacker->input);
    return 1;
}

int unpacker_read(struct unpacker *unpacker, struct buffer *text, struct error *error)
{
    size_t before = text->length;
    int result = read_piece(unpacker, text, error);
    if (result <= 0 || !unpacker->decompressor)
        return result;
    allowance_spend(unpacker->allowance, ACCOUNT_TEXT, (double)(text->length - before));
    return allowance_check(unpacker->allowance, error) ?: 1;
}

void unpacker_done(struct unpacker *unpacker)
{
    close(unpacker->fd);
    ZSTD_freeDCtx(unpacker->decompressor);
    buffer_done(&unpacker->input);
}
