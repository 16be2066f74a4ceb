#include "cli/doctor.h"

#include <unistd.h>

#include <filesystem>

#include "cli/arguments.h"
#include "cli/guidance.h"
#include "cli/inspection.h"
#include "engine/env/posix_env.h"
#include "faults/process/criu_probe.h"
#include "faults/system/kernel_disk.h"
#include "faults/system/scratch_directory.h"
#include "fuzz/report/json.h"
#include "fuzz/search/campaign.h"
#include "fuzz/targets/engine/engine_target.h"
#include "fuzz/targets/postgres/campaign_context.h"
#include "fuzz/targets/postgres/postgres_target.h"
#include "fuzz/targets/process/program/program_target.h"
#include "fuzz/targets/process/program/scratch.h"
#include "fuzz/targets/process/sandbox.h"
#include "fuzz/workload/rows.h"

namespace unplug::cli {
namespace {

namespace fs = std::filesystem;

// Each check returns what it found, or throws with the problem.

std::string CheckSimulator() {
  const fuzz::EngineTarget target({});
  const fuzz::CampaignOptions options{.seed = 1, .runs = 4, .jobs = UsableCores()};
  const fuzz::Summary summary = fuzz::RunCampaign(target, options);
  if (!summary.findings.empty())
    throw std::runtime_error(summary.findings[0].smallest.failure.message);
  if (fuzz::RunCampaign(target, options).digest != summary.digest)
    throw std::runtime_error("the same runs gave two digests");
  return fmt::format("{} crash states judged, twice alike; usable cores: {}",
                     summary.tally.crash_states, options.jobs);
}

std::string CheckOracle() {
  const fuzz::Summary summary = fuzz::RunCampaign(
      fuzz::EngineTarget({.bug = engine::Bug::kCommitBeforeFlush}), {.seed = 1, .runs = 50});
  if (summary.findings.empty()) throw std::runtime_error("a planted bug was not found");
  return fmt::format("a planted bug is found as {}", summary.findings[0].smallest.failure.kind);
}

std::string CheckGuided() {
  const fuzz::EngineTarget target({});
  const faults::ScratchDirectory corpus;
  fuzz::CampaignOptions options{.seed = 1, .runs = 2};
  Guide(options, target, {}, {corpus.path()});
  const fuzz::Summary summary = fuzz::RunCampaign(target, options);
  if (!summary.findings.empty())
    throw std::runtime_error(summary.findings[0].smallest.failure.message);
  return fmt::format("{} runs under libFuzzer and AddressSanitizer", SanitizedProgram());
}

std::string CheckRealDisk() {
  const faults::ScratchDirectory dir;
  {
    const std::unique_ptr<engine::Env> env = engine::OpenPosixEnv(dir.path());
    engine::Database database(*env, {.geometry = {.wal_segment_bytes = 64 * 1024}, .buffers = 16});
    engine::Session session(database);
    session.CreateTable("t", fuzz::GeneratedSchema());
    session.Commit();
  }
  const CheckReport report = CheckDirectory(dir.path());
  if (report.failure || report.tables != 1)
    throw std::runtime_error("a committed table did not come back");
  return fmt::format("the engine commits and recovers in {}", fs::temp_directory_path().string());
}

std::string CheckRecorder() {
  const std::string command =
      ValueOfItems(fuzz::Option::Type::kWords, {"sh", "-c", "echo data > file"});
  const std::unique_ptr<fuzz::Target> target = fuzz::ProgramKind().make({{"command", command}}, {});
  target->Prepare({});
  const fuzz::Summary summary = RunCampaign(*target, {.limits = fuzz::ProgramKind().defaults});
  if (!summary.error.empty()) throw std::runtime_error(summary.error);
  if (summary.findings.empty()) throw std::runtime_error("a write with no sync was not found");
  return "a shell is traced, and its missing sync is found";
}

std::string CheckOverlays() {
  const fuzz::Scratch scratch({});
  fuzz::Sandbox sandbox(scratch.scratch.path(), scratch.exec_context, fuzz::Isolation::kMounts);
  if (!sandbox.error().empty()) throw std::runtime_error(sandbox.error());
  sandbox.Start(fuzz::Layout::kOverlayInMemory, {},
                {faults::Command::Shell(":"), fuzz::Seconds(60)});
  sandbox.Finish({});
  return "judges get mount namespaces and overlays";
}

std::string CheckImages() {
  for (const std::string_view filesystem : faults::kKernelFilesystems)
    faults::KernelDisk::Require(filesystem);
  const faults::ScratchDirectory dir;
  faults::BlockStore store(dir.path());
  faults::KernelDisk("ext4", dir.path(), 0)
      .Crash({}, [](const auto&...) {}, faults::KernelDisk::Neighbour::kIdle, store);
  return "an image mounts, and each mkfs is there";
}

std::string CheckCriu() {
  return fmt::format("{} has dumped and restored a recorded shell", faults::FindWorkingCriu());
}

std::string CheckPostgres() {
  const std::unique_ptr<fuzz::Target> target = fuzz::postgres::PostgresKind().make({}, {});
  target->Prepare({});
  const fuzz::Settings settings = target->SettingsFor({});
  return fmt::format("version {}, from {}, is recorded and checked",
                     settings.at(fuzz::postgres::kVersionSetting),
                     settings.at(fuzz::postgres::kBinSetting));
}

std::string CheckPrograms(const std::vector<std::string>& programs) {
  for (const std::string& program : programs) {
    if (!faults::FindOnPath(program)) throw std::runtime_error(program + " is not on the PATH");
  }
  return "all found";
}

std::string CheckTestData() {
  for (const char* file : {"/usr/lib/postgresql", "/usr/share/ieee-data/oui.csv"}) {
    if (!fs::exists(file)) throw std::runtime_error(fmt::format("{} is missing", file));
  }
  return "PostgreSQL and the sample files are there";
}

template <typename Check>
fuzz::Diagnosis Diagnose(std::string name, bool required, std::string_view fix,
                         const Check& check) {
  try {
    return {name, true, required, check()};
  } catch (const std::exception& error) {
    return {std::move(name), false, required, fmt::format("{}; {}", error.what(), fix)};
  }
}

}  // namespace

Exit DoctorCommand(bool json) {
  constexpr std::string_view kRebuild = "rebuild with `make`, and report it if that does not help";
  const std::vector<fuzz::Diagnosis> diagnoses = {
      Diagnose("simulator", true, kRebuild, CheckSimulator),
      Diagnose("oracle", true, kRebuild, CheckOracle),
      Diagnose("real disk", true, "point TMPDIR at a local directory that you can write to",
               CheckRealDisk),
      Diagnose("recorder", false, "unplug run needs ptrace and seccomp", CheckRecorder),
      Diagnose("overlays", false, "unplug run copies each state instead", CheckOverlays),
      Diagnose("images", false, "only unplug run --confirm needs them", CheckImages),
      Diagnose("criu", false, "each injected error takes a run from the start instead", CheckCriu),
      Diagnose("postgres", false, "only unplug fuzz --target postgres needs it", CheckPostgres),
      Diagnose("guided", false, "the plain search works without it", CheckGuided),
      Diagnose("build tools", false, "to build, run scripts/setup.sh build",
               [] { return CheckPrograms({"cmake", "ninja", "ccache"}); }),
      Diagnose("test data", false, "to test, run scripts/setup.sh test", CheckTestData),
      Diagnose("linters", false, "to lint, run scripts/setup.sh lint",
               [] { return CheckPrograms({"clang-format-19", "shellcheck"}); }),
  };
  bool usable = true;
  for (const fuzz::Diagnosis& check : diagnoses) {
    usable = usable && (check.ok || !check.required);
    const char* problem = check.required ? "BROKEN" : "missing";
    if (!json) fmt::print("{:<8} {:<12} {}\n", check.ok ? "ok" : problem, check.name, check.detail);
  }
  if (json) fmt::print("{}", fuzz::DoctorJson(diagnoses));
  return usable ? Exit::kClean : Exit::kNoVerdict;
}

}  // namespace unplug::cli
