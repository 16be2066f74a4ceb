// How a relation begins: when it is made, and for an unlogged one after each crash.
#pragma once

#include "engine/catalog/access.h"

namespace unplug::engine {

enum class RelationKind : uint8_t { kHeap, kIndex };

// Makes the files of a newly allocated relation.
void CreateRelation(const Access& access, Relation& relation, RelationKind kind);

// Replaces an unlogged relation's contents by its init fork. Nobody else may be using it.
void ResetRelation(BufferClient& client, Relation& relation);

// Cuts a fork to nothing, in memory and on disk.
void EmptyFork(BufferPool& pool, ForkFile& file);

}  // namespace unplug::engine
