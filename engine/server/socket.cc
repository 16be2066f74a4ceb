#include "engine/server/socket.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <system_error>
#include <thread>

#include "engine/env/sleep_notice.h"
#include "engine/format/file_names.h"

namespace unplug::engine {
namespace {

constexpr std::string_view kSocketPrefix = "/.s.PGSQL.";

std::string LastError() { return std::generic_category().message(errno); }

Descriptor NewSocket(const Address& address) {
  return Descriptor(
      socket(address.directory.empty() ? AF_INET : AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
}

// Calls bind or connect.
template <typename Call>
bool Attach(const Descriptor& descriptor, const Address& address, const Call& call) {
  if (descriptor.get() < 0) return false;
  if (address.directory.empty()) {
    const sockaddr_in loopback{AF_INET, htons(address.port), {htonl(INADDR_LOOPBACK)}};
    return call(descriptor.get(), reinterpret_cast<const sockaddr*>(&loopback),
                socklen_t{sizeof(loopback)}) == 0;
  }
  const std::string path = address.Describe();
  sockaddr_un local{AF_UNIX};
  if (path.size() >= sizeof(local.sun_path)) {
    throw Error(ErrorCode::kBadOption, "the socket's path \"{}\" is longer than {} bytes", path,
                sizeof(local.sun_path) - 1);
  }
  std::memcpy(&local.sun_path[0], path.data(), path.size());
  return call(descriptor.get(), reinterpret_cast<const sockaddr*>(&local),
              socklen_t{sizeof(local)}) == 0;
}

template <typename T>
void SetOption(const Descriptor& descriptor, int level, int name, const T& value) {
  setsockopt(descriptor.get(), level, name, &value, sizeof(value));
}

// Asks the kernel about the socket at `own` that is connected to `other`.
std::optional<uid_t> OwnerOfSocket(const sockaddr_in& own, const sockaddr_in& other) {
  struct {
    nlmsghdr header{.nlmsg_type = SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST};
    inet_diag_req_v2 body{.sdiag_family = AF_INET, .sdiag_protocol = IPPROTO_TCP};
  } request;
  request.header.nlmsg_len = sizeof(request);
  request.body.id = {own.sin_port,
                     other.sin_port,
                     {own.sin_addr.s_addr},
                     {other.sin_addr.s_addr},
                     0,
                     {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}};
  struct {
    nlmsghdr header;
    inet_diag_msg body;
  } answer{};
  const Descriptor kernel(socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
  if (send(kernel.get(), &request, sizeof(request), 0) < 0 ||
      recv(kernel.get(), &answer, sizeof(answer), 0) < 0 ||
      answer.header.nlmsg_type != SOCK_DIAG_BY_FAMILY)
    return std::nullopt;
  // A socket that has been closed has no inode, and is said to be root's. If there is none at all,
  // the answer may be about one that listens on that port.
  if (answer.body.idiag_inode == 0 || answer.body.id.idiag_dport != other.sin_port)
    return std::nullopt;
  return answer.body.idiag_uid;
}

std::optional<uid_t> UserOfPeer(const Descriptor& descriptor) {
  sockaddr_in near{};
  sockaddr_in far{};
  socklen_t length = sizeof(near);
  if (getsockname(descriptor.get(), reinterpret_cast<sockaddr*>(&near), &length) != 0)
    return std::nullopt;
  if (near.sin_family == AF_UNIX) {
    ucred peer{};
    length = sizeof(peer);
    return getsockopt(descriptor.get(), SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0
               ? std::optional(peer.uid)
               : std::nullopt;
  }
  if (getpeername(descriptor.get(), reinterpret_cast<sockaddr*>(&far), &length) != 0)
    return std::nullopt;
  return OwnerOfSocket(far, near);
}

// Whether it is such a socket as ours, and nobody listens on it any more.
bool IsLeftOver(const Address& address) {
  struct stat status{};
  return lstat(address.Describe().c_str(), &status) == 0 && S_ISSOCK(status.st_mode) &&
         status.st_uid == geteuid() && !Attach(NewSocket(address), address, connect) &&
         errno == ECONNREFUSED;
}

}  // namespace

Address Address::Parse(const std::string& text) {
  std::string place = text;
  std::optional<uint16_t> port = ParseNameNumber<uint16_t>(text, 10);
  if (port) {
    place.clear();
  } else if (const size_t at = text.rfind(kSocketPrefix); at != std::string::npos) {
    port = ParseNameNumber<uint16_t>(std::string_view(text).substr(at + kSocketPrefix.size()), 10);
    place = at == 0 ? "/" : text.substr(0, at);
  } else if (const size_t colon = text.rfind(':'); colon != std::string::npos) {
    port = ParseNameNumber<uint16_t>(std::string_view(text).substr(colon + 1), 10);
    place.resize(colon);
  } else {
    port = Address().port;
  }
  if (place == "localhost" || place == "127.0.0.1") place.clear();
  struct stat status{};
  const bool is_dir = place.find('/') != std::string::npos ||
                      (stat(place.c_str(), &status) == 0 && S_ISDIR(status.st_mode));
  if (!port || *port == 0 || (!place.empty() && !is_dir)) {
    throw Error(ErrorCode::kBadOption,
                "\"{}\" is no address; a primary is on this machine, at PORT, localhost:PORT or "
                "SOCKET-DIR:PORT",
                text);
  }
  return {*port, place};
}

std::string Address::Describe() const {
  return directory.empty() ? fmt::format("127.0.0.1:{}", port)
                           : fmt::format("{}{}{}", directory, kSocketPrefix, port);
}

Socket::Socket(Descriptor descriptor, std::chrono::milliseconds stall_limit)
    : descriptor_(std::move(descriptor)), stall_limit_(stall_limit) {
  SetOption(descriptor_, IPPROTO_TCP, TCP_NODELAY, 1);
}

std::unique_ptr<Socket> Socket::Connect(const Address& address,
                                        std::chrono::milliseconds stall_limit) {
  Descriptor descriptor = NewSocket(address);
  if (!Attach(descriptor, address, connect))
    throw Error(ErrorCode::kLinkDown, "could not connect to {}: {}", address.Describe(),
                LastError());
  return std::make_unique<Socket>(std::move(descriptor), stall_limit);
}

bool Socket::Await(int16_t event, int64_t timeout_ms) const {
  AnnounceSleep();
  pollfd ready{descriptor_.get(), event};
  int count = 0;
  while ((count = poll(&ready, 1, static_cast<int>(timeout_ms))) < 0 && errno == EINTR) {
  }
  return count != 0;
}

void Socket::AwaitRetry(int16_t event) const {
  if (errno != EAGAIN)
    throw Error(ErrorCode::kLinkDown, "the connection has failed: {}", LastError());
  if (!Await(event, stall_limit_.count())) {
    throw Error(ErrorCode::kLinkDown,
                "the other end has stalled for {} ms, which is the server's --stall-timeout",
                stall_limit_.count());
  }
}

size_t Socket::Read(MutableBytes into) {
  for (;; AwaitRetry(POLLIN)) {
    const ssize_t count = recv(descriptor_.get(), into.data(), into.size(), MSG_DONTWAIT);
    if (count >= 0) return static_cast<size_t>(count);
  }
}

void Socket::Write(std::string_view bytes) {
  while (!bytes.empty()) {
    if (std::exchange(stalled_, true))
      throw Error(ErrorCode::kLinkDown, "the other end has stalled");
    const ssize_t count =
        send(descriptor_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    count < 0 ? AwaitRetry(POLLOUT) : bytes.remove_prefix(static_cast<size_t>(count));
    stalled_ = false;
  }
}

std::optional<uid_t> Socket::PeerUser() {
  if (!peer_user_) peer_user_ = UserOfPeer(descriptor_);
  return peer_user_;
}

void Socket::Cut() { shutdown(descriptor_.get(), SHUT_RDWR); }

Listener::Listener(Address address, bool has_guests)
    : address_(std::move(address)), descriptor_(NewSocket(address_)) {
  const bool local = !address_.directory.empty();
  if (local && address_.port == 0)
    throw Error(ErrorCode::kBadOption,
                "a Unix socket is named after its port, so that cannot be 0");
  if (local && IsLeftOver(address_)) unlink(address_.Describe().c_str());
  // Linux gives the name the mode that the socket has when it is bound.
  if (local) fchmod(descriptor_.get(), S_IRUSR | S_IWUSR);
  SetOption(descriptor_, SOL_SOCKET, SO_REUSEADDR, 1);
  if (!Attach(descriptor_, address_, bind) || listen(descriptor_.get(), SOMAXCONN) != 0) {
    const bool in_use = errno == EADDRINUSE;
    throw Error(in_use ? ErrorCode::kInUse : ErrorCode::kBadOption, "could not listen on {}: {}{}",
                address_.Describe(), LastError(), in_use ? "; choose another with --port" : "");
  }
  if (local && has_guests) chmod(address_.Describe().c_str(), DEFFILEMODE);
  sockaddr_in bound{};
  socklen_t length = sizeof(bound);
  if (!local && getsockname(descriptor_.get(), reinterpret_cast<sockaddr*>(&bound), &length) == 0)
    address_.port = ntohs(bound.sin_port);
}

Listener::~Listener() {
  if (!address_.directory.empty()) unlink(address_.Describe().c_str());
}

std::unique_ptr<Socket> Listener::Accept(std::chrono::milliseconds time,
                                         std::chrono::milliseconds stall_limit) {
  pollfd readable{descriptor_.get(), POLLIN};
  if (poll(&readable, 1, static_cast<int>(time.count())) <= 0) return nullptr;
  Descriptor accepted(accept4(descriptor_.get(), nullptr, nullptr, SOCK_CLOEXEC));
  if (accepted.get() >= 0) return std::make_unique<Socket>(std::move(accepted), stall_limit);
  // With no descriptor to spare, the client stays in the queue, and poll would return at once.
  std::this_thread::sleep_for(time);
  return nullptr;
}

}  // namespace unplug::engine
