// Preprocessor tools and compile-time checks, in their C and C++ forms. All of it is private.
#ifndef BND_OBJECTS_MACROS_H
#define BND_OBJECTS_MACROS_H

#include <binned/macros.h>

#define BND_PRIVATE_OPEN(...) __VA_ARGS__
#define BND_PRIVATE_CALL(macro, ...) macro(__VA_ARGS__)

// Applies a macro to each of up to 256 arguments. Each rescan lets the loop take one more turn.
#define BND_PRIVATE_EACH(macro, ...) \
    __VA_OPT__(BND_PRIVATE_RESCAN(BND_PRIVATE_TURN(macro, __VA_ARGS__)))
#define BND_PRIVATE_TURN(macro, first, ...) \
    macro(first) __VA_OPT__(BND_PRIVATE_AGAIN BND_PRIVATE_PARENTHESES(macro, __VA_ARGS__))
#define BND_PRIVATE_AGAIN() BND_PRIVATE_TURN
#define BND_PRIVATE_PARENTHESES ()
#define BND_PRIVATE_RESCAN(...) BND_PRIVATE_X64(BND_PRIVATE_X64(BND_PRIVATE_X64(__VA_ARGS__)))
#define BND_PRIVATE_X64(...) \
    BND_PRIVATE_X16(BND_PRIVATE_X16(BND_PRIVATE_X16(BND_PRIVATE_X16(__VA_ARGS__))))
#define BND_PRIVATE_X16(...) \
    BND_PRIVATE_X4(BND_PRIVATE_X4(BND_PRIVATE_X4(BND_PRIVATE_X4(__VA_ARGS__))))
#define BND_PRIVATE_X4(...) \
    BND_PRIVATE_X1(BND_PRIVATE_X1(BND_PRIVATE_X1(BND_PRIVATE_X1(__VA_ARGS__))))
#define BND_PRIVATE_X1(...) __VA_ARGS__

// The address of a pointer variable. Anything that is not a pointer fails to compile.
#define BND_PRIVATE_SLOT(variable) \
    ((bnd_object **)(1 ? &(variable) : (__typeof__(&*(variable)) *)0))

#define BND_PRIVATE_WRONG_CLASS "the object is not of the class that this reference holds"

#ifdef __cplusplus

#include <type_traits>

#define BND_PRIVATE_EXTERN extern "C"
#define BND_PRIVATE_OPTIONAL = {}
#define BND_PRIVATE_EMPTY \
    {}
#define BND_PRIVATE_ROOT_LINEAGE
#define BND_PRIVATE_LINEAGE(Name, Parent)
#define BND_PRIVATE_FIRST_MEMBER(Name, member) member;
#define BND_PRIVATE_IS_POINTER(Type) std::is_pointer<Type>::value
#define BND_PRIVATE_SAME(A, B) std::is_same<A, B>::value
#define BND_PRIVATE_PLAIN(variable) std::decay_t<decltype(variable)>
#define BND_PRIVATE_UPCAST(Pointer, ...) bnd_private_upcast<Pointer>(__VA_ARGS__)

struct bnd_object;

template <class Target, class Source> constexpr bool bnd_private_derives() {
    if constexpr (std::is_same<Target, Source>::value || std::is_void<Source>::value) {
        return true;
    } else if constexpr (std::is_same<Source, bnd_object>::value) {
        return false;
    } else {
        return bnd_private_derives<Target, decltype(Source::base)>();
    }
}

template <class Pointer, class Source> Pointer bnd_private_upcast(Source *object) {
    static_assert(bnd_private_derives<std::remove_pointer_t<Pointer>, Source>(),
                  BND_PRIVATE_WRONG_CLASS);
    return static_cast<Pointer>(static_cast<void *>(object));
}

template <class Pointer> Pointer bnd_private_upcast(decltype(nullptr)) {
    return nullptr;
}

#else

#define BND_PRIVATE_EXTERN extern
#define BND_PRIVATE_OPTIONAL
#define BND_PRIVATE_EMPTY \
    { 0 }
#define BND_PRIVATE_SAME(A, B) __builtin_types_compatible_p(A, B)
#define BND_PRIVATE_PLAIN(variable) __typeof__((void)0, (variable))
// An array is classed as a pointer too, but changes its type when it is used as a value.
#define BND_PRIVATE_IS_POINTER(Type)                                                          \
    (__builtin_classify_type(*(__typeof__(Type) *)0) == __builtin_classify_type((void *)0) && \
     BND_PRIVATE_SAME(Type, BND_PRIVATE_PLAIN(*(__typeof__(Type) *)0)))

// C knows nothing of inheritance, so each class lists itself and its nearest ancestors in a struct
// that only __typeof__ ever looks at.
#define BND_PRIVATE_ROOT_LINEAGE                                               \
    struct bnd_object_bnd_lineage {                                            \
        bnd_object *up0, *up1, *up2, *up3, *up4, *up5, *up6, *up7, *up8, *up9; \
    };
#define BND_PRIVATE_UP(Parent, member) __typeof__(((struct Parent##_bnd_lineage *)0)->member)
#define BND_PRIVATE_LINEAGE(Name, Parent) \
    struct Name##_bnd_lineage {           \
        struct Name *up0;                 \
        BND_PRIVATE_UP(Parent, up0) up1;  \
        BND_PRIVATE_UP(Parent, up1) up2;  \
        BND_PRIVATE_UP(Parent, up2) up3;  \
        BND_PRIVATE_UP(Parent, up3) up4;  \
        BND_PRIVATE_UP(Parent, up4) up5;  \
        BND_PRIVATE_UP(Parent, up5) up6;  \
        BND_PRIVATE_UP(Parent, up6) up7;  \
        BND_PRIVATE_UP(Parent, up7) up8;  \
        bnd_object *up9;                  \
    };
#define BND_PRIVATE_FIRST_MEMBER(Name, member)  \
    union {                                     \
        member;                                 \
        struct Name##_bnd_lineage *bnd_lineage; \
    };
#define BND_PRIVATE_HAS(lineage, member, Pointer) \
    BND_PRIVATE_SAME(__typeof__((lineage)->member), Pointer)
#define BND_PRIVATE_DESCENDS(lineage, Pointer)                                         \
    (BND_PRIVATE_HAS(lineage, up1, Pointer) + BND_PRIVATE_HAS(lineage, up2, Pointer) + \
     BND_PRIVATE_HAS(lineage, up3, Pointer) + BND_PRIVATE_HAS(lineage, up4, Pointer) + \
     BND_PRIVATE_HAS(lineage, up5, Pointer) + BND_PRIVATE_HAS(lineage, up6, Pointer) + \
     BND_PRIVATE_HAS(lineage, up7, Pointer) + BND_PRIVATE_HAS(lineage, up8, Pointer) + \
     BND_PRIVATE_HAS(lineage, up9, Pointer))
#define BND_PRIVATE_UPCAST(Pointer, ...) \
    BND_PRIVATE_UPCAST_AS(BND_PRIVATE_FRESH, Pointer, __VA_ARGS__)
#define BND_PRIVATE_UPCAST_AS(source, Pointer, ...)                                 \
    __extension__({                                                                 \
        __auto_type source = (__VA_ARGS__);                                         \
        enum {                                                                      \
            bnd_fits = BND_PRIVATE_SAME(__typeof__(source), void *) +               \
                       BND_PRIVATE_SAME(__typeof__(source), Pointer)                \
        };                                                                          \
        typedef __typeof__(__builtin_choose_expr(bnd_fits, (bnd_object *)0, source) \
                               ->bnd_lineage) bnd_ancestors;                        \
        _Static_assert(bnd_fits + BND_PRIVATE_DESCENDS((bnd_ancestors)0, Pointer),  \
                       BND_PRIVATE_WRONG_CLASS);                                    \
        (Pointer)(void *) source;                                                   \
    })

#endif

#endif
