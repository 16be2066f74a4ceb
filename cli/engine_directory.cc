#include "cli/engine_directory.h"

#include <csignal>
#include <filesystem>

#include "engine/env/posix_env.h"
#include "engine/sql/settings.h"
#include "engine/storage/control_file.h"
#include "faults/system/descriptor.h"

namespace unplug::cli {
namespace {

namespace fs = std::filesystem;

// Where a write to the path would go. A link to a file that is not there makes that file.
fs::path Destination(fs::path path) {
  constexpr int kMaxLinks = 40;
  std::error_code unknown;
  for (int links = 0; links < kMaxLinks && fs::is_symlink(path, unknown); ++links)
    path = path.parent_path() / fs::read_symlink(path, unknown);
  return fs::weakly_canonical(fs::absolute(path), unknown);
}

// Its wal and its tables may be links to other disks, and a file may have a further name outside.
bool LiesInside(const std::string& directory, const fs::path& file) {
  std::error_code unknown;
  const bool has_other_names =
      fs::is_regular_file(file, unknown) && fs::hard_link_count(file, unknown) > 1;
  for (const char* name : {".", format::kWalDirectory, format::kTableDirectory}) {
    const fs::path dir = fs::path(directory) / name;
    for (fs::path above = file.parent_path(); !above.empty();
         above = above.has_relative_path() ? above.parent_path() : "") {
      if (fs::equivalent(above, dir, unknown)) return true;
    }
    if (!has_other_names) continue;
    for (const fs::path& own : fs::directory_iterator(dir, unknown)) {
      if (fs::equivalent(own, file, unknown)) return true;
    }
  }
  return false;
}

}  // namespace

engine::DatabaseOptions WithSettings(engine::DatabaseOptions options,
                                     const std::vector<std::string>& settings) {
  for (const std::string& setting : settings) {
    const size_t equals = setting.find('=');
    if (equals == std::string::npos)
      throw BadInput(fmt::format("--set takes NAME=VALUE, and not \"{}\"", setting));
    try {
      engine::SetDatabaseOption(options, setting.substr(0, equals), setting.substr(equals + 1));
    } catch (const engine::Error& error) {
      throw BadInput(fmt::format("--set: {}", error.what()));
    }
  }
  return options;
}

std::unique_ptr<engine::Env> OpenEnv(const std::string& directory) {
  // The engine keeps segments open as far as this allows, and each client of a server takes one.
  faults::RaiseOpenFileLimit();
  // A file size limit then gives an error that names the file.
  std::signal(SIGXFSZ, SIG_IGN);
  return OpenOrRefuse([&] {
    std::unique_ptr<engine::Env> env = engine::OpenPosixEnv(directory);
    engine::DataDirectory files(*env);
    const std::optional<format::Control> control = engine::LoadControl(files);
    if (!control) engine::RequireCreatable(files);
    // Only this once, so that the owner may open it to others later. It may be another user's.
    if (std::error_code ignored; !control || control->version < format::kFormatVersion)
      fs::permissions(directory, fs::perms::group_all | fs::perms::others_all,
                      fs::perm_options::remove, ignored);
    return env;
  });
}

void RefuseOutputInside(const std::string& directory, const std::string& path) {
  if (path.empty() || !LiesInside(directory, Destination(path))) return;
  throw engine::Error(engine::ErrorCode::kForbidden,
                      "\"{}\" lies in the data directory; write to a file elsewhere", path);
}

void CloseDatabase(engine::Database& database) {
  try {
    if (!database.stopped()) database.Close();
  } catch (const engine::Error& error) {
    if (database.stopped()) throw;
    fmt::print(stderr,
               "warning: every commit is safe in the WAL, but the closing checkpoint failed, which "
               "empties unlogged tables: {}\n",
               error.what());
  }
}

}  // namespace unplug::cli
