#include "engine/copy/field_reader.h"
#include "engine/env/error.h"
#include "engine/format/big_endian.h"

namespace unplug::engine {
namespace {

class BinaryReader final : public FieldReader {
 public:
  BinaryReader(CopyInput& input, const CopyDialect& dialect) : FieldReader(input, dialect) {}

  bool Next(std::vector<Field>& fields) override {
    if (records_ == 0) ReadHeader();
    line_ = ++records_;
    record_offset_ = window_.offset();
    if (!window_.Ensure(1)) return false;
    const int64_t count = IntegerAt(0, sizeof(int16_t));
    if (count == -1) {
      if (window_.Ensure(sizeof(int16_t) + 1))
        throw Error(ErrorCode::kBadCopyData, "there is data after the end marker");
      return false;
    }
    if (count != std::ssize(dialect_.columns)) {
      throw Error(ErrorCode::kBadCopyData, "the row has {} fields, and {} are expected", count,
                  dialect_.columns.size());
    }
    fields.resize(dialect_.columns.size());
    const size_t held = window_.data().size();
    const size_t length = Walk(fields);
    // Bringing the rest of the record in may have moved the window.
    if (length > held) Walk(fields);
    window_.Consume(length);
    return true;
  }

 private:
  [[gnu::always_inline]] std::string_view BytesAt(size_t at, size_t length) {
    if (at + length > std::min(window_.data().size(), kMaxRecordInputBytes)) Fetch(at + length);
    return {window_.data().data() + at, length};
  }

  [[gnu::noinline]] void Fetch(size_t bytes) {
    if (bytes > kMaxRecordInputBytes) {
      throw Error(ErrorCode::kLimit,
                  "the record is longer than 1 MiB, and the limit for a row is {} bytes",
                  kMaxRowBytes);
    }
    if (!window_.Ensure(bytes))
      throw Error(ErrorCode::kBadCopyData, "the binary data ends inside a record");
  }

  int64_t IntegerAt(size_t at, size_t length) { return ReadBigEndian(BytesAt(at, length)); }

  void ReadHeader() {
    window_.Ensure(kBinarySignature.size());
    if (!window_.data().starts_with(kBinarySignature)) {
      throw Error(
          ErrorCode::kBadCopyData,
          "the input does not start with the signature of binary COPY data; is it text or CSV?");
    }
    window_.Consume(kBinarySignature.size());
    const int64_t flags = IntegerAt(0, sizeof(int32_t));
    const int64_t extension = IntegerAt(sizeof(int32_t), sizeof(int32_t));
    // A reader must refuse any of the upper 16 flags that it does not know.
    if (flags >> 16 != 0 || extension < 0) {
      throw Error(ErrorCode::kBadCopyData, "the binary header has unknown flags or a bad length");
    }
    window_.Consume(BytesAt(0, 2 * sizeof(int32_t) + extension).size());
  }

  size_t Walk(std::vector<Field>& fields) {
    size_t at = sizeof(int16_t);
    for (Field& field : fields) {
      const int64_t length = IntegerAt(at, sizeof(int32_t));
      if (length < -1) throw Error(ErrorCode::kBadCopyData, "a field has the length {}", length);
      at += sizeof(int32_t);
      field =
          length == -1 ? Field{Field::Kind::kNull} : Field{Field::Kind::kData, BytesAt(at, length)};
      at += field.data.size();
    }
    return at;
  }

  uint64_t records_ = 0;
};

}  // namespace

std::unique_ptr<FieldReader> MakeBinaryReader(CopyInput& input, const CopyDialect& dialect) {
  return std::make_unique<BinaryReader>(input, dialect);
}

}  // namespace unplug::engine
