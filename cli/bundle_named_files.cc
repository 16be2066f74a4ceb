#include <fmt/format.h>

#include <filesystem>
#include <fstream>

#include "cli/bundle.h"
#include "fuzz/case/stored_files.h"
#include "fuzz/case/user_input.h"
#include "fuzz/targets/process/program/scenario.h"
#include "fuzz/targets/process/program/source_copy.h"

namespace unplug::cli {
namespace {

namespace fs = std::filesystem;

// Returns the relative paths that follow each `start` in the script.
std::vector<std::string> PathsAfter(const std::string& start, const std::string& script) {
  std::vector<std::string> paths;
  for (size_t at = 0; (at = script.find(start, at)) != std::string::npos;) {
    at = std::min(script.find_first_not_of("}\"", at + start.size()), script.size());
    const size_t end = script.find_first_of(" \t\n\"'`$;&|<>():", at);
    if (script[at] == '/') paths.push_back(script.substr(at + 1, end - at - 1));
  }
  return paths;
}

// A compiled program may need the libraries around it.
bool IsCompiled(const fs::path& path) {
  std::string start(4, '\0');
  std::ifstream(path).read(start.data(), std::ssize(start));
  return start == "\177ELF";
}

}  // namespace

NamedFiles::NamedFiles(const fuzz::Settings& settings, const std::string& script) {
  for (const auto& [variable, setting] :
       {std::pair("UNPLUG_SCENARIO_DIR", fuzz::kScenarioDirSetting),
        std::pair("UNPLUG_CWD", fuzz::kStartedInSetting)}) {
    const fs::path dir = fuzz::SettingOf(settings, setting);
    if (dir.empty()) continue;
    const size_t files_before = files_.size();
    const auto add = [&](const std::string& path) {
      std::error_code error;
      if (!fs::is_regular_file(dir / path, error)) return false;
      files_.insert((dir / path).lexically_normal());
      return true;
    };
    for (const std::string& path : PathsAfter(variable, script)) add(path);
    for (const std::string& path : PathsAfter(dir, script)) {
      if (!IsCompiled(dir / path) && add(path)) whole_paths_.insert(dir / path);
    }
    if (files_.size() > files_before || script.find(variable) != std::string::npos)
      directories_[variable] = dir;
  }
  if (directories_.empty()) return;
  top_ = directories_.begin()->second;
  const auto include = [&](const fs::path& path) {
    while (!faults::IsWithin(path.native(), top_.native()) && top_.has_relative_path())
      top_ = top_.parent_path();
  };
  for (const auto& [variable, dir] : directories_) include(dir);
  std::ranges::for_each(files_, include);
}

std::vector<std::string> NamedFiles::CopyTo(const fs::path& dir) const {
  fs::create_directories(dir);
  std::string settings;
  for (const auto& [variable, original] : directories_) {
    const fs::path inside = "own" / original.lexically_relative(top_);
    fs::create_directories(dir / inside);
    settings += fmt::format("export {0}=${{{0}:-$bundle/files/{1}}}\n", variable,
                            fuzz::ShellQuote(inside.lexically_normal()));
  }
  fuzz::WriteFileAtomically(dir / "settings", settings);
  std::vector<std::string> paths;
  for (const fs::path& file : files_) {
    const fs::path copy = dir / paths.emplace_back("own" / file.lexically_relative(top_));
    fs::create_directories(copy.parent_path());
    fs::copy_file(file, copy);
  }
  return paths;
}

std::string NamedFiles::Relocated(std::string script) const {
  for (const std::string& path : whole_paths_) {
    const std::string inside =
        "@FILES@/own" / fs::path(path).lexically_normal().lexically_relative(top_);
    for (size_t at = 0; (at = script.find(path, at)) != std::string::npos; at += inside.size())
      script.replace(at, path.size(), inside);
  }
  return script;
}

}  // namespace unplug::cli
