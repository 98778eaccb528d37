// ELF notes. Unlike a symbol, a note can be found in a program that exports nothing, in a plugin
// that was opened privately, and from another process.
#pragma once

#include "base.h"

#include <link.h>
#include <string.h>

#define NOTE_NAME "Binned"
#define NOTE_ALIGNMENT 4
#define NOTE_QUOTE(token) #token

// Defines a note that leads to a variable.
// clang-format off
#define NOTE_DEFINE(type, variable)                       \
    __asm__(".pushsection .note.binned, \"a\", %note\n"   \
            ".balign 4\n"                                 \
            ".long 2f - 1f, 4, " NOTE_QUOTE(type) "\n"    \
            "1: .asciz \"" NOTE_NAME "\"\n"               \
            "2: .balign 4\n"                              \
            ".long " #variable " - .\n"                   \
            ".popsection")
// clang-format on

INLINE bool note_segment_suits(const ElfW(Phdr) * segment) {
    return segment->p_type == PT_NOTE && segment->p_align == NOTE_ALIGNMENT;
}

// The contents of the first such note; empty if there is none.
INLINE struct range note_find(struct range notes, const char *name, uint32_t type) {
    size_t name_size = strlen(name) + 1;
    for (uintptr_t at = notes.start; at + sizeof(ElfW(Nhdr)) <= notes.end;) {
        const ElfW(Nhdr) *note = (const ElfW(Nhdr) *)at;
        uintptr_t content = align_up((uintptr_t)(note + 1) + note->n_namesz, NOTE_ALIGNMENT);
        at = align_up(content + note->n_descsz, NOTE_ALIGNMENT);
        if (at <= notes.end && note->n_type == type && note->n_namesz == name_size &&
            !memcmp(note + 1, name, name_size)) {
            return (struct range){content, content + note->n_descsz};
        }
    }
    return (struct range){0};
}

// The variable of a note from NOTE_DEFINE, or 0.
INLINE uintptr_t note_find_variable(struct range notes, uint32_t type) {
    struct range content = note_find(notes, NOTE_NAME, type);
    return range_size(content) == sizeof(int32_t)
               ? content.start + (uintptr_t)(intptr_t) * (const int32_t *)content.start
               : 0;
}
