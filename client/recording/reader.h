/* Reads a recording, compressed or not, one record at a time. A file that was cut short gives all
 * that it holds, with a warning. */
#pragma once

#include "client/recording/quality.h"

struct reader;

/* PATH "-" is standard input. */
int reader_open(const char *path, enum decoder_memory memory, struct reader **reader,
                struct error *error);
void reader_free(struct reader *reader);

static inline void reader_release(struct reader **reader)
{
    reader_free(*reader);
}
#define AUTO_READER CLEANUP(reader_release)

/* Returns 1 and a record that lasts until the next call, or 0 at the end. */
int reader_next(struct reader *reader, struct stream_record *record, struct error *error);
struct decoder *reader_decoder(const struct reader *reader);
/* Of the records read so far. */
const struct quality *reader_quality(const struct reader *reader);
