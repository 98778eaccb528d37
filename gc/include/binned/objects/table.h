// Hash tables that do not keep their keys or values alive. Include <binned/objects.h> instead.
#ifndef BND_OBJECTS_TABLE_H
#define BND_OBJECTS_TABLE_H

#include <binned/objects/declare.h>

#ifdef __cplusplus
extern "C" {
#endif

// An entry goes when a weak side of it dies or either side is killed, before any destruction hook.
typedef enum bnd_weakness {
    BND_WEAK_KEYS = 1, // a value lives while its key does, and does not keep that key alive
    BND_WEAK_VALUES = 2,
    BND_WEAK_BOTH = 3,
} bnd_weakness;

// A table is an object. Its members are private.
BND_API extern bnd_class bnd_table_bnd_class;
BND_CLASS(bnd_table, bnd_object, BND_VALUE(bnd_weakness, bnd_mode, BND_WEAK_KEYS),
          BND_NATIVE(struct bnd_private_entry **, bnd_entries), BND_NATIVE(size_t, bnd_count),
          BND_NATIVE(size_t, bnd_capacity));

// NULL if memory ran out.
BND_API bnd_table *bnd_table_new(bnd_weakness weakness);

// A key is an object, compared by identity, or a text, which is copied. A NULL value removes the
// entry. Returns false, changing nothing, if memory ran out.
BND_API bool bnd_table_put(bnd_table *table, void *key, void *value);
BND_API bool bnd_table_put_text(bnd_table *table, const char *key, void *value);
// NULL if there is no such entry.
BND_API void *bnd_table_get(bnd_table *table, const void *key);
BND_API void *bnd_table_get_text(bnd_table *table, const char *key);
// Includes entries that the collector has yet to clear.
BND_API size_t bnd_table_count(const bnd_table *table);

typedef struct bnd_table_entry {
    void *key;           // NULL if the key is a text
    const char *text;    // NULL if the key is an object
    void *value;         // never NULL
    size_t bnd_position; // private
} bnd_table_entry;

// Lists the entries, starting from a zeroed `entry`. The listed one may be removed on the way.
BND_API bool bnd_table_next(bnd_table *table, bnd_table_entry *entry);

#ifdef __cplusplus
}
#endif

#endif
