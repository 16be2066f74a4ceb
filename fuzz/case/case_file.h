// A case: one run as readable text, with all that it takes to perform it again. docs/cases.md has
// the format.
#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "faults/system/descriptor.h"
#include "fuzz/case/errors.h"
#include "fuzz/search/run.h"

namespace unplug::fuzz {

inline constexpr uint64_t kCaseFormatVersion = 2;
inline constexpr size_t kMaxCaseBytes = size_t{256} << 20;
inline constexpr uint32_t kMaxCaseLives = 64;
inline constexpr uint32_t kMaxCaseClients = 256;
inline constexpr uint32_t kMaxCaseItems = 100'000;  // in any one list

// What the target needs beside the run, such as the planted bug that was on. Any bytes.
using Settings = std::map<std::string, std::string>;

// Returns the setting, or an empty text if it is not there.
inline std::string SettingOf(const Settings& settings, const std::string& name) {
  const auto found = settings.find(name);
  return found == settings.end() ? "" : found->second;
}

// These two return a setting that must be there, and otherwise throw BadCase.
const std::string& RequiredSetting(const Settings& settings, const std::string& name);
uint64_t NumberSetting(const Settings& settings, const std::string& name);

// These are also written beside the case, with their names as extensions. They hold a script that
// makes the run's calls by hand, a shell script that shows the failure, and the target's logs.
inline constexpr const char* kScriptSetting = "sql";
inline constexpr const char* kShellScriptSetting = "sh";
inline constexpr const char* kLogSetting = "log";
inline constexpr std::array kSettingsBeside = {kScriptSetting, kShellScriptSetting, kLogSetting};
// Holds the size of the case's attachment.
inline constexpr const char* kAttachmentSetting = "bytes-beside";
// Names the target of a case. It may be left out for the program's first target.
inline constexpr const char* kTargetSetting = "target";

struct Case {
  Run run;
  Settings settings;
  // How it failed when it was saved, and the digest of that, or zero if that is unknown.
  std::string kind;
  std::string summary;
  uint64_t digest = 0;
  // A file that is too large to go inside. It lies beside the case, as CASE.states.
  std::shared_ptr<const faults::Descriptor> attachment;
};

// Returns the case as text. `operations` are the target's names for its kinds of operation.
std::string FormatCase(const Case& saved, const std::vector<std::string>& operations);

// Reads that text. Accepts a byte-order mark, CRLF, blank lines and comments. Throws BadCase with
// the line.
Case ParseCase(std::string_view text, const std::vector<std::string>& operations);
// Returns the value of its `target` setting, without reading the rest.
std::string TargetOfCase(std::string_view text);

}  // namespace unplug::fuzz
