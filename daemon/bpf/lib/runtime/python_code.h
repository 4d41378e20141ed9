/* Gives each of CPython's code objects a key, under which its names and lines go into the ring when
 * it is first seen. They come and go too fast to be read later.
 *
 * What is freed leaves its address to the next object of its size, so the key covers the object's
 * members. Before 3.12 even those may all repeat, and it covers the ends of its texts too. */
#pragma once

#include "daemon/bpf/lib/runtime/excerpt.h"
#include "daemon/bpf/lib/runtime/process.h"

/* Two objects that share a slot only cause each other to be sent again. */
#define PYTHON_CODE_SLOTS 8192
#define PYTHON_CODE_WORDS 18
#define PYTHON_TAIL_WORDS 4
#define PYTHON_WINDOW_WORDS 128
/* These words of a code object never change, but for one that counts its first runs. */
#define PYTHON_FIXED_FIRST 2
#define PYTHON_FIXED_END 16
#define PYTHON_WARM_UP_WORD 6
/* Each read costs the target up to 0.1 us. So past this many frames, texts that have stayed the
 * same are trusted for a sixteenth as long again, up to about a tenth of a second. */
#define PYTHON_CHECKED_FRAMES 4
#define PYTHON_TRUST_DIVISOR 16
#define PYTHON_TRUST_TICKS_MAX 100
#define PYTHON_TICK_BITS 20
/* So that no key is 0. */
#define PYTHON_KEY_BIT (1ULL << 63)

/* Threads may tear one. That gives a key that is new, and so is sent with the right excerpt. */
struct python_slot {
    __u64 members; /* these two are digests */
    __u64 texts;
    __u64 stamp;
    __u32 seen_at; /* these two are in ticks */
    __u32 checked_at;
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, PYTHON_CODE_SLOTS);
    __type(key, __u32);
    __type(value, struct python_slot);
} python_slots SEC(".maps");

struct python_progress {
    struct runtime_batch batch;
    __u64 frame;
    __u64 c_frame; /* the structure on the C stack that belongs to it */
    __u64 seed;    /* of the keys of this program's code */
    __u64 code;    /* whose excerpt is being sent */
    __u64 key;
    __u32 slot;
    __u16 n_parts_left;
    __u16 has_failed;
    __u64 tail[PYTHON_TAIL_WORDS];
    __u64 words[32]; /* of that code; any offset lies within it */
    __u64 window_start;
    __u64 window_end;
    __u64 window[PYTHON_WINDOW_WORDS];
};

static __always_inline const struct python_layout *python_layout_of(struct reading *reading)
{
    return &((struct runtime_walk *)reading)->runtime->python;
}

static __always_inline struct python_progress *python_progress_of(struct reading *reading)
{
    return (struct python_progress *)((struct runtime_walk *)reading)->batch;
}

static __always_inline __u64 python_word(struct reading *reading, __u8 offset)
{
    return python_progress_of(reading)->words[offset / sizeof(__u64)];
}

/* Where the contents of a string, or of the table of lines, end. */
static __always_inline __u64 python_object_size(struct reading *reading, __u64 object,
                                                bool is_string, const bool remote)
{
    __u64 *head = python_progress_of(reading)->tail;
    memory_read(head, 3 * sizeof(*head), object + PYTHON_OBJECT_LENGTH, reading->task, remote);
    __u64 state = head[(PYTHON_STRING_STATE - PYTHON_OBJECT_LENGTH) / sizeof(*head)];
    return is_string ? python_string_data(python_layout_of(reading), state) +
                           head[0] * python_string_width(state)
                     : PYTHON_BYTES_DATA + head[0];
}

/* Mixes the size and the end of one of the code's texts into the key. */
static __always_inline void python_digest_text(struct reading *reading, const enum python_part part,
                                               const bool remote)
{
    /* Or else the compiler keeps what the three calls share on the stack, which has no room. */
    barrier_var(reading);
    const struct python_layout *layout = python_layout_of(reading);
    __u64 object = python_word(reading, layout->code_parts[part]);
    __u64 size = python_object_size(reading, object, part != PYTHON_LINES, remote);
    __u64 length = size - (part != PYTHON_LINES ? layout->ascii_data : PYTHON_BYTES_DATA);
    struct python_progress *progress = python_progress_of(reading);
    progress->key = excerpt_mix(progress->key, size);
    barrier_var(length);
    if (length > sizeof(progress->tail))
        length = sizeof(progress->tail);
    __builtin_memset(progress->tail, 0, sizeof(progress->tail));
    memory_read(progress->tail, length, object + size - length, reading->task, remote);
    for (int i = 0; i < PYTHON_TAIL_WORDS; i++)
        progress->key = excerpt_mix(progress->key, progress->tail[i]);
}

static __always_inline void python_check_texts(struct reading *reading, struct python_slot *slot,
                                               __u64 members, const bool remote)
{
    __u32 now = reading->capture->header.time >> PYTHON_TICK_BITS;
    __u32 unchecked = now - slot->checked_at;
    if (slot->members == members && reading->capture->progress.n_frames > PYTHON_CHECKED_FRAMES &&
        unchecked < PYTHON_TRUST_TICKS_MAX &&
        unchecked < (slot->checked_at - slot->seen_at) / PYTHON_TRUST_DIVISOR) {
        python_progress_of(reading)->key = slot->texts;
        return;
    }
    /* Linux 6.1 refuses a loop here, which the compiler closes by falling through to its start. */
    python_digest_text(reading, PYTHON_NAME, remote);
    python_digest_text(reading, PYTHON_FILE, remote);
    python_digest_text(reading, PYTHON_LINES, remote);
    __u64 texts = python_progress_of(reading)->key;
    if (slot->members != members || slot->texts != texts)
        slot->seen_at = now;
    slot->members = members;
    slot->texts = texts;
    slot->checked_at = now;
}

/* Returns the key of CODE, and has its excerpt sent next unless that has been done. */
static __always_inline __u64 python_meet_code(struct reading *reading, __u64 code,
                                              const bool remote)
{
    struct python_progress *progress = python_progress_of(reading);
    memory_read(progress->words, PYTHON_CODE_WORDS * sizeof(__u64), code, reading->task, remote);
    __u64 members = code;
    /* These products do not wait for each other. */
    for (int i = PYTHON_FIXED_FIRST; i < PYTHON_FIXED_END; i++)
        if (i != PYTHON_WARM_UP_WORD)
            members += progress->words[i] * (excerpt_mix(0, i) | 1);
    members = excerpt_mix(progress->seed, members);
    __u32 index = members % PYTHON_CODE_SLOTS;
    struct python_slot *slot = bpf_map_lookup_elem(&python_slots, &index);
    if (!slot)
        return 0;
    progress->slot = index;
    progress->code = code;
    progress->key = 0;
    if (!python_layout_of(reading)->has_versions)
        python_check_texts(reading, slot, members, remote);
    progress->key = excerpt_mix(members, progress->key) | PYTHON_KEY_BIT;
    progress->n_parts_left =
        slot->stamp != excerpt_stamp(reading->capture, progress->key) ? PYTHON_PART_COUNT : 0;
    progress->has_failed = false;
    return progress->key;
}

static __always_inline void python_send_part(struct reading *reading, const bool remote)
{
    struct python_progress *progress = python_progress_of(reading);
    __u64 part = --progress->n_parts_left;
    __u64 object = progress->code;
    __u64 size = PYTHON_HEAD_BYTES;
    barrier_var(part);
    if (part <= PYTHON_LINES) {
        object = python_word(reading, python_layout_of(reading)->code_parts[part]);
        size = python_object_size(reading, object, part != PYTHON_LINES, remote);
    } else if (part == PYTHON_TYPE) {
        object = python_word(reading, PYTHON_OBJECT_TYPE);
    }
    progress->has_failed |= !excerpt_send(reading, progress->key, part, object, size, remote);
    __u32 index = progress->slot;
    struct python_slot *slot = bpf_map_lookup_elem(&python_slots, &index);
    if (slot && progress->n_parts_left == 0 && !progress->has_failed)
        slot->stamp = excerpt_stamp(reading->capture, progress->key);
}
