#include "unplug/fuzzer.h"

#include <fmt/core.h>

#include "fuzz/case/user_input.h"
#include "fuzz/libfuzzer/guided.h"
#include "fuzz/targets/property/property_target.h"

namespace unplug {

Fuzzer::Fuzzer(std::span<uint8_t> counters, const Property& property) {
  try {
    fuzzer_ = std::make_unique<fuzz::GuidedFuzzer>(
        [&](const fuzz::Settings&) { return std::make_unique<PropertyTarget>(property, false); },
        fuzz::Settings(), counters, LimitsOf(property.options));
  } catch (const fuzz::BadInput& error) {
    fmt::print(stderr, "unplug: {}\n", error.what());
    std::_Exit(2);
  }
}

Fuzzer::~Fuzzer() = default;

int Fuzzer::Initialize(int* count, char*** arguments) {
  static std::string flag = fmt::format("-max_len={}", fuzz::kMaxInputBytes);
  static std::vector<char*> words(*arguments, *arguments + *count + 1);
  // First, since of two such flags the later one counts.
  words.insert(words.begin() + 1, flag.data());
  *arguments = words.data();
  ++*count;
  return 0;
}

int Fuzzer::Test(const uint8_t* data, size_t size) { return fuzzer_->Test({data, size}) ? 0 : -1; }

size_t Fuzzer::Mutate(uint8_t* data, size_t size, size_t max_size, unsigned seed) const {
  return fuzzer_->Mutate({data, max_size}, size, seed);
}

size_t Fuzzer::CrossOver(std::span<const uint8_t> first, std::span<const uint8_t> second,
                         std::span<uint8_t> out, unsigned seed) const {
  return fuzzer_->CrossOver(first, second, out, seed);
}

}  // namespace unplug
