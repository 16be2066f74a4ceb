#include "fuzz/cli/engine_directory.h"

#include <sys/resource.h>

#include <csignal>

#include "engine/env/posix_env.h"
#include "engine/sql/settings.h"

namespace unplug::cli {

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
  // The engine keeps each segment that it has used open.
  rlimit files{};
  if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  // A file size limit then gives an error that names the file.
  std::signal(SIGXFSZ, SIG_IGN);
  return OpenOrRefuse([&] { return engine::OpenPosixEnv(directory); });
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
