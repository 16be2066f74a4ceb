#include "fuzz/cli/postgres_flags.h"

#include "fuzz/cli/exit.h"
#include "fuzz/core/stored_files.h"
#include "fuzz/core/user_words.h"
#include "fuzz/targets/postgres/saved_state.h"
#include "fuzz/targets/program/saved_words.h"

namespace unplug::cli {
namespace {

namespace postgres = fuzz::postgres;

// Each case holds it.
constexpr size_t kMaxInitBytes = size_t{16} << 20;

}  // namespace

bool PostgresFlags::is_target() const {
  return !target.empty() &&
         fuzz::Choose("--target", target, std::array{"engine", postgres::kTargetName}) == 1;
}

void PostgresFlags::RefuseConflicts(const RunFlags& run, bool guided) const {
  ParseBranching(branch);
  if (!is_target() && (!bin.empty() || !settings.empty() || !init.empty() || !branch.empty()))
    throw BadInput("--pg-bin, --pg-set, --pg-init and --branch need --target postgres");
  if (is_target() && (guided || !run.bug.empty() || !run.copy_file.empty() ||
                      run.operations.find("copy-file") != std::string::npos))
    throw BadInput(
        "--guided, --bug, --copy and --ops copy-file are for the engine, and not for --target "
        "postgres");
}

fuzz::Settings PostgresFlags::Settings() const {
  if (!is_target()) return {};
  fuzz::Settings all = {{fuzz::kTargetSetting, postgres::kTargetName}};
  if (!bin.empty()) all[postgres::kBinSetting] = bin;
  for (const std::string& setting : settings) postgres::ValidateUserSetting(setting);
  if (!settings.empty()) all[postgres::kServerSetting] = fuzz::JoinLines(settings);
  if (init.empty()) return all;
  const std::string& script = all[postgres::kInitSetting] =
      fuzz::ReadWholeFile(init, kMaxInitBytes);
  if (fuzz::IsUtf16(script))
    throw BadInput(fmt::format("{}: it is in UTF-16; save it as UTF-8", init));
  if (script.find('\0') != std::string::npos)
    throw BadInput(fmt::format("{}: it holds a zero byte, so it is no SQL script", init));
  return all;
}

std::string PostgresFlags::AsWords() const {
  if (!is_target()) return "";
  std::string words = " --target postgres";
  if (!bin.empty()) words += " --pg-bin " + fuzz::ShellQuote(bin);
  for (const std::string& setting : settings) words += " --pg-set " + fuzz::ShellQuote(setting);
  if (!init.empty()) words += " --pg-init " + fuzz::ShellQuote(init);
  return words;
}

}  // namespace unplug::cli
