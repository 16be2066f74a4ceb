#include "cli/serve_command.h"

#include <csignal>
#include <filesystem>

#include "cli/arguments.h"
#include "cli/engine_directory.h"
#include "cli/interrupt.h"
#include "cli/streams.h"
#include "engine/server/follower.h"
#include "engine/server/server.h"
#include "engine/storage/control_file.h"
#include "faults/system/command.h"
#include "fuzz/case/user_input.h"

namespace unplug::cli {
namespace {

constexpr uint64_t kMaxClients = 10'000;
constexpr uint64_t kWalKeepBytes = uint64_t{256} << 20;

// A server goes on even if nobody reads what it says.
void Say(const std::string& line) { std::fputs((line + "\n").c_str(), stderr); }

// A pipe or a terminal could keep a table locked, and the server from ending, for ever.
template <typename File>
std::unique_ptr<File> OpenPlainFile(const std::string& path) {
  std::error_code unknown;
  if (path != "/dev/null" && std::filesystem::is_other(path, unknown)) {
    throw engine::Error(engine::ErrorCode::kWrongKind,
                        "\"{}\" is no plain file; use psql's \\copy for it", path);
  }
  return std::make_unique<File>(path);
}

engine::ServerOptions ServerOptionsOf(const ServeCommand& command) {
  const auto open_output = [directory = command.directory](const std::string& path) {
    RefuseOutputInside(directory, path);
    return OpenPlainFile<FileOutput>(path);
  };
  engine::ServerOptions options{.files = {OpenPlainFile<FileInput>, open_output}};
  for (const std::string& name : command.guests) {
    const std::optional<faults::User> guest = faults::FindUser(name);
    if (!guest) throw BadInput(fmt::format("--allow-user: there is no user \"{}\"", name));
    options.guests.insert(guest->id);
  }
  if (!command.max_clients.empty())
    options.max_clients =
        static_cast<uint32_t>(fuzz::ParseCount(command.max_clients, "--max-clients", kMaxClients));
  if (!command.stall_timeout.empty()) {
    const std::chrono::duration<double> limit =
        fuzz::ParseDuration(command.stall_timeout, "--stall-timeout");
    if (limit > std::chrono::hours(24)) throw BadInput("--stall-timeout can be 24h at most");
    options.stall_limit = std::chrono::ceil<std::chrono::milliseconds>(limit);
  }
  return options;
}

engine::Address AddressOf(const ServeCommand& command) {
  engine::Address address;
  if (!command.port.empty())
    address.port =
        command.port == "0"
            ? 0
            : static_cast<uint16_t>(fuzz::ParseCount(command.port, "--port", UINT16_MAX));
  // psql takes only an absolute path for a directory.
  if (!command.socket_directory.empty())
    address.directory =
        (std::filesystem::absolute(command.socket_directory) / "").lexically_normal().parent_path();
  return address;
}

engine::Hooks HooksOf(const ServeCommand& command) {
  engine::Hooks hooks;
  if (command.trace) hooks.push_back(engine::MakeTraceHook(Say));
  hooks.push_back(engine::MakePingHook());
  hooks.push_back(engine::MakeCrashHook(command.allow_crash ? [] { std::raise(SIGKILL); }
                                                            : std::function<void()>()));
  return hooks;
}

// False if it was interrupted.
bool EnsureStandby(const std::string& name, engine::Env& env, const engine::Address& primary,
                   const engine::ServerOptions& options) {
  engine::DataDirectory directory(env);
  if (const std::optional<format::Control> control = engine::LoadControl(directory)) {
    if (control->standby == 0)
      throw BadInput(fmt::format(
          "\"{}\" holds a primary; for --standby-of, name a new or empty directory", name));
    return true;
  }
  engine::RequireCreatable(directory);
  engine::Follower seeding(primary, options.stall_limit, env, nullptr, Say);
  while (!seeding.Done() && !Interrupted())
    std::this_thread::sleep_for(engine::Server::kSamplePeriod);
  return !Interrupted();
}

void Announce(const engine::Address& address, const engine::ServerOptions& options,
              bool read_only) {
  const bool local = !address.directory.empty();
  Say(fmt::format("listening on {}: only this user{} can connect", address.Describe(),
                  options.guests.empty() ? "" : " and those of --allow-user"));
  Say(fmt::format("at most {} clients, and {} MiB a message{}", options.max_clients,
                  engine::kMaxMessageBytes >> 20,
                  read_only ? "; read-only until SELECT pg_promote()" : ""));
  Say(fmt::format("ready: psql -h {} -p {}",
                  local ? fuzz::ShellQuote(address.directory) : "127.0.0.1", address.port));
}

}  // namespace

Exit ServeCommand::Run() const {
  const engine::ServerOptions options = ServerOptionsOf(*this);
  const engine::DatabaseOptions database_options =
      WithSettings({.wal_keep_bytes = kWalKeepBytes}, settings);
  const engine::Address address = AddressOf(*this);
  std::optional<engine::Address> primary_address;
  if (!primary.empty())
    primary_address = OpenOrRefuse([&] { return engine::Address::Parse(primary); });
  CatchInterrupts();
  std::signal(SIGPIPE, SIG_IGN);
  // First, so that a port in use changes nothing; but a socket would make a new directory look
  // foreign.
  std::error_code unknown;
  std::optional<engine::Listener> listener;
  const auto listen = [&] {
    OpenOrRefuse([&] { return &listener.emplace(address, !guests.empty()); });
  };
  if (address.directory.empty() ||
      std::filesystem::weakly_canonical(address.directory, unknown) !=
          std::filesystem::weakly_canonical(std::filesystem::absolute(directory), unknown)) {
    listen();
  }

  const std::unique_ptr<engine::Env> env = OpenEnv(directory);
  if (primary_address &&
      !OpenOrRefuse([&] { return EnsureStandby(directory, *env, *primary_address, options); }))
    return Exit::kInterrupted;
  const auto database =
      OpenOrRefuse([&] { return std::make_unique<engine::Database>(*env, database_options); });
  try {
    if (!listener) listen();
  } catch (const BadInput&) {
    // Or the next start would take this for a crash, and empty the unlogged tables.
    CloseDatabase(*database);
    throw;
  }
  {
    std::optional<engine::Follower> follower;
    if (primary_address)
      follower.emplace(*primary_address, options.stall_limit, *env, database.get(), Say);
    engine::Server server(*database, *listener, HooksOf(*this), options);
    Announce(listener->address(), options, database->standby() != nullptr);
    server.Run([&] {
      if (follower && follower->Done()) follower.reset();
      return Interrupted();
    });
  }
  listener.reset();
  CloseDatabase(*database);
  Say("shut down");
  return Exit::kClean;
}

}  // namespace unplug::cli
