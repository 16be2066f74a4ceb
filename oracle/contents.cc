#include "oracle/contents.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace unplug::oracle {

uint64_t Digest(const Rows& rows) { return std::accumulate(rows.begin(), rows.end(), uint64_t{0}); }

uint64_t TableDigest(const std::string& name, uint64_t rows_digest) {
  return faults::Mix(faults::Hash(name), rows_digest);
}

uint64_t Digest(const Contents& contents) {
  uint64_t digest = 0;
  for (const auto& [name, rows] : contents) digest += TableDigest(name, Digest(rows));
  return digest;
}

Rows Without(Rows from, Rows other) {
  std::ranges::sort(from);
  std::ranges::sort(other);
  Rows rest;
  std::ranges::set_difference(from, other, std::back_inserter(rest));
  return rest;
}

std::string DescribeRows(const Rows& rows, const SentRows& sent) {
  constexpr size_t kMaxRanges = 12;
  std::vector<uint64_t> numbers;
  for (const RowHash row : rows) {
    if (const auto found = sent.find(row); found != sent.end()) numbers.push_back(found->second);
  }
  std::ranges::sort(numbers);
  std::vector<std::string> ranges;
  for (size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    ranges.push_back(first == last ? std::to_string(numbers[first])
                                   : fmt::format("{}-{}", numbers[first], numbers[last]));
  }
  if (ranges.size() > kMaxRanges) {
    ranges.resize(kMaxRanges);
    ranges.emplace_back("...");
  }
  if (numbers.size() < rows.size())
    ranges.push_back(fmt::format("{} that no client sent", rows.size() - numbers.size()));
  if (rows.empty()) return "no rows";
  return fmt::format("{} row{} ({})", rows.size(), rows.size() == 1 ? "" : "s",
                     fmt::join(ranges, ", "));
}

std::string Describe(const Contents& contents, const SentRows& sent) {
  std::vector<std::string> tables;
  for (const auto& [name, rows] : contents)
    tables.push_back(fmt::format("{} with {}", name, DescribeRows(rows, sent)));
  return tables.empty() ? "no tables" : fmt::format("{}", fmt::join(tables, "; "));
}

}  // namespace unplug::oracle
