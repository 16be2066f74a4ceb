#include "cli/guidance.h"

#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>

#include "cli/arguments.h"
#include "cli/conclusion.h"
#include "cli/exit.h"
#include "fuzz/case/stored_files.h"
#include "fuzz/case/user_input.h"
#include "fuzz/libfuzzer/corpus_backlog.h"

namespace unplug::cli {

namespace fs = std::filesystem;

namespace {

// Looks beside this program, in the build of that name beside this one, and where `make install`
// puts it.
std::optional<fs::path> FindProgram(const char* name, const std::string& build) {
  const fs::path here = fs::read_symlink("/proc/self/exe").parent_path();
  for (const fs::path& dir : {here, here / "../.." / build / "bin", here / "../libexec/unplug"}) {
    fs::path program = (dir / name).lexically_normal();
    if (access(program.c_str(), X_OK) == 0) return program;
  }
  return std::nullopt;
}

std::string RequireProgram(const char* name, const std::string& build) {
  if (const std::optional<fs::path> program = FindProgram(name, build)) return *program;
  throw std::runtime_error(
      fmt::format("--guided needs the program {}; build it with `make asan`", name));
}

}  // namespace

std::string SanitizedProgram() { return RequireProgram("engine_fuzzer", "asan"); }

fuzz::Launcher ShrinkingLauncher(const fuzz::Settings& settings, const fuzz::Group& group) {
  if (group.smallest.failure.kind != "sanitizer") return {};
  return fuzz::GuidedLauncher({.program = SanitizedProgram(), .settings = settings});
}

void ReplayWithSanitizers(fuzz::Report& report) {
  const fs::path fuzzer =
      FindProgram("engine_fuzzer", "asan").value_or("build/asan/bin/engine_fuzzer");
  for (const fuzz::Group& group : report.findings) {
    if (group.smallest.failure.kind == "sanitizer" && report.links.contains(group.id))
      report.links[group.id] =
          LinksTo(report.links[group.id].path, fuzz::ShellQuote(fuzzer.parent_path() / "unplug"));
  }
}

void Guide(fuzz::CampaignOptions& options, const fuzz::Target& target,
           const fuzz::Settings& settings, const std::vector<std::string>& corpus) {
  fuzz::GuidedOptions guided{
      RequireProgram("engine_guide", "release"), {}, settings, options.limits};
  guided.repeatable = options.jobs == 1 && options.runs != UINT64_MAX;
  for (const std::string& dir : corpus) {
    if (guided.corpus.empty()) fuzz::PrepareDirectory(dir);
    if (!fs::is_directory(dir))
      throw BadInput(fmt::format("--corpus takes a directory, and \"{}\" is none", dir));
    // So that no name is taken for one of libFuzzer's flags.
    guided.corpus.push_back(fs::absolute(dir));
  }
  options.launcher = fuzz::GuidedLauncher(guided);
  guided.program = SanitizedProgram();
  options.backlog = std::make_shared<fuzz::CorpusBacklog>(target, std::move(guided));
}

}  // namespace unplug::cli
