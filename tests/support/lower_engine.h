// The engine up to its buffer pool, with one relation.
#pragma once

#include "engine/buffer/buffer_client.h"
#include "engine/storage/control_file.h"

namespace unplug::testing {

struct LowerEngine {
  LowerEngine(engine::Env& env, uint32_t buffers,
              const format::Geometry& geometry = {.segment_blocks = 12,
                                                  .wal_segment_bytes = 8192,
                                                  .free_space_leaves = 4})
      : directory(env),
        control(LoadOrCreateControl(directory, geometry)),
        segments(directory, control.geometry.wal_segment_bytes),
        wal(directory, segments, {.buffer_bytes = 2048, .checkpoint_bytes = 8192},
            {control.redo, control.redo_previous_crc}),
        physical_log(directory, control, wal),
        store(directory, control.geometry),
        relation(store.Allocate()),
        pool(directory, control.geometry, wal, physical_log, buffers),
        client(pool) {
    segments.ProvideEnd(control.redo);
    segments.DiscardTail(control.redo, control.redo, true);
  }

  // A fork whose pages may hold any bytes.
  engine::ForkFile& unlogged() const { return relation->fork(format::Fork::kFreeSpace); }

  engine::DataDirectory directory;
  const format::Control control;
  engine::WalSegments segments;
  engine::Wal wal;
  engine::PhysicalLog physical_log;
  engine::RelationStore store;
  const engine::RelationPtr relation;
  engine::BufferPool pool;
  engine::BufferClient client;
};

}  // namespace unplug::testing
