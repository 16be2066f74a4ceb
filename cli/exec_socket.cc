#include "cli/exec_socket.h"

#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "cli/exit.h"
#include "faults/process/tracee.h"
#include "fuzz/search/channel.h"

namespace unplug::cli {
namespace {

using faults::Checked;
using faults::Descriptor;

// For a caller that stops in the middle of a message, while all recorded programs wait.
constexpr int kCallerStallSeconds = 5;

// The number of the exec's process follows it.
std::string SocketPrefix(const std::string& directory) {
  return fmt::format("unplug-exec-{:016x}-", faults::Hash(directory));
}

// `call` is bind or connect.
int CallWithName(int (*call)(int, const sockaddr*, socklen_t), const Descriptor& socket,
                 const std::string& name) {
  sockaddr_un address{.sun_family = AF_UNIX};
  name.copy(&address.sun_path[1], sizeof(address.sun_path) - 1);
  return call(socket.get(), reinterpret_cast<const sockaddr*>(&address),
              static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + name.size()));
}

ucred PeerOf(const Descriptor& socket) {
  ucred peer{};
  socklen_t size = sizeof(peer);
  Checked(getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size), "look at a socket");
  return peer;
}

// Returns the names of the sockets for this directory and for those above it, innermost first.
std::vector<std::set<std::string>> SocketsAbove(std::string directory) {
  std::vector<std::string> all;
  std::ifstream table("/proc/net/unix");
  for (std::string word; table >> word;) {
    if (word.starts_with('@')) all.push_back(word.substr(1));
  }
  std::vector<std::set<std::string>> found;
  for (; !directory.empty(); directory.erase(directory.rfind('/'))) {
    std::set<std::string>& names = found.emplace_back();
    std::ranges::copy_if(all, std::inserter(names, names.end()),
                         [prefix = SocketPrefix(directory)](const std::string& name) {
                           return name.starts_with(prefix);
                         });
  }
  return found;
}

// A recorded process means its own exec. Any other means the one of the innermost directory.
Descriptor ConnectToExec(const std::string& directory) {
  const std::vector<uint64_t> tracer = faults::Tracee(getpid()).StatusNumbers("TracerPid");
  std::vector<Descriptor> innermost;
  bool is_another_users = false;
  for (const std::set<std::string>& names : SocketsAbove(directory)) {
    const bool is_innermost = innermost.empty();
    for (const std::string& name : names) {
      Descriptor line(Checked(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "make a socket"));
      if (CallWithName(connect, line, name) != 0) continue;
      const ucred peer = PeerOf(line);
      is_another_users = is_another_users || peer.uid != geteuid();
      if (peer.uid != geteuid()) continue;
      if (std::cmp_equal(peer.pid, tracer.at(0))) return line;
      if (is_innermost) innermost.push_back(std::move(line));
    }
  }
  if (innermost.size() == 1) return std::move(innermost[0]);
  if (innermost.size() > 1)
    throw BadInput(
        fmt::format("several `unplug exec` record \"{}\"; give each its own --dir", directory));
  if (is_another_users)
    throw BadInput(fmt::format(
        "the `unplug exec` that records \"{}\" belongs to another user; run this as that user",
        directory));
  throw BadInput(
      fmt::format("\"{}\" is not recorded: no `unplug exec` is running with a --dir at or above it",
                  directory));
}

// Returns nothing for what is no request, since that must not end the suite.
std::optional<ExecRequest> ReceiveRequest(const Descriptor& line) try {
  const nlohmann::json message = nlohmann::json::from_cbor(
      fuzz::ReceiveMessage(line.get(), 1000 * kCallerStallSeconds).value());
  ExecRequest request{message.at("cuts"), message.at("directory"), message.at("json")};
  if (message.contains("seed")) request.seed = message.at("seed").get<uint64_t>();
  if (message.contains("keeps_nothing"))
    request.keeps_nothing = message.at("keeps_nothing").get<bool>();
  return request;
} catch (const std::exception&) {
  return std::nullopt;
}

}  // namespace

std::string AskExec(const ExecRequest& request) {
  const Descriptor line = ConnectToExec(request.directory);
  nlohmann::json message = {
      {"cuts", request.cuts}, {"directory", request.directory}, {"json", request.wants_json}};
  if (request.seed) message["seed"] = *request.seed;
  if (request.keeps_nothing) message["keeps_nothing"] = *request.keeps_nothing;
  std::string bytes;
  nlohmann::json::to_cbor(message, bytes);
  const std::optional<std::string> answer =
      fuzz::SendMessage(line.get(), bytes) ? fuzz::ReceiveMessage(line.get()) : std::nullopt;
  if (!answer) throw std::runtime_error("`unplug exec` has ended before it could answer");
  return *answer;
}

ExecListener::ExecListener(const std::vector<std::string>& directories) {
  for (const std::string& directory : directories) {
    const Descriptor& listener = listeners_.emplace_back(
        Checked(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), "make a socket"));
    Checked(CallWithName(bind, listener, SocketPrefix(directory) + std::to_string(getpid())),
            "name a socket");
    Checked(listen(listener.get(), SOMAXCONN), "listen on a socket");
  }
}

std::vector<pollfd> ExecListener::waits() const {
  std::vector<pollfd> waits;
  for (const auto* sockets : {&listeners_, &callers_}) {
    for (const Descriptor& socket : *sockets) waits.push_back({socket.get(), POLLIN, 0});
  }
  return waits;
}

void ExecListener::Serve(const std::function<std::string(const ExecRequest&, pid_t)>& answer) {
  for (const Descriptor& listener : listeners_) {
    while (Descriptor line{accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
      const timeval stall{kCallerStallSeconds, 0};
      setsockopt(line.get(), SOL_SOCKET, SO_SNDTIMEO, &stall, sizeof(stall));
      if (PeerOf(line).uid == geteuid()) callers_.push_back(std::move(line));
    }
  }
  std::erase_if(callers_, [&](const Descriptor& line) {
    if (pollfd wait{line.get(), POLLIN, 0}; poll(&wait, 1, 0) == 0) return false;
    if (const std::optional<ExecRequest> request = ReceiveRequest(line))
      fuzz::SendMessage(line.get(), answer(*request, PeerOf(line).pid));
    return true;
  });
}

}  // namespace unplug::cli
