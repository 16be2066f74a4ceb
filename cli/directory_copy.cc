#include "cli/directory_copy.h"

#include <algorithm>
#include <filesystem>

#include "engine/env/posix_env.h"
#include "faults/system/real_directory.h"
#include "fuzz/case/text.h"
#include "fuzz/targets/engine/sim_env.h"
#include "oracle/violation.h"

namespace unplug::cli {
namespace {

constexpr uint32_t kBuffers = 4096;
constexpr size_t kLinesPerFile = 5;

}  // namespace

MappedDirectory::MappedDirectory(const std::string& location)
    : path(location), lock(engine::OpenPosixEnvForReading(location)) {
  const auto has = [&](const char* name) { return std::filesystem::exists(lock->Locate(name)); };
  if (!has(format::kControlFile) && !has(format::kNewControlFile)) {
    throw engine::Error(engine::ErrorCode::kForeignDirectory,
                        "\"{}\" is not a data directory: it has no {}", path, format::kControlFile);
  }
  image = faults::MapDirectory(path);
}

void DamageList::Add(const engine::Error& error) {
  std::string line = error.what();
  line.resize(std::min(line.size(), line.rfind(engine::kAdviceToRestore)));
  if (!seen_.insert(line).second) return;
  const std::string file = line.substr(0, line.rfind(" is corrupt: "));
  const auto known = std::find_if(files_.rbegin(), files_.rend(),
                                  [&](const auto& one) { return one.first == file; });
  (known == files_.rend() ? files_.emplace_back(file, std::vector<std::string>()) : *known)
      .second.push_back(line);
}

std::string DamageList::Describe() const {
  std::string text;
  for (const auto& [file, lines] : files_) {
    for (size_t i = 0; i < std::min(lines.size(), kLinesPerFile); ++i) text += lines[i] + '\n';
    if (lines.size() > kLinesPerFile)
      text += fmt::format("{} has {}\n", file,
                          fuzz::Counted(lines.size() - kLinesPerFile, "more such place"));
  }
  return text;
}

std::optional<faults::Failure> WithCopy(
    const MappedDirectory& directory, DamageList& damage,
    const std::function<void(engine::Database&, const faults::Image&)>& work) {
  faults::FiberPool fibers;
  faults::Machine machine(fibers, faults::DiskState(faults::kPosix, directory.image),
                          {.step_budget = UINT64_MAX - 1});
  std::optional<engine::Error> refusal;
  std::optional<faults::Failure> failure = machine.scheduler.Run([&] {
    try {
      fuzz::SimEnv env(machine, {.location = directory.path});
      engine::Database database(
          env, {.buffers = kBuffers,
                .set_hints = false,
                .background_work = false,
                .on_damage = [&](const engine::Error& error) { damage.Add(error); }});
      if (database.standby() != nullptr) database.Promote();
      work(database, machine.disk.cache());
    } catch (const oracle::Violation& violation) {
      machine.scheduler.Fail(violation.failure());
    } catch (const engine::Error& error) {
      if (error.code() == engine::ErrorCode::kForeignDirectory) refusal = error;
      if (error.code() == engine::ErrorCode::kCorrupt) damage.Add(error);
      machine.scheduler.Fail({"recovery-failed", error.sqlstate(), error.what()});
    }
  });
  if (refusal) throw engine::Error(*refusal);
  return failure;
}

}  // namespace unplug::cli
