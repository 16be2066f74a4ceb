// The two pools that one client uses.
#pragma once

#include <memory>

#include "engine/buffer/buffer_client.h"

namespace unplug::engine {

// Temporary tables live in a pool of the client's own, with its own pins, clock and extension.
// Nobody else sees it, a checkpoint included. It is made when it is first needed.
class SessionBuffers {
 public:
  SessionBuffers(BufferPool& pool, uint32_t local_buffers)
      : shared_(pool), local_buffers_(local_buffers) {}

  BufferClient& shared() { return shared_; }
  BufferClient& For(const Relation& relation) {
    if (relation.persistence() != Persistence::kTemporary) return shared_;
    if (!local_) local_ = std::make_unique<Local>(shared_, local_buffers_);
    return local_->client;
  }

  bool has_local_pool() const { return local_ != nullptr; }
  uint32_t local_buffers() const { return local_buffers_; }
  void set_local_buffers(uint32_t count) {
    if (local_ && count != local_buffers_) {
      throw Error(ErrorCode::kBadOption,
                  "temp_buffers cannot change once the session has used a temporary table");
    }
    local_buffers_ = count;
  }

 private:
  struct Local {
    Local(BufferClient& shared, uint32_t count)
        : pool(shared.pool(), count), client(pool, &shared) {}
    BufferPool pool;
    BufferClient client;
  };

  BufferClient shared_;
  uint32_t local_buffers_;
  std::unique_ptr<Local> local_;
};

}  // namespace unplug::engine
