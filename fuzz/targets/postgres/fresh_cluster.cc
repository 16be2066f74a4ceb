#include "fuzz/targets/postgres/fresh_cluster.h"

#include <fmt/core.h>

#include <fstream>

#include "fuzz/case/case_file.h"
#include "fuzz/targets/process/sandbox.h"

namespace unplug::fuzz::postgres {
namespace {

constexpr Seconds kLongestStep{600};

// Runs one of PostgreSQL's programs on the data directory, and returns what that then holds.
faults::Image Apply(ServerDirectories& dirs, const std::string& program,
                    std::vector<std::string> arguments) {
  const Job job{dirs.installation.Program(program, std::move(arguments)), kLongestStep};
  const JobResult result =
      RunInPlace(job, dirs.dir.path(), {dirs.data, dirs.installation.user}, dirs.monitor);
  if (!result.succeeded()) throw std::runtime_error(program + ' ' + Describe(result, job.timeout));
  std::map<faults::FileId, faults::Inode> inodes;
  return dirs.on_disk.emplace(
      faults::ReadDirectory(faults::OpenDirectory(dirs.data).get(), dirs.store, inodes));
}

void AddExtensions(Server& server) try {
  Connection connection = server.Connect();
  for (const char* name : {"amcheck", "pg_visibility"})
    connection.Execute(fmt::format("CREATE EXTENSION {} SCHEMA pg_catalog", name));
} catch (const SqlError& error) {
  throw std::runtime_error(fmt::format(
      "the checks need PostgreSQL's extensions amcheck and pg_visibility, from contrib: {}",
      error.what()));
}

// They are two thirds of the files that each run lays out.
void DropTemplates(Connection& connection) {
  for (const char* name : {"template0", "template1"}) {
    connection.Execute(fmt::format("ALTER DATABASE {} IS_TEMPLATE false", name));
    connection.Execute(fmt::format("DROP DATABASE {}", name));
  }
}

void RunScript(ServerDirectories& dirs, Server& server, const std::string& script) {
  const std::string path = dirs.dir.path() + "/pg-init";
  if (!(std::ofstream(path) << script << std::flush)) faults::ThrowErrno("write", path);
  chmod(path.c_str(), 0644);
  faults::Command psql = dirs.installation.Program(
      "psql", {"--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", "--output=/dev/null",
               "--host=" + dirs.socket_dir, "--port=5432", "--username=postgres",
               "--dbname=postgres", "--file=" + path});
  if (access(psql.program.c_str(), X_OK) != 0)
    throw std::runtime_error(
        fmt::format("--pg-init needs psql, and \"{}\" has none", dirs.installation.bin));
  // With this it skips a byte-order mark too.
  psql.environment["PGCLIENTENCODING"] = "UTF8";
  faults::Recorder& recorder = server.recorder();
  const faults::Recorder::Process process = recorder.Start(psql, faults::Recorder::Role::kSilent);
  for (const Stopwatch watch; !recorder.StatusOf(process); server.Work(Seconds(0.01))) {
    if (watch.elapsed() > kLongestStep)
      throw BadCase(fmt::format("--pg-init did not end within {:g} s", kLongestStep.count()));
  }
  if (recorder.StatusOf(process) == 0) return;
  const std::string& log = recorder.messages();
  const size_t place = log.rfind(path + ':');
  if (place == std::string::npos) throw BadCase("--pg-init failed" + LastLines(log));
  const std::string rest = log.substr(place + path.size() + 1);
  throw BadCase("--pg-init failed at line " + rest.substr(0, rest.find('\n')));
}

void InitCluster(ServerDirectories& dirs, const faults::Image& cluster,
                 const ServerSettings& settings, const std::string& script) {
  Server server(dirs, faults::DiskState(faults::kPosix, cluster), settings);
  if (!server.AwaitReady()) {
    const std::string& seen = server.failure().value().seen;
    if (settings.empty())
      throw std::runtime_error("PostgreSQL does not start on a new cluster: " + seen);
    throw BadCase("PostgreSQL does not start with this --pg-set: " + seen);
  }
  AddExtensions(server);
  if (!script.empty()) RunScript(dirs, server, script);
  Connection connection = server.Connect();
  DropTemplates(connection);
  // Anyone may log in, so a saved state must open no port when it is started by hand.
  connection.Execute("ALTER SYSTEM SET listen_addresses = ''");
  server.ShutDown();
}

}  // namespace

faults::Image MakeFreshCluster(ServerDirectories& dirs, const ServerSettings& settings,
                               const std::string& script) {
  MakeOwnDirectory(dirs.data, dirs.installation);
  InitCluster(dirs,
              Apply(dirs, "initdb",
                    {"--pgdata=.", "--username=postgres", "--auth=trust", "--encoding=UTF8",
                     "--locale=C", "--data-checksums", "--wal-segsize=1", "--no-sync"}),
              settings, script);
  // After a clean shutdown no WAL is needed, and it would be most of each case.
  faults::Image cluster = Apply(dirs, "pg_resetwal", {"--pgdata=."});
  // So that no copy has to work it out again.
  cluster.Hash();
  return cluster;
}

}  // namespace unplug::fuzz::postgres
