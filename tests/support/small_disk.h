// A few file operations on a simulated disk, and the crash states that they allow, as text.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <set>

#include "faults/model/plan_chooser.h"
#include "faults/sim/machine.h"

namespace unplug::testing {

using States = std::set<std::string>;

// Files are written and shown as one character for each `unit` bytes: 0 for zeros, ? for a mixture.
class SmallDisk {
 public:
  SmallDisk(faults::Disk& disk, size_t unit) : disk_(disk), unit_(unit) {}

  faults::Disk* operator->() { return &disk_; }

  faults::Inode Open(const std::string& path) {
    faults::Inode inode{};
    EXPECT_EQ(disk_.Open(path, true, inode), 0);
    return inode;
  }

  void Write(const std::string& path, size_t at, std::string_view units) {
    std::vector<uint8_t> bytes;
    for (const char c : units) bytes.insert(bytes.end(), unit_, c);
    disk_.Write(Open(path), at * unit_, bytes);
  }

  void Sync(const std::string& path, faults::SyncScope scope = faults::SyncScope::kInode) {
    disk_.Sync(Open(path), "test", scope);
  }

  // Makes a file that is durable before the test begins.
  void Given(const std::string& path, std::string_view units) {
    Write(path, 0, units);
    Sync(".", faults::SyncScope::kEverything);
  }

 private:
  faults::Disk& disk_;
  size_t unit_;
};

using Workload = std::function<void(SmallDisk&)>;

inline std::string Show(const faults::Image& image, size_t unit,
                        faults::Inode directory = faults::kRootInode,
                        const std::string& prefix = "") {
  std::string text;
  for (const auto& [name, inode] : image.Get(directory).entries) {
    const faults::Node& node = image.Get(inode);
    std::string shown =
        node.is_directory ? Show(image, unit, inode, prefix + name + "/") : prefix + name + "=";
    for (uint64_t at = 0; at < node.content.length(); at += unit) {
      std::vector<uint8_t> bytes(unit);
      bytes.resize(node.content.Read(at, bytes));
      const bool uniform = std::ranges::count(bytes, bytes[0]) == std::ssize(bytes);
      shown += !uniform ? '?' : bytes[0] == 0 ? '0' : static_cast<char>(bytes[0]);
    }
    text += (text.empty() || shown.empty() ? "" : " ") + shown;
  }
  return text;
}

inline faults::Journal Record(const faults::Profile& profile, const Workload& workload,
                              size_t unit = faults::kSectorBytes,
                              const std::vector<faults::Injection>& injections = {}) {
  faults::FiberPool fibers;
  faults::Machine machine(fibers, faults::DiskState(profile), {}, injections);
  SmallDisk disk(machine.disk, unit);
  EXPECT_FALSE(machine.scheduler.Run([&] { workload(disk); }));
  return WithDroppedSyncs(machine.disk.journal(), injections);
}

inline faults::DiskState EndOf(const faults::Journal& journal) {
  faults::DiskState state = journal.start();
  journal.Advance(state, journal.next_sequence());
  return state;
}

// Every state that a power loss at the end of the workload can leave.
inline States CrashStates(const faults::Profile& profile, faults::FaultSet faults,
                          const Workload& workload, size_t unit = faults::kSectorBytes,
                          const std::vector<faults::Injection>& injections = {}) {
  const faults::DiskState state = EndOf(Record(profile, workload, unit, injections));
  const std::vector<faults::CrashPlan> plans = AllPowerLosses(state, faults, 100'000).value();
  States states;
  for (const faults::CrashPlan& plan : plans) {
    EXPECT_TRUE(Permits(state, plan));
    states.insert(Show(ApplyCrash(state, plan).durable(), unit));
  }
  return states;
}

}  // namespace unplug::testing
