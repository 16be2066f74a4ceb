// A case: one run as readable text, with all that it takes to perform it again. docs/cases.md has
// the format.
#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "fuzz/core/run.h"

namespace unplug::fuzz {

inline constexpr uint64_t kCaseFormatVersion = 2;
inline constexpr size_t kMaxCaseBytes = size_t{256} << 20;
inline constexpr uint32_t kMaxCaseLives = 64;
inline constexpr uint32_t kMaxCaseClients = 256;
inline constexpr uint32_t kMaxCaseItems = 100'000;  // in any one list

// What the target needs beside the run, such as the exhibit that was on. Any bytes.
using Settings = std::map<std::string, std::string>;

// Empty if it is not there.
inline std::string SettingOf(const Settings& settings, const std::string& name) {
  const auto found = settings.find(name);
  return found == settings.end() ? "" : found->second;
}

// Names the target of a case that is not the engine's. Such a case needs no life.
inline constexpr const char* kTargetSetting = "target";

// Its value for a test of the library's, and the one kind of operation that a property has.
inline constexpr const char* kPropertyTarget = "property";
inline constexpr const char* kDrawnOperation = "drawn";

struct Case {
  Run run;
  Settings settings;
  // How it failed when it was saved, and the digest of that, or zero if that is unknown.
  std::string kind;
  std::string summary;
  uint64_t digest = 0;
};

class BadCase : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// `operations` are the target's names for its kinds of operation.
std::string FormatCase(const Case& saved, const std::vector<std::string>& operations);

// By its byte-order mark.
inline bool IsUtf16(std::string_view text) {
  return text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff");
}

// Accepts a byte-order mark, CRLF, blank lines and comments. Throws BadCase with the line.
Case ParseCase(std::string_view text, const std::vector<std::string>& operations);

}  // namespace unplug::fuzz
