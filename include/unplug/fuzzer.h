// A property as a libFuzzer program. Compile with clang and -fsanitize=fuzzer,address.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <type_traits>

namespace unplug {

class Property;

namespace fuzz {
class GuidedFuzzer;
}  // namespace fuzz

// What UNPLUG_FUZZ forwards libFuzzer's calls to. Its inputs are case files.
class Fuzzer {
 public:
  // Makes the fuzzer of a property. `counters` are libFuzzer's extra ones. A bad option ends the
  // program with a message.
  Fuzzer(std::span<uint8_t> counters, const Property& property);
  // For unplug's own programs.
  template <typename Make>
    requires std::is_invocable_r_v<std::unique_ptr<fuzz::GuidedFuzzer>, Make, std::span<uint8_t>>
  Fuzzer(std::span<uint8_t> counters, const Make& make) : fuzzer_(make(counters)) {}
  Fuzzer(const Fuzzer&) = delete;
  Fuzzer& operator=(const Fuzzer&) = delete;
  ~Fuzzer();

  // Gives inputs room for a case, unless the command line has its own -max_len.
  static int Initialize(int* count, char*** arguments);
  // Performs one input. At a finding, prints it and aborts.
  int Test(const uint8_t* data, size_t size);
  size_t Mutate(uint8_t* data, size_t size, size_t max_size, unsigned seed) const;
  size_t CrossOver(std::span<const uint8_t> first, std::span<const uint8_t> second,
                   std::span<uint8_t> out, unsigned seed) const;

 private:
  std::unique_ptr<fuzz::GuidedFuzzer> fuzzer_;
};

}  // namespace unplug

// Defines libFuzzer's entry points, once in a program and outside any namespace:
//   UNPLUG_FUZZ(MyProperty());
// Mutation drops, splices and redraws operations, and changes schedules, faults and crashes.
#define UNPLUG_FUZZ(...)                                                                         \
  static ::unplug::Fuzzer& UnplugFuzzer() {                                                      \
    [[gnu::used, gnu::section("__libfuzzer_extra_counters"),                                     \
      gnu::aligned(8)]] static std::array<uint8_t, 16384> counters;                              \
    static ::unplug::Fuzzer fuzzer(counters, __VA_ARGS__);                                       \
    return fuzzer;                                                                               \
  }                                                                                              \
  extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {                           \
    return ::unplug::Fuzzer::Initialize(count, arguments);                                       \
  }                                                                                              \
  extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {                      \
    return UnplugFuzzer().Test(data, size);                                                      \
  }                                                                                              \
  extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,         \
                                            unsigned seed) {                                     \
    return UnplugFuzzer().Mutate(data, size, max_size, seed);                                    \
  }                                                                                              \
  extern "C" size_t LLVMFuzzerCustomCrossOver(const uint8_t* first, size_t first_size,           \
                                              const uint8_t* second, size_t second_size,         \
                                              uint8_t* out, size_t max_size, unsigned seed) {    \
    return UnplugFuzzer().CrossOver({first, first_size}, {second, second_size}, {out, max_size}, \
                                    seed);                                                       \
  }                                                                                              \
  static_assert(true)
