// A small Lisp, collected a few microseconds at a time. It evaluates its argument, or a sample.
#include <binned/objects.h>
#include <stdlib.h>
#include <string.h>

// A value is NULL, an object, or an integer with its lowest bit set.
typedef void *Value;

BND_CLASS(Symbol, bnd_object, BND_TAIL(BND_VALUE(char, text)));
BND_CLASS(Pair, bnd_object, BND_NATIVE(Value, head), BND_NATIVE(Value, rest));
BND_CLASS(Binding, bnd_object, BND_REF(Symbol, symbol), BND_NATIVE(Value, value),
          BND_REF(Binding, next));
BND_CLASS(Closure, bnd_object, BND_REF(Pair, parameters), BND_NATIVE(Value, body),
          BND_REF(Binding, bindings));

static bool is_integer(Value value) {
    return (intptr_t)value & 1;
}

static Value integer(intptr_t number) {
    return (Value)((uintptr_t)number << 1 | 1);
}

// The collector cannot tell an integer from an object, so the classes do it.
static void value_trace(bnd_tracer *tracer, Value *value) {
    if (!is_integer(*value)) {
        bnd_trace(tracer, *value);
    }
}

static void value_store(void *owner, Value *slot, Value value) {
    *slot = value;
    bnd_barrier(owner, is_integer(value) ? NULL : value);
}

static void pair_trace(Pair *pair, bnd_tracer *tracer) {
    value_trace(tracer, &pair->head);
    value_trace(tracer, &pair->rest);
}

static void binding_trace(Binding *binding, bnd_tracer *tracer) {
    value_trace(tracer, &binding->value);
}

static void closure_trace(Closure *closure, bnd_tracer *tracer) {
    value_trace(tracer, &closure->body);
}

BND_DEFINE(Symbol);
BND_DEFINE(Pair, .trace = pair_trace);
BND_DEFINE(Binding, .trace = binding_trace);
BND_DEFINE(Closure, .trace = closure_trace);

enum { STACK_SIZE = 4096, LONGEST_WORD = 63, STEP_US = 100 };

static struct {
    bnd_table *symbols; // forgets the symbols that nothing uses
    Binding *globals;
    Value stack[STACK_SIZE]; // operands that wait for their operator
    size_t depth;
} machine;

static void machine_trace(void *unused, bnd_tracer *tracer) {
    (void)unused;
    bnd_trace(tracer, machine.symbols);
    bnd_trace(tracer, machine.globals);
    for (size_t index = 0; index < machine.depth; index++) {
        value_trace(tracer, &machine.stack[index]);
    }
}

static void expect(bool condition, const char *problem) {
    if (!condition) {
        fprintf(stderr, "error: %s\n", problem);
        exit(EXIT_FAILURE);
    }
}

#define value_cast(Type, value) (is_integer(value) ? NULL : bnd_cast(Type, value))

static Pair *as_pair(Value value) {
    Pair *pair = value_cast(Pair, value);
    expect(pair, "expected a list");
    return pair;
}

static intptr_t as_integer(Value value) {
    expect(is_integer(value), "expected an integer");
    return (intptr_t)value >> 1;
}

static Pair *cons(Value head, Value rest) {
    Pair *pair = bnd_new(Pair);
    value_store(pair, &pair->head, head);
    value_store(pair, &pair->rest, rest);
    return pair;
}

static Binding *bind(Value symbol, Value value, Binding *next) {
    Binding *binding = bnd_new(Binding);
    bnd_set(binding, symbol, value_cast(Symbol, symbol));
    value_store(binding, &binding->value, value);
    bnd_set(binding, next, next);
    return binding;
}

static Symbol *intern(const char *word) {
    Symbol *symbol = bnd_table_get_text(machine.symbols, word);
    if (!symbol) {
        symbol = bnd_new(Symbol, .tail = strlen(word) + 1);
        memcpy(symbol->text.items, word, symbol->text.count);
        bnd_table_put_text(machine.symbols, word, symbol);
    }
    return symbol;
}

// Reading never collects, so its C locals need no protection.
static Value parse(const char **text, bool in_list) {
    *text += strspn(*text, " \n");
    if (in_list && (**text == ')' || !**text)) {
        *text += **text == ')';
        return NULL;
    }
    if (in_list) {
        Value head = parse(text, false);
        return cons(head, parse(text, true));
    }
    if (**text == '(') {
        ++*text;
        return parse(text, true);
    }
    size_t length = strcspn(*text, " \n()");
    expect(length <= LONGEST_WORD, "a word is too long");
    char word[LONGEST_WORD + 1] = "";
    memcpy(word, *text, length);
    *text += length;
    char *end;
    long number = strtol(word, &end, 10);
    return *end ? intern(word) : integer(number);
}

static bool is_word(Value value, const char *word) {
    Symbol *symbol = value_cast(Symbol, value);
    return symbol && strcmp(symbol->text.items, word) == 0;
}

static Value item(Value list, int index) {
    return index ? item(as_pair(list)->rest, index - 1) : as_pair(list)->head;
}

static Value look_up(Symbol *symbol, Binding *bindings) {
    for (int pass = 0; pass < 2; pass++, bindings = machine.globals) {
        for (; bindings; bindings = bindings->next) {
            if (bindings->symbol == symbol) {
                return bindings->value;
            }
        }
    }
    return is_word(symbol, "nil") ? NULL : symbol; // the others stand for primitives
}

static Value primitive_apply(Value name, Value a, Value b) {
    if (is_word(name, "+") || is_word(name, "-")) {
        return integer(as_integer(a) + (is_word(name, "+") ? 1 : -1) * as_integer(b));
    }
    if (is_word(name, "<")) {
        return as_integer(a) < as_integer(b) ? integer(1) : NULL;
    }
    if (is_word(name, "head") || is_word(name, "rest")) {
        return is_word(name, "head") ? as_pair(a)->head : as_pair(a)->rest;
    }
    expect(is_word(name, "cons"), "unknown function");
    return cons(a, b);
}

static Closure *closure_new(Pair *form, Binding *bindings) {
    Closure *closure = bnd_new(Closure);
    bnd_set(closure, parameters, value_cast(Pair, item(form, 1)));
    value_store(closure, &closure->body, item(form, 2));
    bnd_set(closure, bindings, bindings);
    return closure;
}

static Value evaluate(Value expression, Binding *bindings) {
    Pair *form = NULL;
    BND_SCOPE(form, bindings);
    while ((form = value_cast(Pair, expression))) {
        if (bnd_step_due()) {
            bnd_step(STEP_US);
        }
        if (is_word(form->head, "if")) {
            expression = item(form, evaluate(item(form, 1), bindings) ? 2 : 3);
            continue;
        }
        if (is_word(form->head, "lambda")) {
            return closure_new(form, bindings);
        }
        if (is_word(form->head, "define")) {
            Value value = evaluate(item(form, 2), bindings);
            machine.globals = bind(item(form, 1), value, machine.globals);
            return NULL;
        }
        size_t first = machine.depth;
        for (Pair *operand = form; operand; operand = operand->rest) {
            expect(machine.depth + 2 < STACK_SIZE, "the stack is full");
            Value value = evaluate(operand->head, bindings);
            machine.stack[machine.depth++] = value;
        }
        Value *call = &machine.stack[first];
        size_t operands = machine.depth - first - 1;
        machine.depth = first;
        Closure *closure = value_cast(Closure, call[0]);
        if (!closure) {
            return primitive_apply(call[0], operands > 0 ? call[1] : NULL,
                                   operands > 1 ? call[2] : NULL);
        }
        bindings = closure->bindings;
        for (Pair *parameter = closure->parameters; parameter; parameter = parameter->rest) {
            expect(operands--, "too few operands");
            bindings = bind(parameter->head, *++call, bindings);
        }
        expression = closure->body; // a tail call
    }
    Symbol *symbol = value_cast(Symbol, expression);
    return symbol ? look_up(symbol, bindings) : expression;
}

static const char sample[] =
    "(define range (lambda (n list) (if (< n 1) list (range (- n 1) (cons n list)))))"
    "(define fold (lambda (f sum list) (if list (fold f (f sum (head list)) (rest list)) sum)))"
    "(define fib (lambda (n) (if (< n 2) n (+ (fib (- n 1)) (fib (- n 2))))))"
    "(define numbers (range 50000 nil))"
    "(fib 22)"
    "(fold (lambda (a b) (+ a b)) 0 numbers)";

int main(int argc, char **argv) {
    bnd_handle roots = bnd_hold_callback(machine_trace, NULL);
    machine.symbols = bnd_table_new(BND_WEAK_VALUES);
    const char *text = argc > 1 ? argv[1] : sample;
    Pair *program = parse(&text, true);
    BND_SCOPE(program);
    for (; program; program = program->rest) {
        Value result = evaluate(program->head, NULL);
        if (is_integer(result)) {
            printf("%ld\n", (long)as_integer(result));
        }
    }
    bnd_gc_stats stats;
    bnd_gc_stats_get(&stats);
    fprintf(stderr, "%lu cycles in %lu steps\n", stats.young_cycles + stats.full_cycles,
            stats.steps);
    bnd_release(roots);
    return (int)bnd_shutdown(stderr, BND_TEXT);
}
