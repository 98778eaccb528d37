// Decides where huge pages are worth their size, and asks for them.
#pragma once

#include "span.h"

// Whether the heap is big enough for huge pages at all.
bool huge_pages_apply(void);

// The next four need the span heap's lock.

// Remembers a block, to see later whether the program fills such blocks.
void huge_pages_witness(const struct span *block);
// The huge pages to put under `wanted`, which is about to be cut from `hole`; often none. The last
// one may reach beyond `wanted`.
struct range huge_pages_plan(const struct span *hole, struct range wanted, enum span_use use);
// Takes back the advice, which would let the kernel fill released pages again.
void huge_pages_withdraw(struct span *span);
// For a span that is about to absorb another.
void huge_pages_inherit(struct span *span, const struct span *absorbed);

// Carries out a plan for a span that is held and covers it. The block ends at `block_end`.
// Returns true if the planned pages are now zero.
bool huge_pages_place(struct span *span, struct range plan, uintptr_t block_end);
// Advises them for all of a block that is a segment, if the program has filled it so far.
void huge_pages_consider_segment(struct span *span);
