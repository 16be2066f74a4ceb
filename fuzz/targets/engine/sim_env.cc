#include "fuzz/targets/engine/sim_env.h"

#include <cerrno>

#include "engine/format/latch_rank.h"

namespace unplug::fuzz {
namespace {

using engine::IoResult;

class SimFile final : public engine::File {
 public:
  SimFile(faults::Disk& disk, faults::Inode inode) : disk_(disk), inode_(inode) {}

  IoResult Read(uint64_t offset, format::MutableBytes into) override {
    return disk_.Read(inode_, offset, into);
  }
  IoResult Write(uint64_t offset, format::Bytes data) override {
    return disk_.Write(inode_, offset, data);
  }
  IoResult WriteZeros(uint64_t offset, uint64_t length) override {
    return disk_.WriteZeros(inode_, offset, length);
  }
  IoResult Allocate(uint64_t offset, uint64_t length) override {
    return disk_.Allocate(inode_, offset, length);
  }
  IoResult Truncate(uint64_t length) override { return disk_.Truncate(inode_, length); }
  IoResult Size() override { return disk_.Size(inode_); }
  IoResult Sync(const char* site) override { return disk_.Sync(inode_, site); }

 private:
  faults::Disk& disk_;
  faults::Inode inode_;
};

class SimTask final : public engine::Task {
 public:
  SimTask(faults::Scheduler& scheduler, faults::TaskId task) : scheduler_(scheduler), task_(task) {}
  SimTask(const SimTask&) = delete;
  SimTask& operator=(const SimTask&) = delete;
  ~SimTask() override { scheduler_.Join(task_); }

 private:
  faults::Scheduler& scheduler_;
  faults::TaskId task_;
};

}  // namespace

SimEnv::SimEnv(faults::Scheduler& scheduler, faults::Disk& disk, Options options)
    : Env({.simulated = true, .observed = options.observer != nullptr, .bug = options.bug}),
      scheduler_(scheduler),
      disk_(disk),
      options_(std::move(options)),
      random_(options_.seed) {}

IoResult SimEnv::Open(const std::string& path, OpenMode mode, std::unique_ptr<engine::File>& file) {
  faults::Inode inode{};
  const IoResult result = disk_.Open(path, mode == OpenMode::kCreate, inode);
  if (result == 0) file = std::make_unique<SimFile>(disk_, inode);
  return result;
}

IoResult SimEnv::SyncDirectory(const std::string& path, const char* site) {
  const std::optional<faults::Inode> inode = disk_.cache().Resolve(path);
  return inode ? disk_.Sync(*inode, site) : -ENOENT;
}

std::string SimEnv::Locate(const std::string& path) const {
  if (options_.location.empty()) return path;
  return path == "." ? options_.location : options_.location + "/" + path;
}

std::unique_ptr<engine::Task> SimEnv::Spawn(std::string_view name, std::function<void()> body) {
  return std::make_unique<SimTask>(scheduler_,
                                   scheduler_.Spawn(std::string(name), std::move(body)));
}

void SimEnv::Wait(const engine::WaitWord& word, uint32_t expected, uint64_t timeout_us) {
  scheduler_.Step();
  if (word.load() == expected) scheduler_.Wait(&word, timeout_us);
}

void SimEnv::OnEvent(const format::Event& event, engine::Where where) {
  using Kind = faults::SharedObject::Kind;
  if (event.kind == format::EventKind::kContentLock)
    scheduler_.Touch({Kind::kPage, format::Raw(event.buffer)}, where);
  // All latches of a rank count as one.
  if (event.kind == format::EventKind::kLatchTaken &&
      event.count != format::Raw(format::LatchRank::kPage))
    scheduler_.Touch({Kind::kLatch, event.count}, where);
  options_.observer(event, where);
}

void SimEnv::OnProbe(format::Probe probe, engine::Where where) {
  if (options_.on_probe) options_.on_probe(probe, where);
  if (options_.probes != nullptr) ++options_.probes->at(format::Raw(probe));
  scheduler_.Mark(format::Raw(probe));
}

}  // namespace unplug::fuzz
