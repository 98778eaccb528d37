#include "objects/reflect.h"

#include "objects/class.h"
#include "objects/object.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

// What a path leads to.
struct target {
    const bnd_field *field;
    char *address;
    bool is_element; // false for a whole array
};

static inline const char *spaces_skip(const char *text) {
    return unlikely(*text && *text <= ' ') ? text + strspn(text, " \t\r\n") : text;
}

// Reads "[index]", and returns what follows it.
static const char *index_follow(struct target *target, const char *path) {
    path = spaces_skip(path + 1);
    char *end;
    size_t index = strtoull(path, &end, 10);
    if (target->is_element || !isdigit((unsigned char)*path) || *spaces_skip(end) != ']') {
        return null_with(ENOENT);
    }
    struct span span = field_span(target->field, target->address);
    if (index >= span.count) {
        return null_with(ERANGE);
    }
    target->address = span.items + index * target->field->size;
    target->is_element = true;
    return spaces_skip(spaces_skip(end) + 1);
}

static bool path_follow(const bnd_object *object, const char *path, struct target *target) {
    object_check(object, "reflection");
    const struct type *type = type_of(object);
    const bnd_struct *declaration = type->declaration;
    target->address = (char *)object;
    while (path) {
        path = spaces_skip(path);
        const bnd_field *field = field_index_find(&type->fields, declaration, &path);
        if (!field) {
            break;
        }
        *target = (struct target){field, target->address + field->offset,
                                  field->shape == BND_SHAPE_SINGLE};
        path = spaces_skip(path);
        if (*path == '[' && !(path = index_follow(target, path))) {
            return false;
        }
        if (!*path) {
            return true;
        }
        declaration = target->is_element && field->nested ? field->nested() : NULL;
        path = *path == '.' ? path + 1 : NULL;
    }
    return fail_with(ENOENT);
}

static bool value_follow(const void *object, const char *path, size_t size, struct target *target) {
    if (!path_follow(object, path, target)) {
        return false;
    }
    const bnd_field *field = target->field;
    return (target->is_element && field->size == size && field->kind != BND_KIND_NESTED &&
            field->kind != BND_KIND_NATIVE) ||
           fail_with(EINVAL);
}

bool bnd_field_get(const void *object, const char *path, void *value, size_t size) {
    struct target target;
    return value_follow(object, path, size, &target) && memcpy(value, target.address, size);
}

bool bnd_field_set(void *object, const char *path, const void *value, size_t size) {
    struct target target;
    if (!value_follow(object, path, size, &target)) {
        return false;
    }
    if (target.field->kind == BND_KIND_STRING) {
        return bnd_private_string_set(object, (const char **)target.address,
                                      *(const char *const *)value);
    }
    if (target.field->target) {
        const bnd_object *referent = *(void *const *)value;
        if (referent && !bnd_is_a(referent, target.field->target)) {
            return fail_with(EINVAL);
        }
        bnd_barrier(object, referent);
    }
    memmove(target.address, value, size);
    return true;
}

bool bnd_field_count(const void *object, const char *path, size_t *count) {
    struct target target;
    if (!path_follow(object, path, &target)) {
        return false;
    }
    *count = target.is_element ? 1 : field_span(target.field, target.address).count;
    return true;
}

bool bnd_field_resize(void *object, const char *path, size_t count) {
    struct target target;
    if (!path_follow(object, path, &target)) {
        return false;
    }
    if (target.is_element || target.field->shape != BND_SHAPE_ARRAY) {
        return fail_with(EINVAL);
    }
    return bnd_private_array_resize(object, (bnd_private_array *)target.address, count);
}

static bool declaration_path_write(const bnd_struct *declaration, const char *base,
                                   const void *address, char *buffer, size_t size);

static bool element_path_write(const bnd_field *field, struct span span, size_t index,
                               const void *address, char *buffer, size_t size) {
    const char *dot = field->nested ? "." : "";
    int length = field->shape == BND_SHAPE_SINGLE
                     ? snprintf(buffer, size, "%s%s", field->name, dot)
                     : snprintf(buffer, size, "%s[%zu]%s", field->name, index, dot);
    size_t used = size_min((size_t)length, size - 1);
    return !field->nested ||
           declaration_path_write(field->nested(), span.items + index * field->size, address,
                                  buffer + used, size - used);
}

static bool declaration_path_write(const bnd_struct *declaration, const char *base,
                                   const void *address, char *buffer, size_t size) {
    for (; declaration; declaration = declaration_parent(declaration)) {
        for (size_t at = 0; at < declaration->field_count; at++) {
            const bnd_field *field = &declaration->fields[at];
            struct span span = field_span(field, base + field->offset);
            size_t distance = (uintptr_t)address - (uintptr_t)span.items;
            if (distance < span.count * field->size) {
                return element_path_write(field, span, distance / field->size, address, buffer,
                                          size);
            }
            for (size_t index = 0; field->nested && index < span.count; index++) {
                if (element_path_write(field, span, index, address, buffer, size)) {
                    return true;
                }
            }
        }
    }
    return false;
}

bool field_path_write(const bnd_object *object, const void *address, char *buffer, size_t size) {
    return declaration_path_write(type_of(object)->declaration, (const char *)object, address,
                                  buffer, size);
}
