#include "fuzz/cli/guidance.h"

#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>

#include "fuzz/cli/arguments.h"
#include "fuzz/cli/exit.h"
#include "fuzz/core/guided.h"
#include "fuzz/core/stored_files.h"
#include "fuzz/core/user_words.h"

namespace unplug::cli {

namespace fs = std::filesystem;

namespace {

std::optional<fs::path> FindGuidedProgram() {
  const fs::path here = fs::read_symlink("/proc/self/exe").parent_path();
  // In a sanitizer build, in the build beside this one, and where `make install` puts it.
  for (const char* folder : {".", "../../asan/bin", "../libexec/unplug"}) {
    fs::path program = (here / folder / "engine_fuzzer").lexically_normal();
    if (access(program.c_str(), X_OK) == 0) return program;
  }
  return std::nullopt;
}

}  // namespace

std::string GuidedProgram() {
  if (const std::optional<fs::path> program = FindGuidedProgram()) return *program;
  throw std::runtime_error("--guided needs the program engine_fuzzer; build it with `make asan`");
}

void ReplayWithSanitizers(fuzz::Summary& summary) {
  const fs::path fuzzer = FindGuidedProgram().value_or("build/asan/bin/engine_fuzzer");
  for (fuzz::Group& group : summary.findings) {
    if (group.smallest.failure.kind == "sanitizer")
      group.program = fuzz::ShellQuote(fuzzer.parent_path() / "unplug");
  }
}

void Guide(fuzz::CampaignOptions& options, const fuzz::Settings& settings,
           const std::vector<std::string>& corpus) {
  fuzz::GuidedOptions guided{GuidedProgram(), {}, settings, options.limits};
  guided.repeatable = options.jobs == 1 && options.runs != UINT64_MAX;
  for (const std::string& folder : corpus) {
    if (guided.corpus.empty()) fuzz::PrepareFolder(folder);
    if (!fs::is_directory(folder))
      throw BadInput(fmt::format("--corpus takes a folder, and \"{}\" is none", folder));
    // So that no name is taken for one of libFuzzer's flags.
    guided.corpus.push_back(fs::absolute(folder));
  }
  options.launcher = fuzz::GuidedLauncher(std::move(guided));
}

}  // namespace unplug::cli
