#include "daemon/archiver/spool.h"

#include "proto/base/file.h"

#include <endian.h>
#include <fcntl.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <zstd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#define COMPRESSION_LEVEL 9
/* A frame ends once it has this much text. Damage costs the frame that it hits, and those after. */
#define FRAME_TEXT_BITS 19

struct spool {
    int fd;
    uint64_t data_size;
    struct buffer ending; /* the one in the file */
    struct buffer packed; /* data that are yet to be written */
    ZSTD_CCtx *data_compressor;
    ZSTD_CCtx *summary_compressor;
    XXH64_state_t checksum; /* these two are of the open frame's text */
    size_t frame_text;
};

static ZSTD_CCtx *compressor_new(void)
{
    ZSTD_CCtx *compressor = ZSTD_createCCtx();
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_windowLog, FRAME_TEXT_BITS);
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_hashLog, FRAME_TEXT_BITS - 2);
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_checksumFlag, 1);
    return compressor;
}

static void compress(ZSTD_CCtx *compressor, const struct buffer *text, ZSTD_EndDirective directive,
                     struct buffer *out)
{
    ZSTD_inBuffer input = {text->data, text->length, 0};
    for (size_t left = 1; left > 0;) {
        size_t room = ZSTD_compressBound(text->length);
        ZSTD_outBuffer output = {buffer_reserve(out, room), room, 0};
        left = ZSTD_compressStream2(compressor, &output, &input, directive);
        /* With these parameters it fails only for lack of memory. */
        if (ZSTD_isError(left))
            abort();
        out->length += output.pos;
    }
}

static void pack(struct spool *spool, struct buffer *lines, bool ends_frame)
{
    if (lines->length == 0)
        return;
    if (spool->frame_text == 0)
        XXH64_reset(&spool->checksum, 0);
    XXH64_update(&spool->checksum, lines->data, lines->length);
    spool->frame_text += lines->length;
    ends_frame |= spool->frame_text >> FRAME_TEXT_BITS > 0;
    compress(spool->data_compressor, lines, ends_frame ? ZSTD_e_end : ZSTD_e_flush, &spool->packed);
    spool->frame_text = ends_frame ? 0 : spool->frame_text;
    buffer_clear(lines);
}

/* The compressor cannot end a frame and then go on with it. By RFC 8878 a frame may end with an
 * empty raw block, which the low half of its text's XXH64 follows. */
static void pack_ending(struct spool *spool, const struct buffer *summary)
{
    static const char last_block[] = {1, 0, 0};
    if (spool->frame_text > 0) {
        uint32_t checksum = htole32((uint32_t)XXH64_digest(&spool->checksum));
        buffer_append(&spool->packed, last_block, sizeof(last_block));
        buffer_append(&spool->packed, &checksum, sizeof(checksum));
    }
    compress(spool->summary_compressor, summary, ZSTD_e_end, &spool->packed);
}

/* Cut first, a write that is killed halfway leaves a file that is short, and not a damaged one. */
static int write_after_data(const struct spool *spool, const struct buffer *bytes)
{
    if (ftruncate(spool->fd, (off_t)spool->data_size) < 0)
        return -errno;
    return file_write_all(spool->fd, bytes->data, bytes->length);
}

int spool_create(int folder, const char *name, struct buffer *header, struct spool **result,
                 struct error *error)
{
    int fd = openat(folder, name, O_RDWR | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return error_from_errno(error, errno, "cannot create %s", name);
    *result = XNEW(struct spool, fd, .data_compressor = compressor_new(),
                   .summary_compressor = compressor_new());
    pack(*result, header, true);
    return 0;
}

int spool_write(struct spool *spool, struct buffer *lines, const struct buffer *summary,
                struct error *error)
{
    struct stat status;
    if (fstat(spool->fd, &status) == 0 && status.st_nlink == 0)
        return error_set(error, ERROR_NOT_FOUND, "the file that was being written was removed");
    pack(spool, lines, false);
    size_t added = spool->packed.length;
    pack_ending(spool, summary);
    int result = write_after_data(spool, &spool->packed);
    if (result < 0) {
        write_after_data(spool, &spool->ending);
        return error_from_errno(error, result, "cannot write");
    }
    spool->data_size += added;
    buffer_clear(&spool->ending);
    buffer_append(&spool->ending, spool->packed.data + added, spool->packed.length - added);
    buffer_clear(&spool->packed);
    return 0;
}

uint64_t spool_size(const struct spool *spool)
{
    return spool->data_size + spool->ending.length;
}

int spool_snapshot(const struct spool *spool)
{
    AUTO_CLOSE int copy = memfd_create("segment", MFD_CLOEXEC);
    if (copy < 0 || sendfile(copy, spool->fd, &(off_t){0}, spool_size(spool)) < 0)
        return -errno;
    lseek(copy, 0, SEEK_SET);
    return take_fd(&copy);
}

void spool_free(struct spool *spool)
{
    if (!spool)
        return;
    close(spool->fd);
    ZSTD_freeCCtx(spool->data_compressor);
    ZSTD_freeCCtx(spool->summary_compressor);
    buffer_done(&spool->ending);
    buffer_done(&spool->packed);
    free(spool);
}
