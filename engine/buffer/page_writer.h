// A task that writes pages for a bulk load, which then finds its buffers clean.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "engine/buffer/buffer.h"

namespace unplug::engine {

// For one client. It promises nothing: what it has not written, the client writes at eviction.
class PageWriter {
 public:
  // `write` may throw an Error, and may not wait for a content lock.
  PageWriter(Env& env, std::function<void(Buffer&)> write);
  PageWriter(const PageWriter&) = delete;
  PageWriter& operator=(const PageWriter&) = delete;
  ~PageWriter();

  // Waits for the end of the last batch, and starts on this one.
  void Start(std::span<Buffer* const> batch);

 private:
  void Loop();

  const std::function<void(Buffer&)> write_;
  std::vector<Buffer*> batch_;  // the task's while it is busy, and else the client's
  std::atomic<bool> busy_{false};
  std::atomic<bool> stopping_{false};
  Signal changed_;
  std::unique_ptr<Task> task_;
};

}  // namespace unplug::engine
