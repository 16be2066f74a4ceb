// COPY's data, from and to the client.
#include <unistd.h>

#include "engine/server/protocol_session.h"

namespace unplug::engine {
namespace {

template <typename Open>
auto OpenFile(const Open& open, Stream& client, const std::string& path) {
  // A guest could otherwise read and write the files of the server's user.
  if (!open || client.PeerUser() != geteuid()) {
    throw Error(
        ErrorCode::kForbidden,
        "the server opens files only for its own user; use STDIN or STDOUT, as psql's \\copy does");
  }
  return open(path);
}

}  // namespace

// Both begin at their first use, once the statement has passed its checks.
class ProtocolSession::Input final : public CopyInput {
 public:
  explicit Input(ProtocolSession& protocol) : protocol_(protocol) {}

  size_t Read(MutableBytes into) override {
    if (!std::exchange(begun_, true)) protocol_.BeginCopy(Copying::kIn);
    while (rest_.empty() && protocol_.copying_ == Copying::kIn && protocol_.ReadCopyData())
      rest_ = protocol_.copy_data_.body;
    const size_t count = MemoryInput(rest_).Read(into);
    rest_.remove_prefix(count);
    return count;
  }

 private:
  ProtocolSession& protocol_;
  bool begun_ = false;
  std::string_view rest_;
};

class ProtocolSession::Output final : public CopyOutput {
 public:
  explicit Output(ProtocolSession& protocol) : protocol_(protocol) {}

  // Clients take each message for one row.
  size_t gathers_bytes() const override { return 1; }
  void Write(std::string_view data) override {
    if (protocol_.copying_ == Copying::kNo) protocol_.BeginCopy(Copying::kOut);
    if (!data.empty()) protocol_.wire_.Send(Message{'d'}.Raw(data));
  }

 private:
  ProtocolSession& protocol_;
};

void ProtocolSession::OnCopy(CopyFormat format, size_t columns) {
  binary_copy_ = format == CopyFormat::kBinary;
  copy_columns_ = columns;
}

std::unique_ptr<CopyInput> ProtocolSession::OpenInput(const std::string& path) {
  if (!path.empty()) return OpenFile(host_.files().open_input, wire_.stream(), path);
  return std::make_unique<Input>(*this);
}

std::unique_ptr<CopyOutput> ProtocolSession::OpenOutput(const std::string& path) {
  if (!path.empty()) return OpenFile(host_.files().open_output, wire_.stream(), path);
  return std::make_unique<Output>(*this);
}

void ProtocolSession::BeginCopy(Copying direction) {
  copying_ = direction;
  Message response{direction == Copying::kIn ? 'G' : 'H'};
  response.Byte(binary_copy_ ? '\1' : '\0').Int16(static_cast<int64_t>(copy_columns_));
  for (size_t i = 0; i < copy_columns_; ++i) response.Int16(binary_copy_ ? 1 : 0);
  wire_.Send(response);
  if (direction == Copying::kIn) wire_.Flush();
}

bool ProtocolSession::ReadCopyData() {
  for (;;) {
    // The table is locked meanwhile, so the client may not take for ever.
    if (!wire_.Read(copy_data_))
      throw Error(ErrorCode::kLinkDown, "the client has left in the middle of a COPY");
    interpreter_.session().CheckNotCancelled();
    if (!host_.Offer(client_, copy_data_, wire_) || copy_data_.type == 'H' ||
        copy_data_.type == 'S')
      continue;
    if (copy_data_.type == 'd') return true;
    if (copy_data_.type == 'f')
      throw Error(ErrorCode::kCancelled, "the client has called the COPY off");
    if (copy_data_.type != 'c')
      throw Error(ErrorCode::kProtocol, "unexpected message type {} during COPY",
                  static_cast<uint8_t>(copy_data_.type));
    copying_ = Copying::kNo;
    return false;
  }
}

}  // namespace unplug::engine
