#include "objects/hash.h"

static bnd_private_link **bucket_at(struct hash *table, size_t index) {
    if (index < HASH_FIRST_BUCKETS) {
        return &table->first[index];
    }
    return segments_at(&table->added, index - HASH_FIRST_BUCKETS, sizeof(void *));
}

static inline bnd_private_link **bucket_for(struct hash *table, uint64_t hash) {
    size_t buckets = HASH_FIRST_BUCKETS + table->added_buckets;
    size_t half = (size_t)1 << bits_highest(buckets);
    size_t index = hash & (2 * half - 1);
    return bucket_at(table, index < buckets ? index : index - half);
}

static void link_push(struct hash *table, bnd_private_link *link) {
    bnd_private_link **bucket = bucket_for(table, link->hash);
    link->next = *bucket;
    *bucket = link;
}

static void bucket_split(struct hash *table) {
    if (!segments_reserve(&table->added, table->added_buckets, sizeof(void *))) {
        return;
    }
    size_t added = HASH_FIRST_BUCKETS + table->added_buckets++;
    bnd_private_link **split = bucket_at(table, added - ((size_t)1 << bits_highest(added)));
    bnd_private_link *link = *split;
    *split = *bucket_at(table, added) = NULL;
    while (link) {
        bnd_private_link *next = link->next;
        link_push(table, link);
        link = next;
    }
}

bnd_private_link *hash_chain(struct hash *table, uint64_t hash) {
    return *bucket_for(table, hash);
}

void hash_insert(struct hash *table, bnd_private_link *link, uint64_t hash) {
    link->hash = hash;
    link_push(table, link);
    if (++table->count > HASH_FIRST_BUCKETS + table->added_buckets) {
        bucket_split(table);
    }
}

void hash_remove(struct hash *table, bnd_private_link *link) {
    bnd_private_link **position = bucket_for(table, link->hash);
    while (*position && *position != link) {
        position = &(*position)->next;
    }
    if (!*position) {
        return;
    }
    *position = link->next;
    if (--table->count == 0 && !table->keeps_buckets) {
        hash_trim(table);
    }
}

void hash_trim(struct hash *table) {
    if (!table->count && table->added_buckets) {
        segments_free(&table->added);
        table->added_buckets = 0;
    }
}

uint64_t hash_text(const char *text, size_t length) {
    uint64_t hash = length;
    uint64_t word = 0;
    const char *end = text + length;
    if (length >= sizeof word) {
        for (; text + sizeof word < end; text += sizeof word) {
            memcpy(&word, text, sizeof word);
            hash = hash_pair(hash + word, 1);
        }
        memcpy(&word, end - sizeof word, sizeof word);
    } else {
        for (; text < end; text++) {
            word = word << __CHAR_BIT__ | (unsigned char)*text;
        }
    }
    return hash_pair(hash_pair(hash + word, 1), 1);
}
