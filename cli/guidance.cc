#include "cli/guidance.h"

#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>

#include "cli/arguments.h"
#include "cli/conclusion.h"
#include "cli/exit.h"
#include "fuzz/case/stored_files.h"
#include "fuzz/case/user_input.h"
#include "fuzz/libfuzzer/guided.h"

namespace unplug::cli {

namespace fs = std::filesystem;

namespace {

std::optional<fs::path> FindGuidedProgram() {
  const fs::path here = fs::read_symlink("/proc/self/exe").parent_path();
  // In a sanitizer build, in the build beside this one, and where `make install` puts it.
  for (const char* dir : {".", "../../asan/bin", "../libexec/unplug"}) {
    fs::path program = (here / dir / "engine_fuzzer").lexically_normal();
    if (access(program.c_str(), X_OK) == 0) return program;
  }
  return std::nullopt;
}

}  // namespace

std::string GuidedProgram() {
  if (const std::optional<fs::path> program = FindGuidedProgram()) return *program;
  throw std::runtime_error("--guided needs the program engine_fuzzer; build it with `make asan`");
}

void ReplayWithSanitizers(fuzz::Report& report) {
  const fs::path fuzzer = FindGuidedProgram().value_or("build/asan/bin/engine_fuzzer");
  for (const fuzz::Group& group : report.findings) {
    if (group.smallest.failure.kind == "sanitizer" && report.links.contains(group.id))
      report.links[group.id] =
          LinksTo(report.links[group.id].path, fuzz::ShellQuote(fuzzer.parent_path() / "unplug"));
  }
}

void Guide(fuzz::CampaignOptions& options, const fuzz::Settings& settings,
           const std::vector<std::string>& corpus) {
  fuzz::GuidedOptions guided{GuidedProgram(), {}, settings, options.limits};
  guided.repeatable = options.jobs == 1 && options.runs != UINT64_MAX;
  for (const std::string& dir : corpus) {
    if (guided.corpus.empty()) fuzz::PrepareDirectory(dir);
    if (!fs::is_directory(dir))
      throw BadInput(fmt::format("--corpus takes a directory, and \"{}\" is none", dir));
    // So that no name is taken for one of libFuzzer's flags.
    guided.corpus.push_back(fs::absolute(dir));
  }
  options.launcher = fuzz::GuidedLauncher(std::move(guided));
}

}  // namespace unplug::cli
