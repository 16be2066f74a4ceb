// A key-value store that is one log. It has a bug, which docs/guides/cpp.md finds and fixes.
#pragma once

#include <unplug/files.h>

#include <cstdint>
#include <cstring>
#include <map>
#include <optional>
#include <string>

class LogStore {
 public:
  // Reads the log up to the first record that is not whole.
  LogStore() : log_(unplug::File::OpenOrCreate("log")) {
    const std::string bytes = log_.ReadAll();
    std::string_view rest = bytes;
    while (Replay(rest)) ++records_;
    end_ = bytes.size() - rest.size();
    // A new record must not lead up to an old one that survived behind a torn one.
    log_.Truncate(end_);
    // After a kill, all of this may be only in the page cache.
    log_.Sync();
    unplug::SyncDirectory(".");
  }

  // Returns once the value is durable.
  void Put(int key, const std::string& value) {
    const std::string record = Encode(key, value);
    log_.Write(end_, record);
    log_.Sync();
    end_ += record.size();
    values_[key] = value;
    if (++records_ > 2 * values_.size()) Compact();
  }

  std::optional<std::string> Get(int key) const {
    const auto found = values_.find(key);
    return found == values_.end() ? std::nullopt : std::optional(found->second);
  }

 private:
  // The value follows it.
  struct Header {
    uint64_t checksum;
    int32_t key;
    uint32_t length;
  };

  // FNV-1a.
  static uint64_t Checksum(int key, std::string_view value) {
    uint64_t hash = 0xcbf29ce484222325 ^ static_cast<uint32_t>(key);
    for (const char c : value) hash = (hash ^ static_cast<uint8_t>(c)) * 0x100000001b3;
    return hash;
  }

  static std::string Encode(int key, const std::string& value) {
    const Header header{Checksum(key, value), key, static_cast<uint32_t>(value.size())};
    return std::string(reinterpret_cast<const char*>(&header), sizeof(header)) + value;
  }

  // Takes the first record off `bytes`. False if there is none.
  bool Replay(std::string_view& bytes) {
    Header header{};
    if (bytes.size() < sizeof(header)) return false;
    std::memcpy(&header, bytes.data(), sizeof(header));
    const std::string_view value = bytes.substr(sizeof(header), header.length);
    if (value.size() < header.length || Checksum(header.key, value) != header.checksum)
      return false;
    values_[header.key] = value;
    bytes.remove_prefix(sizeof(header) + value.size());
    return true;
  }

  // Replaces the log by one that has only the latest value of each key.
  void Compact() {
    std::string bytes;
    for (const auto& [key, value] : values_) bytes += Encode(key, value);
    const unplug::File fresh = unplug::File::OpenOrCreate("log.new");
    fresh.Truncate(0);
    fresh.Write(0, bytes);
    unplug::Rename("log.new", "log");
    unplug::SyncDirectory(".");
    log_ = fresh;
    end_ = bytes.size();
    records_ = values_.size();
  }

  unplug::File log_;
  uint64_t end_ = 0;
  size_t records_ = 0;
  std::map<int, std::string> values_;
};
