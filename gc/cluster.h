// Clusters, and the permanent set, which is a cluster that is always reached.
#pragma once

#include "gc/budget.h"
#include "gc/marker.h"

// Marks the cluster of this member, unless that has been done since the last full cycle began.
void cluster_reach(struct marker *marker, bnd_object *member);
// Kills this one object, and takes it out of its cluster if it is in one.
void cluster_condemn(bnd_object *object);
// Visits the members of the object's cluster, unless it has none or this search has done so.
void cluster_visit_once(bnd_object *object, uint64_t search,
                        void (*visit)(bnd_object *member, void *context), void *context);

// Marks one of the clusters made since the last full cycle began. Returns false if none is left.
bool clusters_feed_new(struct marker *marker);
void clusters_forget_new(void);
// Drops the clusters that a full cycle did not reach.
bool clusters_sweep_step(struct budget *budget);
size_t clusters_count(void);

// Adds a root with BND_PERMANENT to the permanent set. Returns false if memory ran out.
bool permanent_adopt(bnd_object *object);
void permanent_mark(struct marker *marker);
