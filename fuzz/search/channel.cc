#include "fuzz/search/channel.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>

namespace unplug::fuzz {
namespace {

template <typename Call>
bool Transfer(size_t bytes, const Call& call) {
  for (size_t done = 0; done < bytes;) {
    const ssize_t count = call(done);
    if (count == 0 || (count < 0 && errno != EINTR)) return false;
    done += std::max<ssize_t>(count, 0);
  }
  return true;
}

bool Send(int socket, const void* data, size_t bytes) {
  return Transfer(bytes, [&](size_t done) {
    return send(socket, static_cast<const char*>(data) + done, bytes - done, MSG_NOSIGNAL);
  });
}

bool Receive(int socket, void* data, size_t bytes, int timeout_ms) {
  return Transfer(bytes, [&](size_t done) -> ssize_t {
    pollfd wait{socket, POLLIN, 0};
    if (const int ready = timeout_ms < 0 ? 1 : poll(&wait, 1, timeout_ms); ready <= 0) return ready;
    return recv(socket, static_cast<char*>(data) + done, bytes - done, 0);
  });
}

void Empty(int file) {
  if (ftruncate(file, 0) == 0) lseek(file, 0, SEEK_SET);
}

}  // namespace

bool SendMessage(int socket, const std::string& message) {
  const uint64_t size = message.size();
  const std::string whole =
      std::string(reinterpret_cast<const char*>(&size), sizeof(size)) + message;
  return Send(socket, whole.data(), whole.size());
}

std::optional<std::string> ReceiveMessage(int socket, int stall_ms) {
  uint64_t size = 0;
  auto* size_bytes = reinterpret_cast<char*>(&size);
  if (!Receive(socket, size_bytes, 1, -1) ||
      !Receive(socket, size_bytes + 1, sizeof(size) - 1, stall_ms))
    return std::nullopt;
  std::string message(size, '\0');
  return Receive(socket, message.data(), size, stall_ms) ? std::optional(std::move(message))
                                                         : std::nullopt;
}

void LimitProcessorTime(std::chrono::duration<double> time) {
  const auto time_us = static_cast<int64_t>(std::min(time.count(), 1e8) * 1e6);
  const itimerval limit{.it_value = {time_us / 1'000'000, time_us % 1'000'000}};
  setitimer(ITIMER_VIRTUAL, &limit, nullptr);
}

std::string Channel::Request() const {
  std::optional<std::string> request = ReceiveMessage(socket);
  if (!request) _exit(0);
  LimitProcessorTime(std::chrono::minutes(5));
  return std::move(*request);
}

void Channel::Reply(const std::string& reply) const {
  if (!SendMessage(socket, reply)) _exit(0);
}

bool Channel::HasHungUp() const {
  pollfd wait{socket, POLLRDHUP, 0};
  return poll(&wait, 1, 0) > 0;
}

void Channel::Note(const std::string& words) const {
  // What was printed before belongs to no later death.
  Empty(STDERR_FILENO);
  Empty(notes);
  Transfer(words.size(),
           [&](size_t done) { return write(notes, words.data() + done, words.size() - done); });
}

}  // namespace unplug::fuzz
