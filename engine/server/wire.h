// The framing of PostgreSQL's protocol 3.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>

#include "engine/env/env.h"
#include "engine/env/error.h"
#include "engine/format/big_endian.h"
#include "engine/format/bytes.h"

namespace unplug::engine {

inline constexpr size_t kMaxMessageBytes = size_t{16} << 20;
inline constexpr size_t kMaxStartupBytes = 10'000;
inline constexpr int64_t kProtocol3 = 3 << 16;

// Read and Write throw kLinkDown if the other end has failed, or makes no progress for too long.
class Stream {
 public:
  virtual ~Stream() = default;
  // Reads some bytes, and returns their number, which is zero at the end.
  virtual size_t Read(MutableBytes into) = 0;
  // Waits, for however long, until a Read would not.
  virtual void AwaitData() {}
  virtual void Write(std::string_view bytes) = 0;
  // Returns the user to whom the other end belongs, or nothing if that cannot be told.
  virtual std::optional<uid_t> PeerUser() = 0;
};

// Builds its body from left to right.
struct Message {
  Message& Byte(char value) { return Raw({&value, 1}); }
  Message& Int16(int64_t value) { return Integer(value, sizeof(int16_t)); }
  Message& Int32(int64_t value) { return Integer(value, sizeof(int32_t)); }
  Message& Int64(int64_t value) { return Integer(value, sizeof(int64_t)); }
  Message& Integer(int64_t value, size_t bytes) {
    AppendBigEndian(body, value, bytes);
    return *this;
  }
  // Adds the text, with a NUL after it.
  Message& Text(std::string_view text) { return Raw(text.substr(0, text.find('\0'))).Byte('\0'); }
  Message& Raw(std::string_view bytes) {
    body += bytes;
    return *this;
  }

  char type = '\0';  // a connection's first message has none
  std::string body;
};

// Takes a body apart. Throws kProtocol where it is too short, or too long.
class Fields {
 public:
  explicit Fields(const Message& message) : rest_(message.body) {}

  char Byte() { return Raw(1)[0]; }
  int64_t Int32() { return ReadBigEndian(Raw(sizeof(int32_t))); }
  int64_t Int64() { return ReadBigEndian(Raw(sizeof(int64_t))); }
  size_t Count() { return static_cast<uint16_t>(ReadBigEndian(Raw(sizeof(int16_t)))); }
  std::string Text();
  std::string_view Raw(size_t bytes);
  std::string_view Rest() { return Raw(rest_.size()); }
  void End() const;

 private:
  std::string_view rest_;
};

Message ErrorMessage(const Error& error, bool fatal);

// Messages over a stream, buffered both ways.
class Wire {
 public:
  explicit Wire(Stream& stream) : stream_(stream) {}

  // Reads a message, and returns false if the stream ends before the message begins. Memory is
  // taken as the bytes arrive, whatever length they claim.
  bool Read(Message& message);
  bool ReadStartup(Message& message);
  void Send(const Message& message);
  void SendRaw(std::string_view bytes) { out_ += bytes; }
  void Flush();

  Stream& stream() const { return stream_; }
  // Whether the next message has been taken from the stream already, at least in part.
  bool has_unread() const { return !unread_.empty(); }
  // Whether a call has failed, so that the place of the next message is not known.
  bool broken() const { return broken_; }

 private:
  bool Fill();
  void Take(size_t bytes, std::string& into);
  void ReadBody(size_t max_bytes, Message& message);

  Stream& stream_;
  std::array<uint8_t, 8192> in_{};
  std::string_view unread_;
  std::string out_;
  bool broken_ = false;
};

}  // namespace unplug::engine
