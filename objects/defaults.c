#include "objects/defaults.h"

#include "objects/class.h"
#include "objects/copy.h"
#include "objects/create.h"
#include "objects/place.h"

static void initial_apply(const bnd_field *field, char *base) {
    char *element = base + field->offset;
    for (size_t index = 0; index < field->length; index++, element += field->size) {
        const bnd_struct *nested = field->nested ? field->nested() : NULL;
        for (size_t inner = 0; nested && inner < nested->field_count; inner++) {
            initial_apply(&nested->fields[inner], element);
        }
        if (field->initial) {
            bool is_text = field->kind == BND_KIND_STRING;
            memcpy(element, is_text ? (const void *)&field->initial : field->initial, field->size);
        }
    }
}

static bnd_object *subobject_create(bnd_object *outer, bnd_class *cls, const char *name) {
    struct type *type = type_get(cls);
    bnd_new_options options = {.outer = outer, .name = name};
    return type ? copy_create(type, type->defaults, &options, BND_DEFAULT_SUBOBJECT) : NULL;
}

static bool declaration_apply(const bnd_struct *declaration, bnd_object *defaults) {
    for (size_t index = 0; index < declaration->field_count; index++) {
        const bnd_field *field = &declaration->fields[index];
        initial_apply(field, (char *)defaults);
        if (field->kind == BND_KIND_SUBOBJECT) {
            bnd_object *part = subobject_create(defaults, field->target, field->name);
            if (!part) {
                return false;
            }
            *(bnd_object **)((char *)defaults + field->offset) = part;
            bnd_barrier(defaults, part);
        }
    }
    return true;
}

// Adds the class's own defaults to those that the object has from its parent's.
static bool defaults_complete(struct type *type) {
    bnd_object *defaults = type->defaults;
    bool declared = type->derived || declaration_apply(class_declaration(type->handle), defaults);
    if (type->own_hooks.construct) {
        type->own_hooks.construct(defaults);
    }
    if (declared && type->own_hooks.defaults && !object_has(defaults, BND_GARBAGE)) {
        type->own_hooks.defaults(defaults);
    }
    return declared && (!object_has(defaults, BND_GARBAGE) || fail_with(ECANCELED));
}

bool defaults_build(struct type *type, const struct type *parent) {
    if (!parent) {
        type->defaults = object_allocate(type, 0, BND_DEFAULT_OBJECT);
    } else if (!copy_create(type, parent->defaults, &(bnd_new_options){0}, BND_DEFAULT_OBJECT)) {
        return false;
    }
    if (!type->defaults) {
        return false;
    }
    mutator.hooks++;
    bool complete = defaults_complete(type);
    mutator.hooks--;
    if (!complete) {
        return object_abandon(type->defaults);
    }
    object_flags_remove(type->defaults, FLAG_UNCONSTRUCTED | FLAG_UNFINISHED);
    if (parent && type->derived) {
        object_shade(parent->defaults);
    } else {
        object_root(type->defaults, BND_PERMANENT);
    }
    return true;
}

// Turns references to one object into references to another.
struct swap {
    struct copier copier;
    bnd_tracer tracer;
    bnd_object *old;
    bnd_object *new;
};

static bnd_object *swap_remap(struct copier *copier, bnd_object *target) {
    const struct swap *swap = container_of(copier, struct swap, copier);
    return target == swap->old ? swap->new : target;
}

static void swap_visit(bnd_tracer *tracer, bnd_object **slot) {
    struct swap *swap = container_of(tracer, struct swap, tracer);
    if (*slot == swap->old) {
        *slot = swap->new;
        bnd_barrier(swap->copier.owner, swap->new);
    }
}

static bool swap_references(bnd_object *object, void *context) {
    struct swap *swap = context;
    swap->copier.owner = object;
    object_visit(object, &swap->tracer);
    const struct layout *layout = &type_of(object)->layout;
    for (size_t index = 0; index < layout->count; index++) {
        bnd_weak *weak = (bnd_weak *)((char *)object + layout->parts[index].offset);
        if (layout->parts[index].kind == PART_WEAK && bnd_weak_get(*weak) == swap->old) {
            *weak = bnd_weak_of(swap->new);
        }
    }
    return true;
}

static bool field_carry_over(const bnd_field *field, struct swap *swap) {
    const char *old = (const char *)swap->old + field->offset;
    const char *usual = (const char *)type_of(swap->old)->defaults + field->offset;
    size_t size =
        field->shape == BND_SHAPE_ARRAY ? sizeof(bnd_private_array) : field->size * field->length;
    if (field->kind == BND_KIND_SUBOBJECT || memcmp(old, usual, size) == 0) {
        return true;
    }
    struct layout layout = {0};
    bool copied = layout_add(&layout, field) &&
                  layout_copy(&layout, swap->new, swap->old, NULL, &swap->copier);
    layout_free(&layout);
    return copied;
}

// Copies those of the two classes' common fields that the old object does not have at its default.
static bool changes_carry_over(struct swap *swap) {
    const bnd_class *old_class = bnd_class_of(swap->old);
    const bnd_field *field;
    for (size_t index = 0; (field = bnd_class_field(bnd_class_of(swap->new), index)) &&
                           field == bnd_class_field(old_class, index);
         index++) {
        if (!field_carry_over(field, swap)) {
            return false;
        }
    }
    return true;
}

void *bnd_private_subobject_replace(void *owner, bnd_object **slot, bnd_class *cls) {
    bnd_object *old = *slot;
    if (!old || !object_has(old, BND_DEFAULT_SUBOBJECT) || !object_has(owner, BND_DEFAULT_OBJECT)) {
        bnd_private_fail("bnd_subobject_replace needs a subobject of a default object, which this "
                         "field of an object of class %s is not",
                         type_name_of(owner));
    }
    bnd_object *outer = place_outer(old);
    bnd_object *new = subobject_create(outer, cls, NULL);
    if (!new) {
        return NULL;
    }
    struct swap swap = {{.owner = new, .remap = swap_remap}, {swap_visit}, old, new};
    if (!changes_carry_over(&swap)) {
        return object_abandon(new);
    }
    bnd_object *top = outer;
    while (place_outer(top)) {
        top = place_outer(top);
    }
    place_tree_visit(top, swap_references, &swap);
    object_abandon(old);
    return place_set_like(new, outer, old) ? new : NULL;
}
