#include "objects/field_index.h"

#include "objects/class.h"
#include "objects/hash.h"

struct field_entry {
    const bnd_struct *scope; // NULL in a vacant entry
    const bnd_field *field;
    uint64_t hash; // of the name
    size_t length;
};

static inline bool ends_name(unsigned char letter) {
    const uint64_t enders =
        bit_at('\0') | bit_at('.') | bit_at(' ') | bit_at('\t') | bit_at('\r') | bit_at('\n');
    return letter < WORD_BITS ? enders >> letter & 1 : letter == '[';
}

static inline struct field_entry key_of(const bnd_struct *scope, const char *name) {
    enum { FACTOR = 33 };
    struct field_entry key = {.scope = scope};
    for (; !ends_name((unsigned char)name[key.length]); key.length++) {
        key.hash = key.hash * FACTOR + (unsigned char)name[key.length];
    }
    return key;
}

// The entry with this name, or the vacant one where it would go.
static inline struct field_entry *index_probe(const struct field_index *index,
                                              struct field_entry key, const char *name) {
    for (size_t at = hash_pair(key.hash + (uintptr_t)key.scope, 1);; at++) {
        struct field_entry *entry = &index->entries[at & index->mask];
        if (!entry->scope ||
            (entry->hash == key.hash && entry->scope == key.scope && entry->length == key.length &&
             memcmp(entry->field->name, name, key.length) == 0)) {
            return entry;
        }
    }
}

static bool index_make_room(struct field_index *index) {
    enum { FIRST_MASK = 7 };
    if (2 * index->count < index->mask) {
        return true;
    }
    struct field_index grown = {.mask = size_max(2 * index->mask + 1, FIRST_MASK),
                                .count = index->count};
    grown.entries = bnd_calloc(grown.mask + 1, sizeof *grown.entries);
    if (!grown.entries) {
        return false;
    }
    for (size_t at = 0; index->entries && at <= index->mask; at++) {
        struct field_entry entry = index->entries[at];
        if (entry.scope) {
            *index_probe(&grown, entry, entry.field->name) = entry;
        }
    }
    bnd_free(index->entries);
    *index = grown;
    return true;
}

// A subclass's field hides an inherited one, and a struct that is met again adds nothing.
static bool field_add(struct field_index *index, const bnd_struct *scope, const bnd_field *field) {
    if (!index_make_room(index)) {
        return false;
    }
    struct field_entry key = key_of(scope, field->name);
    struct field_entry *entry = index_probe(index, key, field->name);
    if (entry->scope) {
        return true;
    }
    *entry = key;
    entry->field = field;
    index->count++;
    return !field->nested || field_index_add(index, field->nested());
}

bool field_index_add(struct field_index *index, const bnd_struct *declaration) {
    for (const bnd_struct *part = declaration; part; part = declaration_parent(part)) {
        for (size_t at = 0; at < part->field_count; at++) {
            if (!field_add(index, declaration, &part->fields[at])) {
                return false;
            }
        }
    }
    return true;
}

const bnd_field *field_index_find(const struct field_index *index, const bnd_struct *declaration,
                                  const char **path) {
    const char *name = *path;
    struct field_entry key = key_of(declaration, name);
    *path += key.length;
    return index->entries ? index_probe(index, key, name)->field : NULL;
}
