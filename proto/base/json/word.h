/* Reads JSON text eight bytes at a time. The lengths of numbers and names are hard to predict, and
 * this finds their ends without a branch for each byte. */
#pragma once

#include <endian.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define WORD_BYTES 8
#define BLOCK_BYTES 64
#define WORD_OF(byte) (UINT64_C(0x0101010101010101) * (byte))

/* The byte at AT is the lowest. Those from END on read as zero. */
static inline uint64_t word_at(const char *at, const char *end)
{
    uint64_t word = 0;
    if (__builtin_expect(end - at >= WORD_BYTES, 1)) {
        memcpy(&word, at, WORD_BYTES);
        return le64toh(word);
    }
    while (end > at)
        word = word << 8 | (unsigned char)*--end;
    return word;
}

/* How many bytes come before the first whose high bit is set in MARKS. */
static inline size_t word_count_unmarked(uint64_t marks)
{
    marks &= WORD_OF(0x80);
    return marks != 0 ? (size_t)__builtin_ctzll(marks) / 8 : WORD_BYTES;
}

/* How many bytes come before the first quote, backslash or control character. A borrow marks only
 * bytes after one that is rightly marked. */
static inline size_t word_count_plain(uint64_t word)
{
    uint64_t controls = word - WORD_OF(' ');
    uint64_t quotes = (word ^ WORD_OF('"')) - WORD_OF(1);
    uint64_t backslashes = (word ^ WORD_OF('\\')) - WORD_OF(1);
    return word_count_unmarked((controls | quotes | backslashes) & ~word);
}

static inline uint64_t word_mark_nondigits(uint64_t word)
{
    uint64_t values = word ^ WORD_OF('0');
    return (values | ((values & WORD_OF(0x7f)) + WORD_OF(0x80 - 10))) & WORD_OF(0x80);
}

static inline uint64_t word_mark_equal(uint64_t word, unsigned char byte)
{
    uint64_t differences = word ^ WORD_OF(byte);
    return ~(differences | ((differences & WORD_OF(0x7f)) + WORD_OF(0x7f))) & WORD_OF(0x80);
}

static inline size_t word_count_digits(uint64_t word)
{
    return word_count_unmarked(word_mark_nondigits(word));
}

/* A bit for each byte of the block at AT that is no digit. Some of those from END on may be set. */
static inline uint64_t block_find_nondigits(const char *at, const char *end)
{
    static const uint64_t gather_marks = 0x0002040810204081;
    uint64_t bits = 0;
    for (ptrdiff_t offset = 0; offset < BLOCK_BYTES && offset < end - at; offset += WORD_BYTES)
        bits |= word_mark_nondigits(word_at(at + offset, end)) * gather_marks >> 56 << offset;
    return bits;
}

/* The value of its first N_DIGITS, from 1 to 8. Neighbours join into pairs, fours and the whole. */
static inline uint32_t word_value(uint64_t word, size_t n_digits)
{
    word = (word & WORD_OF(0x0f)) << 8 * (WORD_BYTES - n_digits);
    word = (word * (10 << 8 | 1) >> 8) & 0x00ff00ff00ff00ff;
    word = (word * (100 << 16 | 1) >> 16) & 0x0000ffff0000ffff;
    return (uint32_t)(word * (UINT64_C(10000) << 32 | 1) >> 32);
}
