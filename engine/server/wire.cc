#include "engine/server/wire.h"

#include <utility>

namespace unplug::engine {
namespace {

constexpr size_t kFlushBytes = size_t{64} << 10;

}  // namespace

std::string_view Fields::Raw(size_t bytes) {
  if (bytes > rest_.size()) throw Error(ErrorCode::kProtocol, "a message ends too early");
  return std::exchange(rest_, rest_.substr(bytes)).substr(0, bytes);
}

std::string Fields::Text() {
  std::string text(Raw(rest_.find('\0')));
  Byte();
  return text;
}

void Fields::End() const {
  if (!rest_.empty()) throw Error(ErrorCode::kProtocol, "a message has bytes after its last field");
}

Message ErrorMessage(const Error& error, bool fatal) {
  const char* severity = fatal ? "FATAL" : "ERROR";
  return Message{'E'}
      .Byte('S')
      .Text(severity)
      .Byte('V')
      .Text(severity)
      .Byte('C')
      .Text(error.sqlstate())
      .Byte('M')
      .Text(error.what())
      .Byte('\0');
}

bool Wire::Fill() {
  if (unread_.empty()) unread_ = AsText(Bytes(in_).first(stream_.Read(in_)));
  return !unread_.empty();
}

void Wire::Take(size_t bytes, std::string& into) {
  for (into.clear(); into.size() < bytes;) {
    if (!Fill()) throw Error(ErrorCode::kLinkDown, "the connection ended inside a message");
    const std::string_view part = unread_.substr(0, bytes - into.size());
    into += part;
    unread_.remove_prefix(part.size());
  }
}

void Wire::ReadBody(size_t max_bytes, Message& message) {
  if (message.body.capacity() > kFlushBytes * 16) std::string().swap(message.body);
  Take(sizeof(int32_t), message.body);
  const int64_t length = ReadBigEndian(message.body) - static_cast<int64_t>(sizeof(int32_t));
  if (length < 0 || std::cmp_greater(length, max_bytes)) {
    throw Error(ErrorCode::kProtocol, "a message claims {} bytes, and the limit is {}", length,
                max_bytes);
  }
  Take(static_cast<size_t>(length), message.body);
}

bool Wire::Read(Message& message) {
  broken_ = true;
  if (!Fill()) return false;
  message.type = unread_[0];
  unread_.remove_prefix(1);
  ReadBody(kMaxMessageBytes, message);
  broken_ = false;
  return true;
}

bool Wire::ReadStartup(Message& message) {
  broken_ = true;
  if (!Fill()) return false;
  message.type = '\0';
  ReadBody(kMaxStartupBytes, message);
  broken_ = false;
  return true;
}

void Wire::Send(const Message& message) {
  if (message.type != '\0') out_ += message.type;
  AppendBigEndian(out_, static_cast<int64_t>(message.body.size() + sizeof(int32_t)),
                  sizeof(int32_t));
  out_ += message.body;
  if (out_.size() >= kFlushBytes) Flush();
}

void Wire::Flush() {
  const bool was_broken = std::exchange(broken_, true);
  stream_.Write(out_);
  out_.clear();
  broken_ = was_broken;
}

}  // namespace unplug::engine
