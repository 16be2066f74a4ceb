#include "engine/buffer/page_writer.h"

namespace unplug::engine {

PageWriter::PageWriter(Env& env, std::function<void(Buffer&)> write)
    : write_(std::move(write)),
      changed_(env),
      task_(env.Spawn("page writer", [this] { Loop(); })) {}

PageWriter::~PageWriter() {
  stopping_ = true;
  changed_.Notify();
}

void PageWriter::Start(std::span<Buffer* const> batch) {
  for (uint32_t epoch = changed_.epoch(); busy_; epoch = changed_.epoch()) changed_.Wait(epoch);
  batch_.assign(batch.begin(), batch.end());
  busy_ = true;
  changed_.Notify();
}

void PageWriter::Loop() {
  for (uint32_t epoch = changed_.epoch(); !stopping_; epoch = changed_.epoch()) {
    if (!busy_) {
      changed_.Wait(epoch);
      continue;
    }
    IgnoringErrors([&] {
      for (Buffer* buffer : batch_) {
        if (!stopping_) write_(*buffer);
      }
    });
    busy_ = false;
    changed_.Notify();
  }
}

}  // namespace unplug::engine
