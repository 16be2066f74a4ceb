// A search of the free space map of a 32 GB table, beside one of a 32 MB table. The tables are
// holes.
#include <benchmark/benchmark.h>

#include "bench/stopwatch.h"
#include "engine/env/posix_env.h"
#include "engine/format/file_names.h"
#include "engine/fsm/free_space_map.h"
#include "faults/model/hash.h"
#include "faults/system/scratch_directory.h"
#include "tests/support/lower_engine.h"

namespace unplug::engine {
namespace {

constexpr uint32_t kBlocksIn32Mb = 4096;
constexpr size_t kWantedBytes = 4000;
constexpr int kSearches = 20'000;

class FullTable {
 public:
  explicit FullTable(uint32_t blocks) : blocks_(blocks) {
    const RelationId id{100, 1};
    const uint32_t segment_blocks = engine_.control.geometry.segment_blocks;
    const uint32_t last = (blocks - 1) / segment_blocks;
    engine_.directory.OpenOrCreate(SegmentPath({id.number, Fork::kMain, last}))
        .Truncate(uint64_t{blocks - last * segment_blocks} * kPageBytes);
    relation_.emplace(engine_.directory, engine_.control.geometry, id,
                      Relation::StoredForks{{{.segment_count = last + 1}}});
    map().RecordRange(BlockNumber{0}, blocks, kWantedBytes / 2);
  }

  // Each time one page, anywhere, has the room. Only the search is timed, and it finds the
  // processor's caches warm.
  double SecondsToSearch() {
    double seconds = 0;
    for (int search = 0; search < kSearches; ++search) {
      const auto block = static_cast<BlockNumber>(random_.Below(blocks_));
      map().RecordRange(block, 1, kWantedBytes);
      seconds += bench::SecondsFor([&] { ENGINE_ASSERT(map().Search(kWantedBytes) == block); });
      map().RecordRange(block, 1, kWantedBytes / 2);
    }
    return seconds / kSearches;
  }

  // A thousand scattered pages have the room, and are used up one after the other. In the large
  // table each search then also corrects the entries above the page that the last one emptied.
  double SecondsToClaim() {
    for (int page = 0; page < 1000; ++page)
      map().RecordRange(static_cast<BlockNumber>(random_.Below(blocks_)), 1, kWantedBytes);
    double claims = 0;
    const double seconds = bench::SecondsFor([&] {
      while (map().Claim(kWantedBytes)) ++claims;
    });
    return seconds / claims;
  }

 private:
  FreeSpaceMap map() { return {engine_.client, *relation_}; }

  const uint32_t blocks_;
  const faults::ScratchDirectory dir_;
  const std::unique_ptr<Env> env_ = OpenPosixEnv(dir_.path() + "/db");
  testing::LowerEngine engine_{*env_, 4096, Geometry()};
  std::optional<Relation> relation_;
  faults::Random random_{1};
};

void FreeSpaceSearch(benchmark::State& state) {
  std::array<FullTable, 2> tables = {FullTable(kBlocksIn32Mb), FullTable(kBlocksIn32Mb * 1024)};
  std::array<double, 2> search{};
  std::array<double, 2> claim{};
  for ([[maybe_unused]] const auto iteration : state) {
    for (size_t i = 0; i < tables.size(); ++i) {
      search.at(i) += tables.at(i).SecondsToSearch();
      claim.at(i) += tables.at(i).SecondsToClaim();
    }
  }
  const double to_ns = 1e9 / static_cast<double>(state.iterations());
  state.counters = {{"search_32gb_ns", search[1] * to_ns},
                    {"search_times_32mb", search[1] / search[0]},
                    {"claim_32gb_ns", claim[1] * to_ns},
                    {"claim_times_32mb", claim[1] / claim[0]}};
}
BENCHMARK(FreeSpaceSearch)->Iterations(20)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace unplug::engine

BENCHMARK_MAIN();
